"""The points of some series, however many come, in bounded memory."""

from collections.abc import Collection
from typing import Any

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown
from detectors.numerics.timestamps import is_steady
from monitor.common.thinning import peaks

_OUTAGE = 1.75  # steps from one point to the next, beyond which one is missing


def point_type(values: int, bands: int, *more: Any) -> np.dtype[np.void]:
    """`number` counts the points as they came, and `x` is a time or else a row. `bands` is `values` or 0.

    `gap` is the most by which `x` can have followed the point before, which may have been thinned away since.
    """
    wide = [("values", "f8", (values,)), ("expected", "f8", (bands,)), ("spread", "f8", (bands,))]
    return np.dtype([("number", "i8"), ("x", "i8"), ("gap", "f8"), ("score", "f8"), *wide, *more])


def in_order(points: Array) -> Array:
    return points[points["x"].argsort(kind="stable")]


def with_outages(points: Array) -> Array:
    """One series' points, in order, and with an empty one in each time that had none."""
    points = in_order(points)
    gaps = np.minimum(np.diff(points["x"]), points["gap"][1:])
    steps = gaps[gaps > 0]
    if not len(steps):
        return points
    long_step = np.quantile(steps, 0.5 if is_steady(steps) else 0.99, method="lower")  # payments pause at night
    before = np.flatnonzero(gaps > _OUTAGE * long_step)
    empty = points[before]
    for name in ("score", "values", "expected"):
        empty[name] = np.nan
    return np.insert(points, before + 1, empty)


class Rows:
    """Numbered rows that are added at the end, and dropped anywhere."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self._buffer: Array = np.empty(0, dtype)
        self.size = self.added = 0

    @property
    def all(self) -> Array:
        return self._buffer[: self.size]

    def add(self, **columns: Any) -> None:
        count = len(columns["x"])
        if self.size + count > len(self._buffer):
            held = self.all
            self._buffer = np.empty(2 * (self.size + count), self._buffer.dtype)
            self._buffer[: self.size] = held
        new = self._buffer[self.size : self.size + count]
        new["number"] = np.arange(self.added, self.added + count)
        for name, column in columns.items():
            new[name] = column
        self.size += count
        self.added += count

    def keep(self, rows: Ints | slice) -> None:
        whole = self._buffer.view(f"V{self._buffer.itemsize}")  # copied as bytes, not field by field
        kept = whole[: self.size][rows]
        whole[: len(kept)] = kept
        self.size = len(kept)


class Trail(Rows):
    """When it is full its stretches grow, and each keeps its highest score, its extreme values and its longest gap."""

    def __init__(self, values: int, max_points: int) -> None:
        super().__init__(point_type(values, values, ("series", "i8")))
        self.max_points = max_points
        self._stretch = 1
        self._size_when_thinned = 0
        self._last_x: Ints = np.zeros(0, np.int64)  # by series

    @property
    def is_full(self) -> bool:
        return self.size > self.max_points + max(self.max_points, self._size_when_thinned)

    def add(self, **columns: Any) -> None:
        if len(columns["x"]):
            super().add(**columns, gap=self._gaps(columns["x"], columns["series"]))

    def thin(self, is_followed: Bools | None = None, columns: Collection[int] = ()) -> None:
        """Keeps the extremes of these `columns`. Of the rows that are not followed, only the latest stay."""
        rows = self.all
        is_followed = np.ones(self.size, np.bool_) if is_followed is None else is_followed
        followed = np.flatnonzero(is_followed)
        if len(followed) > self.max_points:
            values = [rows["values"][followed, column] for column in columns]
            heights = [rows["score"][followed], rows["gap"][followed], *values, *(-each for each in values)]
            series = rows["series"][followed]
            ranks = np.cumsum(np.bincount(series) > 0)
            while self.added // self._stretch * ranks[-1] * len(heights) > self.max_points:
                self._stretch *= 2
            stretch = rows["number"][followed] // self._stretch * ranks[-1] + ranks[series] - 1
            x = rows["x"][followed]
            followed = followed[np.union1d(peaks(stretch, heights), peaks(ranks[series] - 1, [x, -x]))]
        self.keep(np.sort(np.concatenate([followed, np.flatnonzero(~is_followed)[-self.max_points // 2 :]])))
        self._size_when_thinned = self.size

    def _gaps(self, x: Ints, series: Ints) -> Floats:
        self._last_x = grown(self._last_x, series)
        # The narrowest type sorts in linear time.
        order = series.astype(np.min_scalar_type(len(self._last_x))).argsort(kind="stable")
        x, series = x[order], series[order]
        starts = np.flatnonzero(np.diff(series, prepend=-1))
        before = np.roll(x, 1)
        before[starts] = self._last_x[series[starts]]
        self._last_x[series[starts]] = x[np.append(starts[1:], len(x)) - 1]
        gaps = np.empty(len(x))
        gaps[order] = np.abs(x - before)
        return gaps
