"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

ConfigFile = Annotated[Path, Option("--config", "-c", metavar="CONFIG", help="The YAML config.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The text encoding of the input, such as utf-16 or gbk.")]
