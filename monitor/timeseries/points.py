"""Points of series, with what was expected of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.numerics.robust import NORMAL_95
from monitor.stream.slots import Keys


class Points(NamedTuple):
    """Consecutive points of some series, in the user's units."""

    row: Ints
    """The event that each is, or that closed its bucket."""
    time: Ints
    keys: Keys
    values: Floats
    score: Floats
    expected: Floats
    spread: Floats
    """NaN, as `expected` is, where nothing was expected."""
    is_quiet: Bools
    """Within a quiet window or closed hours, and so not to be learned."""

    @property
    def band(self) -> tuple[Floats, Floats]:
        return self.expected - NORMAL_95 * self.spread, self.expected + NORMAL_95 * self.spread

    def where(self, rows: Ints) -> "Points":
        keys = Keys(self.keys.slots[rows], self.keys.fresh[rows])
        return Points._make((self.row[rows], self.time[rows], keys, *(column[rows] for column in self[3:])))

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        if len(parts) == 1:
            return parts[0]
        rows, times, keys, *others = zip(*parts, strict=True)
        joined = Keys(np.concatenate([each.slots for each in keys]), np.concatenate([each.fresh for each in keys]))
        return Points(np.concatenate(rows), np.concatenate(times), joined, *map(np.concatenate, others))
