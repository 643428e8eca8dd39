"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Files or folders; - is standard input.")]
Report = Annotated[Path | None, Option(metavar="F.html", help="Write a report: one HTML file that works offline.")]
ConfigFile = Annotated[Path, Option("--config", "-c", metavar="CONFIG", help="The YAML config.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The input's text encoding, such as cp1252 or gbk.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read; by default the first with a table.")]
TimeFormat = Annotated[
    str | None,
    Option(metavar="FORM", help="If times are ambiguous: day-first, month-first, epoch, excel, or like %d/%m/%Y."),
]
Decimal = Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark, if numbers are ambiguous.")]
KeepCards = Annotated[bool, Option("--keep-cards", help="Do not mask card numbers in what is exported.")]
