"""Puts columns in any units on one scale, for the detectors that score whole rows."""

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.contract import InsufficientData, Verdict
from detectors.numerics import robust
from detectors.state import Stateful

MIN_ROWS = 16  # that a model is fitted on
_OUTSIDE_SHARE = 0.01  # of the fitted values, on each side of a column's usual range


class Scaler(Stateful):
    """Each column's median, robust deviation and usual range. A missing cell is put at the median."""

    learned = ("centre", "scale", "low", "high")

    def __init__(self) -> None:
        self.centre = np.empty(0)
        self.scale = np.empty(0)
        self.low = np.empty(0)  # the usual range, in deviations from the centre
        self.high = np.empty(0)

    @property
    def fitted(self) -> bool:
        return len(self.centre) > 0

    def fit(self, values: Floats) -> None:
        ordered = values.T.copy()
        ordered.sort()
        self.centre, self.scale, self.low, self.high = _summarise(ordered)

    def fit_for_a_model(self, values: Floats) -> None:
        """As `fit`, but it refuses rows that allow no model."""
        if len(values) < MIN_ROWS:  # a stream's first fit has more, unless its window is too small ever to
            raise ValueError(f"a fit needs {MIN_ROWS} rows, and has {len(values)}")
        self.fit(values)
        if not self.scale.any():
            raise InsufficientData("the rows are all alike")

    def score_excess(self, values: Floats, verdict: Verdict) -> None:
        """Fill the verdict's cells, and set its score to half the way that the row lies outside the usual ranges."""
        _score_excess(values, self.centre, self.scale, self.low, self.high, *verdict)

    def scaled(self, values: Floats) -> Floats:
        verdict = Verdict.blank(*values.shape)
        self.score_excess(values, verdict)
        return verdict.deviation


@kernel
def _summarise(columns: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The centre, scale, low and high of each sorted column. Sorting has put its NaNs last."""
    centres = np.zeros(len(columns))
    scales = np.zeros(len(columns))
    lows = np.zeros(len(columns))
    highs = np.zeros(len(columns))
    for column in range(len(columns)):
        count = columns.shape[1]
        while count and np.isnan(columns[column, count - 1]):
            count -= 1
        if not count:
            centres[column] = np.nan
            continue
        ordered = columns[column, :count]
        centre = robust.median(ordered)
        scale = robust.spread(ordered, centre, robust.WIDE)
        centres[column] = centre
        scales[column] = scale
        if scale > 0:
            outside = int(count * _OUTSIDE_SHARE + 0.5)
            lows[column] = robust.deviation(ordered[outside], centre, scale)
            highs[column] = robust.deviation(ordered[count - 1 - outside], centre, scale)
    return centres, scales, lows, highs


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
            expected[row, column] = centre[column]
            deviation[row, column] = scaled
            furthest = max(furthest, scaled - high[column], low[column] - scaled)
        excess[row] = furthest / 2
