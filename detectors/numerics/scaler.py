"""Puts columns in any units on one scale, for the detectors that judge whole rows."""

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.contract import Verdict
from detectors.numerics import robust
from detectors.state import Stateful

_MIN_ROWS = 16
_OUTSIDE_SHARE = 0.01  # of the fitted values, on each side of a column's usual range


class Scaler(Stateful):
    """Each column's median, robust deviation and usual range. A missing cell is put at the median."""

    learned = ("centre", "scale", "low", "high")

    def __init__(self) -> None:
        self.centre = self.scale = self.low = self.high = np.empty(0)

    @property
    def fitted(self) -> bool:
        return len(self.centre) > 0

    def fit(self, values: Floats) -> None:
        ordered = values.T.copy()
        ordered.sort()
        self.centre, self.scale, self.low, self.high = _summarise(ordered)

    def fit_for_a_model(self, values: Floats) -> None:
        """Raises ValueError for rows that allow none."""
        if len(values) < _MIN_ROWS:
            raise ValueError(f"a fit needs {_MIN_ROWS} rows, and has {len(values)}")
        self.fit(values)
        if not self.scale.any():
            raise ValueError("the rows are all alike")

    def score_excess(self, values: Floats, verdict: Verdict) -> None:
        """Fill the verdict's cells, and set its score to half the way that the row lies outside the usual ranges."""
        _score_excess(values, self.centre, self.scale, self.low, self.high, *verdict)

    def scaled(self, values: Floats) -> Floats:
        verdict = Verdict.blank(*values.shape)
        self.score_excess(values, verdict)
        return verdict.deviation


@kernel
def _summarise(columns: Floats) -> Floats:
    summary = np.zeros((4, len(columns)))
    for column in range(len(columns)):
        count = columns.shape[1]
        while count and np.isnan(columns[column, count - 1]):
            count -= 1
        if not count:
            summary[0, column] = np.nan
            continue
        ordered = columns[column, :count]
        centre = robust.median(ordered)
        scale = robust.spread(ordered, centre, robust.WIDE)
        outside = int(count * _OUTSIDE_SHARE + 0.5)
        summary[0, column], summary[1, column] = centre, scale
        if scale > 0:
            summary[2, column] = robust.deviation(ordered[outside], centre, scale)
            summary[3, column] = robust.deviation(ordered[count - 1 - outside], centre, scale)
    return summary


@kernel
def _score_excess(
    values: Floats,
    centre: Floats,
    scale: Floats,
    low: Floats,
    high: Floats,
    excess: Floats,
    expected: Floats,
    deviation: Floats,
) -> None:
    for row in range(len(values)):
        furthest = 0.0
        for column in range(values.shape[1]):
            known = not np.isnan(values[row, column] - centre[column])
            scaled = robust.deviation(values[row, column], centre[column], scale[column]) if known else 0.0
            expected[row, column], deviation[row, column] = centre[column], scaled
            furthest = max(furthest, scaled - high[column], low[column] - scaled)
        excess[row] = furthest / 2
