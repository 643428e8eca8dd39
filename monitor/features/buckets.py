"""The stream's volume and value in each bucket of event time."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints, kernel
from detectors.state import Stateful
from monitor.features.clock import UNSET

_LONGEST_GAP = 60  # empty buckets in a row that are reported; the rest of a longer gap is passed over


class Closed(NamedTuple):
    """Buckets that have ended."""

    row: Ints
    """The event that showed it to be over."""
    start: Ints
    events: Floats
    totals: Floats
    """Of each value's sizes."""
    largest: Floats


class Buckets(Stateful):
    """A bucket ends when the stream's clock leaves it. A late event counts towards the one that is open."""

    learned = ("index", "sums", "partial")

    def __init__(self, width: int, values: int) -> None:
        self.width, self.values = width, values
        self.restart()

    def restart(self) -> None:
        self.index = UNSET
        self.sums = np.zeros(1 + 2 * self.values)  # the open bucket's count, totals and largest values
        self.partial = True  # the stream began inside the open bucket

    def add(self, clock: Ints, values: Floats) -> Closed:
        indices = np.where(clock == UNSET, UNSET, clock // self.width)
        earlier = np.append(self.index, indices[:-1])
        closing = np.flatnonzero((indices > earlier) & (earlier != UNSET))
        counts = np.minimum(indices[closing] - earlier[closing], 1 + _LONGEST_GAP)
        firsts = np.cumsum(counts) - counts
        sums = np.zeros((counts.sum(), len(self.sums)))
        _add(values, closing, firsts, self.sums, sums)
        starts = (np.repeat(earlier[closing] - firsts, counts) + np.arange(len(sums))) * self.width
        self.index = int(indices[-1])
        whole = slice(int(self.partial), None)
        self.partial &= not len(sums)
        totals, largest = sums[whole, 1 : 1 + self.values], sums[whole, 1 + self.values :]
        return Closed(np.repeat(closing, counts)[whole], starts[whole], sums[whole, 0], totals, largest)


@kernel
def _add(values: Floats, closing: Ints, places: Ints, sums: Floats, closed: Floats) -> None:
    columns, done = values.shape[1], 0
    for row in range(len(values)):
        if done < len(closing) and closing[done] == row:
            for index in range(len(sums)):
                closed[places[done], index], sums[index] = sums[index], 0.0
            done += 1
        sums[0] += 1
        for column in range(columns):
            size = abs(values[row, column])
            if size > 0:
                sums[1 + column] += size
                sums[1 + columns + column] = max(sums[1 + columns + column], size)
