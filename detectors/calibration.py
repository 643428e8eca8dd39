"""Turns any stream of scores into surprise: -log10 of the chance that a normal score is at least as high."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.robust import spend_patience
from detectors.schedule import Recent, Schedule
from detectors.state import Stateful

_FIRST_FIT = 80
_WINDOW = 65_536
_STEP = 0.05  # of surprise, between two knots of the curve
_MEDIAN, _NINTH_DECILE = 6, 20  # the knots at surprise 0.3 and 1
_LEAST_SUPPORT = 7  # scores above the last knot
_SLOPE_KNOTS = 30  # the line beyond the last knot has the slope of this many before it
_OUTLIER = 4.5
_PATIENCE, _PATIENCE_REFILL = 500.0, 0.01


class Reading(NamedTuple):
    """NaN for a score that is NaN, and while warming up."""

    surprise: Floats
    standing: Floats
    """How far the score lies above the median score, in units of the way from there to the ninth decile."""


class Calibrator(Stateful):
    """Reads surprise off the recent scores' quantiles, and beyond them off a line that continues their tail.

    So it suits scores whose tail is at most exponential. Scores far out on that line are not learned, unless they
    last or exceed one in a hundred: an attack is flagged in full, and does not blunt the monitor for the next.

    >>> surprise = Calibrator().process(np.random.default_rng(0).exponential(size=100_000)).surprise
    >>> round(float(np.mean(surprise > 2)), 2)
    0.01

    Args:
        least_slope: A score needs at least this much for each unit of surprise, however quiet the past was.
    """

    learned = ("schedule", "recent", "knots", "slope", "patience")

    def __init__(self, least_slope: float = 0.0) -> None:
        self.least_slope = least_slope
        self.schedule = Schedule(_FIRST_FIT, longest=_WINDOW // 8, growth=1.125)
        self.recent = Recent(_WINDOW)
        self.knots: Floats = np.empty(0)
        self.slope = 0.0
        self.patience = _PATIENCE

    def process(self, scores: Floats) -> Reading:
        """Place each score among those before it, then learn from it."""
        reading = np.full((2, len(scores)), np.nan)
        known = ~np.isnan(scores)
        if not known.all():
            reading[:, known] = self.process(scores[known])
            return Reading(*reading)
        for part, due in self.schedule.split(len(scores)):
            normal = scores[part]
            if len(self.knots):
                curve = self.knots, self.slope, self.least_slope
                normal, self.patience = _read(normal, *curve, self.patience, reading[0, part], reading[1, part])
            self.recent.add(normal)
            if due:
                self._fit()
        return Reading(*reading)

    def _fit(self) -> None:
        # The first scores come from models that had seen little, so the oldest quarter is left out.
        ordered = np.sort(self.recent.last(max(_FIRST_FIT, self.recent.added * 3 // 4)))
        levels = np.arange(0, np.log10(len(ordered) / _LEAST_SUPPORT), _STEP)
        self.knots = ordered[((1 - 10**-levels) * len(ordered)).astype(int)]
        span = min(_SLOPE_KNOTS, len(levels) - 1 - _MEDIAN)
        slope = float(self.knots[-1] - self.knots[-1 - span]) / (span * _STEP)
        self.slope = max(slope, self.least_slope / 3) or float(np.ptp(ordered)) / 10 or 1e-9


@kernel
def _read(
    scores: Floats, knots: Floats, slope: float, least_slope: float, patience: float, surprise: Floats, standing: Floats
) -> tuple[Floats, float]:
    """Fill `surprise` and `standing`, and return the scores to learn from with the patience left."""
    normal, count = np.empty(len(scores)), 0
    # Where nine scores in ten are ties, the tail has to give the unit.
    unit = max(knots[_NINTH_DECILE] - knots[_MEDIAN], least_slope / 4)
    unit = unit if knots[_NINTH_DECILE] > knots[_MEDIAN] else max(slope, least_slope)
    for row in range(len(scores)):
        score, below = scores[row], 0
        for knot in range(len(knots)):
            below += knots[knot] < score
        if below == len(knots):
            level = (below - 1) * _STEP + (score - knots[-1]) / slope
        elif below:
            level = (below - (knots[below] - score) / (knots[below] - knots[below - 1])) * _STEP
        else:
            level = 0.0
        surprise[row] = min(level, score / least_slope) if least_slope else level
        standing[row] = max(score - knots[_MEDIAN], 0.0) / unit
        patience, held = spend_patience(patience, surprise[row] > _OUTLIER, _PATIENCE_REFILL, _PATIENCE)
        normal[count] = score
        count += not held
    return normal[:count], patience
