"""`--report`, for the commands that take it."""

from pathlib import Path
from typing import Annotated

from typer import Option

Report = Annotated[Path | None, Option(metavar="F.html", help="Write a report: one HTML file that works offline.")]
