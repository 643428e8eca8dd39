"""Turns any stream of scores into surprise: -log10 of the chance that a normal score is at least as high."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, inline, kernel
from detectors.numerics.robust import spend_outlier_budget
from detectors.numerics.tail import surprise_of, tail_knots
from detectors.schedule import Recent, Schedule
from detectors.state import Stateful

_FIRST_FIT = 80  # scores; the fewest whose knots reach the ninth decile
_WINDOW = 65_536  # scores; enough to count a tail of one in ten thousand
_STEP = 0.05  # of surprise, between two knots of the curve
_MIN_SUPPORT = 7  # scores above the last knot
_SLOPE_KNOTS = 30  # the line beyond the last knot has the slope of this many before it

_MEDIAN = 6  # the knot at surprise 0.3
_NINTH_DECILE = 20  # the knot at surprise 1
_BULK = 26  # the knot at surprise 1.3
_END_OF_BULK = 42  # the knot at surprise 2.1; outliers seldom reach down to it

_OUTLIER = 4.5  # a surprise above this is not learned
_NO_LIMIT = 1e300  # JSON has no infinity
_EWMA_SPAN = 6  # scores in the moving average of surprise, which finds runs
_MAX_INTO_EWMA = 3.0  # so that one outlier is no run
_RUN = 1.5  # an average above this is a run; chance gives 0.43
_OUTLIER_BUDGET = 500.0  # the longest burst that is not learned
_BUDGET_REFILL = 0.01  # the largest steady share that is not learned


class Calibrated(NamedTuple):
    """NaN for a score that is NaN, and while warming up."""

    surprise: Floats
    standardised: Floats
    """How far the score lies above the median score, in units of the way from there to the ninth decile."""


class Calibrator(Stateful):
    """Reads surprise off the recent scores' quantiles, and beyond them off a line that continues their tail.

    So it suits scores whose tail is at most exponential. Scores far out on that line, and runs of high ones, are
    not learned, unless they last or exceed one in a hundred: an attack is flagged in full, and does not blunt the
    monitor for the next. Where most scores are ties, any other looks far out, so lone ones are learned as soon as
    they exceed one in a hundred.

    >>> surprise = Calibrator().process(np.random.default_rng(0).exponential(size=100_000)).surprise
    >>> round(float(np.mean(surprise > 2)), 2)
    0.01

    Args:
        min_slope: A score needs at least this much for each unit of surprise, however quiet the past was.
        smooth_tail: Normal scores have no far cluster, so one that was learned early on can be unlearned.
    """

    learned = ("schedule", "recent", "knots", "slope", "outlier_limit", "is_sparse", "outlier_budget", "surprise_ewma")

    def __init__(self, min_slope: float = 0.0, smooth_tail: bool = True) -> None:
        self.min_slope = min_slope
        self.smooth_tail = smooth_tail
        self.schedule = Schedule(_FIRST_FIT, longest=_WINDOW // 2, growth=1.125)
        self.recent = Recent(_WINDOW)
        self.knots: Floats = np.empty(0)
        self.slope = 0.0
        self.outlier_limit = _NO_LIMIT  # a score above this is not learned
        self.is_sparse = False  # then only a run is not learned
        self.outlier_budget = _OUTLIER_BUDGET
        self.surprise_ewma = 0.0

    def process(self, scores: Floats) -> Calibrated:
        """Place each score among those before it, then learn from it."""
        surprise = np.empty(len(scores))
        standardised = np.empty(len(scores))
        row = 0
        while row < len(scores):
            row, taken, normal, self.outlier_budget, self.surprise_ewma = _calibrate(
                scores,
                row,
                self.schedule.remaining,
                self.knots,
                self.slope,
                self.min_slope,
                self.outlier_limit,
                self.is_sparse,
                self.outlier_budget,
                self.surprise_ewma,
                surprise,
                standardised,
            )
            self.recent.add(normal)
            if self.schedule.advance(taken):
                self._fit()
        return Calibrated(surprise, standardised)

    def _fit(self) -> None:
        # The first scores come from models that had seen little, so the oldest quarter is left out.
        scores = self.recent.last(max(_FIRST_FIT, self.recent.added * 3 // 4))
        self.knots = tail_knots(scores, _STEP, _MIN_SUPPORT)
        self.slope = self._tail_slope(scores)
        self.is_sparse = self._looks_sparse(scores)
        if self.smooth_tail and len(self.knots) > _END_OF_BULK:
            self.outlier_limit = self._limit_from_the_bulk()

    def _tail_slope(self, scores: Floats) -> float:
        """The score that each unit of surprise takes beyond the last knot. Ties never make it 0."""
        span = min(_SLOPE_KNOTS, len(self.knots) - 1 - _MEDIAN)
        rise = float(self.knots[-1] - self.knots[-1 - span])
        slope = max(rise / (span * _STEP), self.min_slope / 3)
        if slope == 0:
            slope = float(np.ptp(scores)) / 10
        if slope == 0:
            slope = 1e-9
        return slope

    def _looks_sparse(self, scores: Floats) -> bool:
        """Whether most scores repeat the one before, and the others are too many to be outliers."""
        excluded_share = 1 - self.recent.added / self.schedule.age
        repeats = np.count_nonzero(scores[1:] == scores[:-1])
        return bool(excluded_share > _BUDGET_REFILL and repeats > len(scores) / 2)

    def _limit_from_the_bulk(self) -> float:
        """Outliers that have got into the tail make the next ones look near. The bulk below them does not."""
        low, high = self.knots[[_BULK, _END_OF_BULK]].tolist()
        if high <= low:
            return _NO_LIMIT
        bulk_slope = max((high - low) / ((_END_OF_BULK - _BULK) * _STEP), self.min_slope)
        return float(high + bulk_slope * (_OUTLIER - _END_OF_BULK * _STEP))


@inline
def _standard_unit(knots: Floats, slope: float, min_slope: float) -> float:
    """The way from the median to the ninth decile. Where nine scores in ten are ties, the tail has to give it."""
    if len(knots) and knots[_NINTH_DECILE] > knots[_MEDIAN]:
        return float(max(knots[_NINTH_DECILE] - knots[_MEDIAN], min_slope / 4))
    return max(slope, min_slope)


@kernel
def _calibrate(
    scores: Floats,
    start: int,
    max_taken: int,
    knots: Floats,
    slope: float,
    min_slope: float,
    outlier_limit: float,
    is_sparse: bool,
    outlier_budget: float,
    surprise_ewma: float,
    surprise: Floats,
    standardised: Floats,
) -> tuple[int, int, Floats, float, float]:
    """Take up to `max_taken` scores from `start` on.

    Returns the next row, how many it took, those to learn from, and the budget and the average after them.
    """
    unit = _standard_unit(knots, slope, min_slope)
    normal = np.empty(min(max_taken, len(scores)))
    normal_count = 0
    taken = 0
    for row in range(start, len(scores)):
        if taken == max_taken:
            return row, taken, normal[:normal_count], outlier_budget, surprise_ewma
        score = scores[row]
        surprise[row] = np.nan
        standardised[row] = np.nan
        if np.isnan(score):
            continue
        taken += 1
        if len(knots):
            level = surprise_of(score, knots, _STEP, slope)
            if min_slope:
                level = min(level, score / min_slope)
            surprise[row] = level
            standardised[row] = max(score - knots[_MEDIAN], 0.0) / unit
            surprise_ewma += (min(level, _MAX_INTO_EWMA) - surprise_ewma) / _EWMA_SPAN
            in_a_run = min(surprise_ewma, level) > _RUN
            is_far = level > _OUTLIER or score > outlier_limit
            is_outlier = in_a_run or (is_far and not is_sparse)
            outlier_budget, excluded = spend_outlier_budget(outlier_budget, is_outlier, _BUDGET_REFILL, _OUTLIER_BUDGET)
            if excluded:
                continue
        normal[normal_count] = score
        normal_count += 1
    return len(scores), taken, normal[:normal_count], outlier_budget, surprise_ewma
