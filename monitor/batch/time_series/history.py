"""One series out of a table, in order and evenly spaced."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from detectors.arrays import Floats
from detectors.numerics.timestamps import SECOND, infer_step
from monitor.batch.anomalies.sequence import time_order
from monitor.batch.dataset import Dataset
from monitor.batch.run import Run
from monitor.common.wording import counted
from monitor.decode import cells
from monitor.decode.inference.roles import Role
from monitor.errors import InputError

MIN_POINTS = 10
_MAX_GAP_SHARE = 0.25  # missing points for each known one; with more, the times count as uneven
_DAYS_A_MONTH = 30.44


@dataclass(frozen=True)
class History:
    name: str
    times: "pd.Index[Any]"
    """Times, or plain numbers such as years or positions."""
    step: Any
    observed: Floats
    """NaN in a gap."""
    values: Floats
    """With each gap bridged by a straight line."""

    def future(self, horizon: int) -> Any:
        if isinstance(self.times, pd.DatetimeIndex):
            return pd.date_range(self.times[-1], periods=horizon + 1, freq=self.step)[1:]
        return pd.Index(self.times[-1] + self.step * np.arange(1, horizon + 1))


def read(table: Dataset, time: str | None, value: str | None, run: Run) -> History:
    time = table.time_column() if time is None else table.named([time])[0]
    value = _only_number(table, time) if value is None else value
    if time is None:
        run.note("No column of times was found, so the rows were taken as they stand; --time names one.")
    rows = time_order(table, time, run)
    points = pd.Series(cells.numbers(table.column(value))[0][rows], _times(table, time)[rows])
    if points.index.has_duplicates:
        run.note(f"{counted(points.index.duplicated().sum(), 'row')} repeated a time; each time has their mean.")
        points = points.groupby(level=0).mean()
    if points.count() < MIN_POINTS:
        raise InputError(f"{value!r} has {counted(points.count(), 'usable point')}, and a series needs {MIN_POINTS}")
    step, grid = _grid(points.index)
    if grid is None:
        run.note("The times are unevenly spaced, and the points were taken as if they were even.")
    else:
        points = points.reindex(grid)
    points = points.loc[points.first_valid_index() : points.last_valid_index()]
    if points.hasnans:
        run.note(f"Filled {counted(points.isna().sum(), 'missing point')} by a straight line between the neighbours.")
    return History(value, points.index, step, np.asarray(points), np.asarray(points.interpolate()))


def _only_number(table: Dataset, time: str | None) -> str:
    others = [name for name in table.profiles if name != time]
    numbers = [name for name in others if table.role(name) is Role.NUMBER]
    if len(numbers) != 1:
        raise InputError(f"name the column to analyse with --value; {table.name} has {', '.join(others) or 'no other'}")
    return numbers[0]


def _times(table: Dataset, time: str | None) -> "pd.Index[Any]":
    if time is None:
        return pd.RangeIndex(len(table))
    dated = pa.types.is_temporal(table.column(time).type)
    if not dated and table.profiles[time].is_below_epoch:
        counts = pd.Index(pd.to_numeric(cells.numbers(table.column(time))[0], downcast="integer"))
        return counts.astype(np.int64) if counts.dtype.kind == "i" else counts
    return pd.DatetimeIndex(cells.times(table.column(time))[0].astype("datetime64[us]"))


def _grid(times: "pd.Index[Any]") -> tuple[Any, Any]:
    """The step, and the even times that hold all of these with few gaps; else the usual gap, and None."""
    if isinstance(times, pd.DatetimeIndex):
        return _grid_of_dates(times) or (times.to_series().diff().median(), None)
    usual_gap = _int_if_whole(float(np.median(np.diff(times))))
    return _grid_of_numbers(times, usual_gap) or (usual_gap, None)


def _grid_of_dates(times: pd.DatetimeIndex) -> tuple[Any, Any] | None:
    gaps = np.diff(np.asarray(times, "M8[us]")).view(np.int64)
    if (gaps == gaps[0]).all():  # the usual case, and the search below is slow on millions of times
        return pd.Timedelta(microseconds=int(gaps[0])), times
    step = pd.Timedelta(microseconds=infer_step(gaps))
    if (times[-1] - times[0]) / step >= 2 * len(times):  # no calendar could fill so many gaps
        return None
    months = max(round(step.days / _DAYS_A_MONTH), 1)
    frequencies: list[Any] = [step, "B", pd.DateOffset(months=months), f"{months}ME"]
    for frequency in frequencies:
        grid = pd.date_range(times[0], times[-1], freq=frequency)
        if len(grid) <= len(times) * (1 + _MAX_GAP_SHARE) and times.isin(grid).all():
            return frequency, grid
    return None


def _grid_of_numbers(times: "pd.Index[Any]", usual_gap: float) -> tuple[Any, Any] | None:
    gaps = np.diff(times)
    if (gaps == gaps.round()).all():
        step = _int_if_whole(infer_step(gaps.astype(np.int64) * SECOND) / SECOND)
    else:  # `infer_step` counts in millionths, which would distort a fraction such as 1/52
        step = usual_gap
    places = np.asarray((times - times[0]) / step)
    if np.allclose(places, np.arange(len(times))):
        return step, times
    on_grid = (places == places.round()).all()
    if on_grid and places[-1] < len(times) * (1 + _MAX_GAP_SHARE):
        return step, times[0] + step * np.arange(int(places[-1]) + 1)
    return None


def _int_if_whole(number: float) -> float:
    return int(number) if number.is_integer() else number
