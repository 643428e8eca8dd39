"""What the stages of the series detector have in common."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, inline
from detectors.state import Stateful

Record = Any  # one element of a structured array

_MIN_MEMORY, _LATEST_SHARE = 8, 1 / 6  # points, and of all that were seen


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
def ewma(mean: float, value: float, memory: float, seen: float) -> float:
    """A running mean after one more value: of all `seen` at first, then of about the last `memory`."""
    return mean + (value - mean) / min(memory, seen)


@inline
def effective_count(seen: float) -> float:
    """Stands for `seen` in a mean of errors. The first were made before the seasons were known, and have to fade."""
    return min(seen, _MIN_MEMORY + seen * _LATEST_SHARE)


@inline
def smaller_move(smallest: float, move: float) -> float:
    """A size of 0 is no move."""
    return min(smallest, move) if smallest and move else max(smallest, move)


def numbers(*names: str) -> list[tuple[str, type]]:
    """Fields of a layout."""
    return [(name, np.float64) for name in names]
