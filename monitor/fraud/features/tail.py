"""How rare a statistic is in the population, by a measure that fraud does not blunt."""

import numpy as np

from detectors.arrays import Bools, Floats, kernel
from detectors.numerics.tail import surprise_of, tail_knots
from detectors.schedule import Recent, Schedule
from detectors.state import State, Stateful

BULK = 1.75  # the surprise up to which fraud is taken to be a minority: 1.8% of events lie beyond
FAR = 3.5  # the surprise up to which a tail can be counted
_STEP = 0.25  # of surprise, between two knots
_SLOPE_KNOTS = 4  # a line continues the curve, with the slope of its last decade
_FIRST_FIT = 64  # values; the fewest that give a decade of knots
_MIN_SUPPORT = 6  # values above the last knot
_BULK_WINDOW = 8192  # values
_FAR_WINDOW = 32_768  # enough to count a tail of one in some thousands
_MAX_BETWEEN_FITS = 32_768  # values
_OUTLIER = 4.5  # a value with more surprise than this, on the line that continues the bulk, is not learned
_YOUTH = 1000  # values, all of which are learned: whatever is common from the start is normal
_MAX_BUDGET = 10_000.0  # the most outliers of one storm that are not learned
_REFILL = 0.02  # the largest steady share of outliers that is not learned


class OutlierGate(Stateful):
    """Keeps outliers from being learned, unless they last or are so common that they must be normal."""

    learned = ("seen", "spent")

    def __init__(self) -> None:
        self.seen = 0
        self.spent = 0.0

    def admit(self, values: Floats, limit: float) -> Floats:
        """The values to learn from. NaN is none."""
        admitted, self.seen, self.spent = _admit(values, limit, self.seen, self.spent)
        return admitted


class Tail(Stateful):
    """Reads surprise off the recent quantiles as far as `depth`, and beyond it off a line.

    >>> surprise = Tail(min_slope=0.1).process(np.random.default_rng(0).exponential(size=100_000))
    >>> round(float(np.mean(surprise > 2)), 2)
    0.01

    Args:
        min_slope: Beyond the quantiles, each unit of surprise takes at least this much, however quiet the past was.
        first_slope: What it takes until there are quantiles.
        leeway: The far tail may take this many times as much for a unit as the bulk does.
    """

    learned = ("schedule", "recent", "gate", "knots")

    def __init__(self, min_slope: float, first_slope: float = np.inf, depth: float = BULK, leeway: float = 1.0) -> None:
        self.min_slope = min_slope
        self.first_slope = first_slope
        self.depth = depth
        self.leeway = leeway
        self.schedule = Schedule(_FIRST_FIT, longest=_MAX_BETWEEN_FITS, growth=1.25)
        self.recent = Recent(_FAR_WINDOW if depth > BULK else _BULK_WINDOW)
        self.gate = OutlierGate()
        self.knots: Floats = np.zeros(1)
        self._slope = first_slope
        self._limit = np.inf

    def restore(self, state: State) -> None:
        super().restore(state)
        self._draw_lines()

    def process(self, values: Floats, teaches: Bools | None = None) -> Floats:
        """Place each value among those before it, then learn from it. NaN has no surprise."""
        taught = values if teaches is None else np.where(teaches, values, np.nan)
        surprise = np.empty(len(values))
        for part, due in self.schedule.split(len(values)):
            _surprises(values[part], self.knots, self._slope, surprise[part])
            self.recent.add(self.gate.admit(taught[part], self._limit))
            if due:
                self._fit()
        return surprise

    def _fit(self) -> None:
        if self.recent.added < _FIRST_FIT:
            return
        # The first values come from models that had seen little, so the oldest quarter is left out.
        values = self.recent.last(max(_FIRST_FIT, self.recent.added * 3 // 4))
        self.knots = tail_knots(values, _STEP, _MIN_SUPPORT)[: _knots_up_to(self.depth)]
        self._draw_lines()

    def _draw_lines(self) -> None:
        if len(self.knots) <= _SLOPE_KNOTS:
            return
        bulk = self.knots[: _knots_up_to(BULK)]
        bulk_slope = self.leeway * self._last_slope(bulk)
        self._limit = float(bulk[-1]) + bulk_slope * (_OUTLIER - (len(bulk) - 1) * _STEP)
        # Whatever makes the far tail heavier than the bulk's line is taken for fraud.
        line = bulk[-1] + bulk_slope * _STEP * np.arange(1, len(self.knots) - len(bulk) + 1)
        self.knots = np.concatenate([bulk, np.minimum(self.knots[len(bulk) :], line)])
        self._slope = min(self._last_slope(self.knots), bulk_slope)

    def _last_slope(self, knots: Floats) -> float:
        return max(float(knots[-1] - knots[-1 - _SLOPE_KNOTS]) / (_SLOPE_KNOTS * _STEP), self.min_slope)


def _knots_up_to(surprise: float) -> int:
    return round(surprise / _STEP) + 1


@kernel
def _surprises(values: Floats, knots: Floats, slope: float, surprise: Floats) -> None:
    for row in range(len(values)):
        surprise[row] = surprise_of(values[row], knots, _STEP, slope)


@kernel
def _admit(values: Floats, limit: float, seen: int, spent: float) -> tuple[Floats, int, float]:
    admitted = np.empty(len(values))
    count = 0
    for value in values:
        if np.isnan(value):
            continue
        seen += 1
        spent = max(spent - _REFILL, 0.0)
        if value > limit and seen > _YOUTH and spent < _MAX_BUDGET:
            spent += 1
        else:
            admitted[count] = value
            count += 1
    return admitted[:count], seen, spent
