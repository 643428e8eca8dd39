"""`monitor init` and `monitor check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from monitor.cli.options import ConfigFile, Decimal, Encoding, Sheet, TimeFormat


def init(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A sample of the events; - is standard input.")],
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
) -> None:
    """Print a commented config, inferred from a sample file."""
    from monitor.cli.config_text import commented_config
    from monitor.decode.inference.guess import infer
    from monitor.sources.files.source import FileSource
    from monitor.sources.options import ReadOptions

    inferred = infer(FileSource(files, ReadOptions(encoding, sheet, time_format, decimal)))
    print(commented_config(inferred, files[0].name.partition(".")[0].strip("-")), end="")


def check(config: ConfigFile) -> None:
    """Validate a config, and say what it would do."""
    from monitor.cli.describe import describe
    from monitor.common.wording import printable
    from monitor.runtime.configure import load_config

    lines = describe(load_config(config))
    print(f"{config} is valid.")
    for topic, text in lines.items():
        print(f"  {topic:<11}{printable(text)}")
