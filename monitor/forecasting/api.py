"""Forecasts each series of a table."""

import math
import numbers
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Ints
from detectors.calendar.days import calendar_with
from monitor.config.calendar import as_holidays
from monitor.decode import dates
from monitor.errors import InputError
from monitor.forecasting.columns import choose_columns
from monitor.forecasting.history import History, read_histories
from monitor.forecasting.method import Method
from monitor.forecasting.result import Forecasts, SeriesForecast, describe_left_out
from monitor.sources.opening import Source, open_source
from monitor.sources.options import PLAIN, ReadOptions

MAX_HORIZON = 10_000  # steps
MAX_ROWS = 20_000_000  # of all forecasts together, which are held in memory
_MAX_STEPS = 80_000  # with the closed ones between

Holidays = str | date | Iterable[str | date]


def forecast(
    source: "Source | pd.Series[Any]",
    horizon: int,
    *,
    time: str | None = None,
    value: str | None = None,
    key: str | Sequence[str] | None = None,
    time_zone: str | None = None,
    holidays: Holidays | None = None,
    floor: float | None = None,
    cap: float | None = None,
    exact: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    time_format: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """The next `horizon` points of each series: `key`, `time`, `forecast`, and a 95% interval, `lower` to `upper`.

    Columns that are not named are inferred. Rows that cannot be used are left out, with a warning that counts them.
    `holidays` is a country such as `DE`, a region such as `ES-MD`, or a list of those and of dates. `floor` and `cap`
    bound the forecast and its interval.

    >>> sales = pd.DataFrame({"month": pd.date_range("2024-01-01", periods=12, freq="MS"), "sold": range(12)})
    >>> forecast(sales, 2)[["time", "forecast"]].round({"forecast": 3})
            time  forecast
    0 2025-01-01      12.0
    1 2025-02-01      13.0
    """
    result = forecast_series(
        source,
        horizon,
        time=time,
        value=value,
        key=key,
        time_zone=time_zone,
        holidays=holidays,
        floor=floor,
        cap=cap,
        exact=exact,
        read_options=ReadOptions(encoding, sheet, time_format, decimal),
    )
    if result.left_out:
        warnings.warn(describe_left_out(result.left_out), stacklevel=2)
    return result.frame


def forecast_series(
    source: "Source | pd.Series[Any]",
    horizon: int,
    *,
    time: str | None = None,
    value: str | None = None,
    key: str | Sequence[str] | None = None,
    time_zone: str | None = None,
    holidays: Holidays | None = None,
    floor: float | None = None,
    cap: float | None = None,
    exact: bool = False,
    read_options: ReadOptions = PLAIN,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Forecasts:
    """As `forecast`, with each series' history, models and backtest."""
    is_whole = isinstance(horizon, numbers.Integral) and not isinstance(horizon, bool)
    if not is_whole or not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"the horizon must be a whole number from 1 to {MAX_HORIZON:,}, not {horizon!r}")
    method = _method(holidays, floor, cap, exact)
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name or "value")
    table = open_source(source, read_options)
    columns = choose_columns(table, time, value, key, time_zone)
    left_out = Counter[str]()
    histories = list(read_histories(table, columns, left_out))
    if not histories:
        advice = " These times need a time format, such as --time-format '%d/%m/%Y'." if left_out["bad time"] else ""
        raise InputError(f"{table.name} has no series to forecast. {describe_left_out(+left_out)}{advice}")
    if len(histories) * horizon > MAX_ROWS:
        raise InputError(f"{len(histories):,} series with a horizon of {horizon:,} make over {MAX_ROWS:,} rows")
    if any(each.last_time + horizon * each.grid.size > dates.LATEST for each in histories):
        raise InputError(f"a horizon of {horizon:,} goes beyond the year 9998")
    series = []
    for history in histories:
        series.append(_forecast(history, int(horizon), method))
        on_progress(len(series) / len(histories))
    return Forecasts(columns, series, +left_out)


def _method(holidays: Holidays | None, floor: float | None, cap: float | None, exact: bool) -> Method:
    for name, bound in (("floor", floor), ("cap", cap)):
        if bound is not None and not (isinstance(bound, numbers.Real) and math.isfinite(bound)):
            raise InputError(f"the {name} must be a finite number, not {bound!r}")
    lowest = -math.inf if floor is None else float(floor)
    highest = math.inf if cap is None else float(cap)
    if lowest >= highest:
        raise InputError(f"the floor of {floor} must lie below the cap of {cap}")
    try:
        calendar = calendar_with(() if holidays is None else as_holidays(holidays))
    except ValueError as error:
        raise InputError(str(error)) from None
    return Method(calendar, lowest, highest, exact)


def _forecast(history: History, horizon: int, method: Method) -> SeriesForecast:
    times, ahead, skipped = _open_steps(history, horizon, method)
    made, special = method.predict(history, int(ahead.max()) + 1)
    at_times = made._replace(point=made.point[ahead], lower=made.lower[ahead], upper=made.upper[ahead])
    return SeriesForecast(history, times, at_times, method, special[ahead], skipped)


def _open_steps(history: History, horizon: int, method: Method) -> tuple[Ints, Ints, int]:
    """The times to forecast, their steps ahead from 0, and the count of closed steps on the way."""
    count = horizon
    while True:
        times = history.grid.after(history.last_time, count)
        # Across a clock change, the wall clock skips some steps or shows them twice.
        ahead = np.maximum(history.grid.places(times) - history.first_place - len(history.values), 0)
        chosen = np.flatnonzero(~method.closed(history, int(ahead.max()) + 1)[ahead])[:horizon]
        if len(chosen) == horizon:
            return times[chosen], ahead[chosen], int(chosen[-1]) + 1 - horizon
        if count == _MAX_STEPS:
            raise InputError(f"with the closed times between, a horizon of {horizon:,} is over {count:,} steps long")
        count = min(4 * count, _MAX_STEPS)
