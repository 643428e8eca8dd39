"""What the stages of the series detector have in common."""

from typing import ClassVar, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, inline
from detectors.state import Stateful


class Cells(NamedTuple):
    """Whose cells a batch holds. Each column of each key is a series."""

    keys: Ints
    restart: Bools
    """For each cell, whether its series starts over there."""
    in_order: Bools
    """For each row. The others are judged, but teach nothing."""


class Stage(Stateful):
    """Keeps one record of `layout` for each series."""

    learned = ("records",)
    layout: ClassVar[np.dtype[np.void]]

    def __init__(self) -> None:
        self.records: Array = np.zeros((0, 0), self.layout)

    def _records_for(self, keys: Ints, columns: int) -> Array:
        self.records = grown(self.records.reshape(len(self.records), columns), keys)
        return self.records


@inline
def clear(records: Array, key: int, column: int) -> None:
    records[key][column : column + 1].view(np.uint8)[:] = 0


@inline
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inline
def trimmed_mean(values: Array) -> float:
    """Of the values that are not NaN, less the highest and the lowest if that leaves any. NaN if there are none."""
    total, count, lowest, highest = 0.0, 0, np.inf, -np.inf
    for value in values:
        if not np.isnan(value):
            # Summing only what lies between the extremes keeps the digits that a huge one would take.
            total += 0.0 if count < 2 else min(max(value, lowest), highest)
            count, lowest, highest = count + 1, min(lowest, value), max(highest, value)
    return total / (count - 2) if count > 2 else (lowest + highest) / 2
