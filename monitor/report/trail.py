"""The points of some series, however many come, in bounded memory."""

from typing import Any

import numpy as np

from detectors.arrays import Array, Ints
from monitor.common.thinning import peaks


def point_type(values: int, bands: int, *more: Any) -> np.dtype[np.void]:
    """`number` counts the points as they came, and `x` is a time or else a row. `bands` is `values` or 0."""
    wide = [("values", "f8", (values,)), ("expected", "f8", (bands,)), ("spread", "f8", (bands,))]
    return np.dtype([("number", "i8"), ("x", "i8"), ("score", "f8"), *wide, *more])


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
    """When it is full, its stretches grow, and each keeps its highest score and its highest and lowest values."""

    def __init__(self, values: int, max_points: int) -> None:
        super().__init__(point_type(values, values, ("series", "i8")))
        self._max_points = max_points
        self._stretch = 1

    def add(self, **columns: Any) -> None:
        super().add(**columns)
        if self.size > 2 * self._max_points:
            self._thin()

    def _thin(self) -> None:
        rows = self.all
        values = rows["values"].T
        series = int(rows["series"].max()) + 1
        columns = [rows["score"], *values, *-values]
        while self.added // self._stretch * series * len(columns) > self._max_points:
            self._stretch *= 2
        kept = peaks(rows["number"] // self._stretch * series + rows["series"], columns)
        ends = [rows["x"].argmin(), rows["x"].argmax()]
        self.keep(np.union1d(kept, ends))
