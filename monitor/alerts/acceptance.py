"""A series whose incident someone has closed: the level that it has then is accepted, and alerts no more."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place, inline
from detectors.state import Stateful
from monitor.alerts.persistence import Residuals
from monitor.alerts.policy import OF_A_SERIES
from monitor.alerts.scored_rows import ScoredRows
from monitor.alerts.transitions import CALM_SHARE

_JUST_NOW = -1  # as the number of calm points still to come, before the next point has shown the offset
_CALM_POINTS = OF_A_SERIES.events
_SPREADS, _SHARE = 5.0, 0.25  # of the offset; the larger is how far beyond it a value may lie
_MEMORY = 8  # points over which the offset follows the detector, as that learns the level


class Acceptance(Stateful):
    """It lasts until the detector has learned the level too, or until a value leaves it."""

    learned = ("levels", "calm_left")

    def __init__(self, columns: int) -> None:
        self.levels: Array = np.zeros((0, columns))
        """A series' last values; or while its level is accepted, their offsets from what is expected."""
        self.calm_left: Ints = np.zeros(0, np.int64)

    def accept(self, slots: Sequence[int]) -> None:
        """A series that has had no point since an upgrade has no level yet."""
        known = [slot for slot in slots if slot < len(self.calm_left) and not self.calm_left[slot]]
        self.calm_left[known] = _JUST_NOW

    def accepted(self, rows: ScoredRows, thresholds: Floats, residuals: Residuals) -> Bools:
        self.levels = grown(self.levels, rows.keys.slots)
        self.calm_left = grown(self.calm_left, rows.keys.slots)
        accepted = np.zeros(len(rows.score), np.bool_)
        is_calm = ~(rows.score > CALM_SHARE * thresholds)
        _follow(accepted, *rows.keys, is_calm, *residuals, self.levels, self.calm_left)
        return accepted


@inline
def _has_left(offsets: Floats, values: Floats, expected: Floats, deviation: Floats) -> bool:
    """Whether a value lies far outside the stretch from what is expected to the accepted level."""
    for column in range(len(values)):
        error, offset = values[column] - expected[column], offsets[column]
        beyond = max(error - max(offset, 0.0), min(offset, 0.0) - error)
        if beyond > max(_SPREADS * abs(error / deviation[column]), _SHARE * abs(offset)):
            return True
    return False


@in_place
def _follow(
    accepted: Bools,
    slots: Ints,
    fresh: Bools,
    is_calm: Bools,
    values: Floats,
    expected: Floats,
    deviation: Floats,
    levels: Floats,
    calm_left: Ints,
) -> None:
    for row in range(len(slots)):
        slot = slots[row]
        level = levels[slot]
        if calm_left[slot] == _JUST_NOW:
            calm_left[slot] = _CALM_POINTS
            for column in range(len(level)):
                offset = level[column] - expected[row, column]
                level[column] = 0.0 if np.isnan(offset) else offset
        if calm_left[slot]:
            is_over = fresh[row] or (not is_calm[row] and _has_left(level, values[row], expected[row], deviation[row]))
            accepted[row] = not is_over
            calm_left[slot] = 0 if is_over else calm_left[slot] - 1 if is_calm[row] else _CALM_POINTS

        for column in range(len(level)):
            error = values[row, column] - expected[row, column]
            if calm_left[slot] and not np.isnan(error):
                level[column] += (error - level[column]) / _MEMORY
            elif not calm_left[slot] and not np.isnan(values[row, column]):
                level[column] = values[row, column]
