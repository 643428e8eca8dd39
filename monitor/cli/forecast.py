"""`monitor forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def forecast(
    file: Annotated[Path, Argument(metavar="FILE", help="The series.")],
    horizon: Annotated[int, Option(metavar="N", help="How many steps ahead.")],
    time: Annotated[str, Option(metavar="C", help="The column of times.")],
    value: Annotated[str, Option(metavar="C", help="The column to forecast.")],
    key: Annotated[str | None, Option(metavar="C", help="The column that tells series apart.")] = None,
) -> None:
    """Forecast each series, with intervals."""
    from monitor.forecasting import api

    print(api.forecast(file, horizon, time=time, value=value, key=key).to_csv(index=False), end="")
