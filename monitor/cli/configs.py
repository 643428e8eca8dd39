"""`monitor init` and `monitor check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from monitor.cli.options import ConfigFile, Encoding


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A sample of the events.")], encoding: Encoding = "utf-8"
) -> None:
    """Print a commented config, inferred from a sample file."""
    from monitor.infer.guess import SAMPLE_ROWS, infer
    from monitor.infer.render import commented_config
    from monitor.sources.files import FileSource

    source = FileSource([file], encoding)
    print(commented_config(infer(source.sample(SAMPLE_ROWS), source.name), file.name.partition(".")[0]), end="")


def check(config: ConfigFile) -> None:
    """Validate a config, and say what it would do."""
    from monitor.config.describe import describe
    from monitor.config.load import load_config
    from monitor.wording import printable

    lines = describe(load_config(config))
    print(f"{config} is valid.")
    for topic, text in lines.items():
        print(f"  {topic:<11}{printable(text)}")
