"""`monitor init` and `monitor check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from monitor.cli.options import ConfigFile, Decimal, Encoding, Sheet, TimeFormat


def init(
    given: Annotated[
        list[str],
        Argument(metavar="FILE...|URL", help="A sample of the events, or a Prometheus server; - is standard input."),
    ],
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
    bearer_token_file: Annotated[Path | None, Option(metavar="F", help="With a URL: the token's file.")] = None,
    header: Annotated[list[str] | None, Option(metavar="'NAME: VALUE'", help="With a URL: a header to send.")] = None,
    ca_file: Annotated[Path | None, Option(metavar="F", help="With a URL: the certificates to trust.")] = None,
) -> None:
    """Draft a config from a sample file or a Prometheus server."""
    if len(given) == 1 and given[0].startswith(("http://", "https://")):
        from monitor.cli.prometheus_config import prometheus_config

        print(prometheus_config(given[0], bearer_token_file, header or (), ca_file), end="")
        return

    from monitor.cli.config_text import commented_config
    from monitor.decode.inference.guess import infer
    from monitor.sources.files.source import FileSource
    from monitor.sources.options import ReadOptions

    files = [Path(each) for each in given]
    inferred = infer(FileSource(files, ReadOptions(encoding, sheet, time_format, decimal)))
    print(commented_config(inferred, files[0].name.partition(".")[0].strip("-")), end="")


def check(config: ConfigFile) -> None:
    """Validate a config, and summarise what it would do."""
    from monitor.cli.describe import describe
    from monitor.common.wording import printable
    from monitor.config.secrets import redact
    from monitor.runtime.configure import load_config

    lines = describe(load_config(config))
    print(f"{config} is valid.")
    for topic, text in lines.items():
        print(f"  {topic:<11}{printable(redact(text))}")
