"""How rare a point is among those of its own key."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.series.stage import Cells, Record, Stage, clear

_BINS, _LOWEST, _HIGHEST = 128, -1.0, 3.0  # of suddenness
_MEMORY = 16_384  # points, at which the counts are halved
_MIN_SHARE = 2.5e-4  # so that being the rarest is never enough for an alert at the default rate


class Ranks(Stage):
    """The model's scale is that of real series, where most of a clean one's points would never be flagged at any rate.

    So a point is also as surprising as its rank in a histogram of the key's own points.
    """

    layout = np.dtype([("total", np.int64), ("counts", np.uint16, (_BINS,))])

    def surprises(self, suddenness: Array, cells: Cells) -> Floats:
        """For each row; 0 where its suddenness is unknown."""
        surprises = np.zeros(len(suddenness))
        _rank(suddenness, *cells, self._records_for(cells.keys, 1), surprises)
        return surprises


@in_place
def _rank(suddenness: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, surprises: Floats) -> None:
    for row in range(len(suddenness)):
        if restart[row].all():
            clear(records, keys[row], 0)
        if not np.isfinite(suddenness[row]):
            continue
        histogram = records[keys[row], 0]
        own = int(min(max((suddenness[row] - _LOWEST) / (_HIGHEST - _LOWEST) * _BINS, 0), _BINS - 1))
        if own:
            higher = histogram["counts"][own + 1 :].sum() + histogram["counts"][own] / 2
            surprises[row] = -np.log10((higher + 1) / (histogram["total"] + 1) + _MIN_SHARE)
        if in_order[row]:
            _count(histogram, own)


@inline
def _count(histogram: Record, own: int) -> None:
    counts = histogram["counts"]
    counts[own] += 1
    histogram["total"] += 1
    if histogram["total"] >= _MEMORY:
        for index in range(_BINS):
            counts[index] //= 2
        histogram["total"] = counts.sum()
