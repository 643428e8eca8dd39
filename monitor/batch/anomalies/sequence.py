"""A table's rows as the points of a series."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from detectors.arrays import Array, Floats, Ints
from monitor.batch.anomalies import stretches
from monitor.batch.anomalies.methods import Scored
from monitor.batch.dataset import Dataset
from monitor.batch.features import Features
from monitor.batch.run import Run
from monitor.common.wording import counted
from monitor.decode import cells
from monitor.errors import InputError

_MAX_CELLS = 100_000_000  # of all windows together
_MIN_POINTS = 30  # fewer may correlate by chance
_POINTS_TRIED = 10_000
_MIN_CORRELATION = 0.5  # of each rank with the next, in a series


def time_order(data: Dataset, time: str | None, run: Run) -> Ints:
    """The rows that have a time, earliest first; without a column of times, every row as it stands."""
    if time is None:
        return np.arange(len(data))
    times, faults = cells.times(data.column(time))
    rows = np.flatnonzero(faults == cells.Fault.NONE)
    if not len(rows):
        example = data.text(time).iloc[0]
        raise InputError(f"{time!r} holds no times such as 2024-01-31 or 2024-01-31 09:30; its first cell: {example!r}")
    if len(rows) < len(data):
        run.note(f"Left out {counted(len(data) - len(rows), 'row')} without a usable time in {time}.")
    if (np.diff(times[rows]) < 0).any():
        run.note(f"The rows were taken in the order of {time}.")
    return np.asarray(rows[np.argsort(times[rows], kind="stable")], np.int64)


def also_as_series(scored: Scored, data: Features, table: Dataset, rows: Ints, time: str | None, run: Run) -> Scored:
    """A column is a series if each value follows from the last, in rows that have times of their own or only it."""
    order = np.arange(len(rows))
    time = time or table.time_column()
    if time:
        times, faults = (each[rows] for each in cells.times(table.column(time)))
        order = np.argsort(times, kind="stable")
        if faults.any() or not np.diff(times[order]).all():
            return scored
    elif len(data.columns) > 1:
        return scored
    score = scored.score.copy()
    remarks: dict[int, str] = {}
    for name, values in zip(data.numbers, data.values.T, strict=True):
        if _is_autocorrelated(values[order], bool(time)):
            run.note(f"{name} was also judged as a series.")
            in_order, reasons = stretches.score_series(values[order], name)
            for point, reason in reasons.items():
                row = int(order[point])
                if in_order[point] > score[row]:
                    remarks[row] = reason
            score[order] = np.maximum(score[order], in_order)
    return scored._replace(score=score, remarks=remarks)


def _is_autocorrelated(values: Floats, timed: bool) -> bool:
    ranks = pd.Series(values[:_POINTS_TRIED]).dropna().rank()
    merely_sorted = not timed and (ranks.is_monotonic_increasing or ranks.is_monotonic_decreasing)
    return len(ranks) >= _MIN_POINTS and not merely_sorted and ranks.autocorr() > _MIN_CORRELATION


def windows(data: Features, size: int) -> Features:
    """Each run of `size` rows as one row of numbers."""
    if not data.numbers or len(data) * len(data.numbers) * size > _MAX_CELLS:
        raise InputError(f"cannot make windows of {size:,} from {len(data):,} rows of {len(data.numbers)} numbers")
    names = [f"{name}[+{step}]" for name in data.numbers for step in range(size)]
    return Features(names, {}, sliding_window_view(data.values, size, axis=0).reshape(-1, len(names)).copy())


def window_kinds(kinds: Array, size: int) -> Array:
    """A window takes the kind of the first anomaly in it."""
    first = sliding_window_view(kinds != "", size).argmax(axis=1)
    return np.asarray(kinds[np.arange(len(first)) + first])
