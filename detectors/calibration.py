"""Turns any stream of scores into surprise: -log10 of the chance that a normal score is at least as high."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, inline, kernel
from detectors.numerics.robust import spend_patience
from detectors.schedule import Recent, Schedule
from detectors.state import Stateful

_FIRST_FIT = 80
_WINDOW = 65_536
_STEP = 0.05  # of surprise, between two knots of the curve
_MEDIAN, _NINTH_DECILE = 6, 20  # the knots at surprise 0.3 and 1
_MIN_SUPPORT = 7  # scores above the last knot
_SLOPE_KNOTS = 30  # the line beyond the last knot has the slope of this many before it
_OUTLIER = 4.5
_BULK, _END_OF_BULK = 26, 42  # the knots at surprise 1.3 and 2.1
_RUN_MEMORY, _MAX_FROM_ONE, _RUN = 6, 3.0, 1.5  # by chance, the surprises of late average 0.43
_NEVER = 1e300
_PATIENCE, _PATIENCE_REFILL = 500.0, 0.01


class Calibrated(NamedTuple):
    """NaN for a score that is NaN, and while warming up."""

    surprise: Floats
    standing: Floats
    """How far the score lies above the median score, in units of the way from there to the ninth decile."""


class Calibrator(Stateful):
    """Reads surprise off the recent scores' quantiles, and beyond them off a line that continues their tail.

    So it suits scores whose tail is at most exponential. Scores far out on that line, and runs of high ones, are
    not learned, unless they last or exceed one in a hundred: an attack is flagged in full, and does not blunt the
    monitor for the next.

    >>> surprise = Calibrator().process(np.random.default_rng(0).exponential(size=100_000)).surprise
    >>> round(float(np.mean(surprise > 2)), 2)
    0.01

    Args:
        least_slope: A score needs at least this much for each unit of surprise, however quiet the past was.
        smooth_tail: Normal scores have no far cluster, so one that was learned early on can be unlearned.
    """

    learned = ("schedule", "recent", "knots", "slope", "far", "guard")

    def __init__(self, min_slope: float = 0.0, smooth_tail: bool = True) -> None:
        self.min_slope, self.smooth_tail = min_slope, smooth_tail
        self.schedule = Schedule(_FIRST_FIT, longest=_WINDOW // 2, growth=1.125)
        self.recent = Recent(_WINDOW)
        self.knots: Floats = np.empty(0)
        self.slope, self.far = 0.0, _NEVER
        self.guard = np.array([_PATIENCE, 0.0])  # the patience left, and the surprise of late

    def process(self, scores: Floats) -> Calibrated:
        """Place each score among those before it, then learn from it."""
        surprise, standing, row = np.empty(len(scores)), np.empty(len(scores)), 0
        while row < len(scores):
            curve = self.knots, self.slope, self.min_slope, self.far
            row, taken, normal = _read(scores, row, self.schedule.remaining, *curve, self.guard, surprise, standing)
            self.recent.add(normal)
            if self.schedule.advance(taken):
                self._fit()
        return Calibrated(surprise, standing)

    def _fit(self) -> None:
        # The first scores come from models that had seen little, so the oldest quarter is left out.
        ordered = np.sort(self.recent.last(max(_FIRST_FIT, self.recent.added * 3 // 4)))
        levels = np.arange(0, np.log10(len(ordered) / _MIN_SUPPORT), _STEP)
        self.knots = ordered[((1 - 10**-levels) * len(ordered)).astype(int)]
        span = min(_SLOPE_KNOTS, len(levels) - 1 - _MEDIAN)
        slope = float(self.knots[-1] - self.knots[-1 - span]) / (span * _STEP)
        self.slope = max(slope, self.min_slope / 3) or float(np.ptp(ordered)) / 10 or 1e-9
        # Outliers that have got into the tail make the next ones look near. The bulk below them does not.
        if self.smooth_tail and len(levels) > _END_OF_BULK:
            low, high = self.knots[[_BULK, _END_OF_BULK]].tolist()
            bulk_slope = max((high - low) / ((_END_OF_BULK - _BULK) * _STEP), self.min_slope)
            self.far = high + bulk_slope * (_OUTLIER - _END_OF_BULK * _STEP) if high > low else _NEVER


@inline
def _level(score: float, knots: Floats, slope: float) -> float:
    below = 0
    for knot in range(len(knots)):
        below += knots[knot] < score
    if below == len(knots):
        return float((below - 1) * _STEP + (score - knots[-1]) / slope)
    return float((below - (knots[below] - score) / (knots[below] - knots[below - 1])) * _STEP) if below else 0.0


@kernel
def _read(
    scores: Floats,
    start: int,
    most: int,
    knots: Floats,
    slope: float,
    min_slope: float,
    far: float,
    guard: Floats,
    surprise: Floats,
    standing: Floats,
) -> tuple[int, int, Floats]:
    """Read at `most` so many scores from `start` on. Returns the next row, how many, and those to learn from."""
    normal, taken, count, unit = np.empty(min(most, len(scores))), 0, 0, max(slope, min_slope)
    # Where nine scores in ten are ties, the tail has to give the unit.
    if len(knots) and knots[_NINTH_DECILE] > knots[_MEDIAN]:
        unit = max(knots[_NINTH_DECILE] - knots[_MEDIAN], min_slope / 4)
    for row in range(start, len(scores)):
        if taken == most:
            return row, taken, normal[:count]
        score, held = scores[row], False
        surprise[row] = standing[row] = np.nan
        if np.isnan(score):
            continue
        if len(knots):
            level = _level(score, knots, slope)
            surprise[row] = min(level, score / min_slope) if min_slope else level
            standing[row] = max(score - knots[_MEDIAN], 0.0) / unit
            guard[1] += (min(surprise[row], _MAX_FROM_ONE) - guard[1]) / _RUN_MEMORY
            outlier = surprise[row] > _OUTLIER or score > far or min(guard[1], surprise[row]) > _RUN
            guard[0], held = spend_patience(guard[0], outlier, _PATIENCE_REFILL, _PATIENCE)
        normal[count] = score
        taken, count = taken + 1, count + (not held)
    return len(scores), taken, normal[:count]
