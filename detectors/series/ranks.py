"""How rare a point is among those of its own key."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.series.stage import Cells, Record, Stage, clear

_BINS, _LOWEST, _HIGHEST = 128, -14.0, 2.0  # of log odds
_MEMORY = 16_384  # points, at which the counts are halved
_MAX_SHARE = 0.02  # for commoner points the model ranks better, since a long fault fills the histogram
_MIN_SHARE = 2.5e-4  # so that being the rarest is never enough for an alert at the default rate


class Ranks(Stage):
    """The model's scale is that of real series, where most of a clean one's points would never be flagged at any rate.

    So a point is also as surprising as its rank in a histogram of the key's own log odds.
    """

    layout = np.dtype([("total", np.int64), ("counts", np.uint16, (_BINS,))])

    def surprises(self, log_odds: Floats, cells: Cells) -> Floats:
        """For each row; 0 where it is not among the rarest."""
        surprises = np.zeros(len(log_odds))
        _rank(log_odds, *cells, self._records_for(cells.keys, 1), surprises)
        return surprises


@in_place
def _rank(log_odds: Floats, keys: Ints, restart: Bools, in_order: Bools, records: Array, surprises: Floats) -> None:
    for row in range(len(log_odds)):
        if restart[row, 0]:
            clear(records, keys[row], 0)
        if not np.isfinite(log_odds[row]):
            continue
        histogram = records[keys[row], 0]
        own = int(min(max((log_odds[row] - _LOWEST) / (_HIGHEST - _LOWEST) * _BINS, 0), _BINS - 1))
        higher = histogram["counts"][own + 1 :].sum() + histogram["counts"][own] / 2
        share = (higher + 1) / (histogram["total"] + 1) + _MIN_SHARE
        if share < _MAX_SHARE:
            surprises[row] = -np.log10(share)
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
