"""`alerts.for`: a fault alerts only once it has lasted."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place, inline
from detectors.state import Stateful
from monitor.alerts.policy import Policies
from monitor.alerts.scored_rows import ScoredRows
from monitor.alerts.transitions import CALM_SHARE

_CALM, _FAULTY, _ECHOING = range(3)
_FAULT = np.dtype(
    [
        ("phase", "i8"),
        ("since", "i8"),
        ("last_faulty", "i8"),
        ("score", "f8"),  # its highest
        ("column", "i8"),  # of the value that was furthest out
        ("value", "f8"),
        ("error", "f8"),
        ("deviation", "f8"),
    ]
)
_FAR, _OFF, _NEAR = 5.0, 3.0, 2.0  # standard deviations, as they were when the value was furthest out
_KEPT = 1 / 3  # of that error, while the expectation catches up
NO_COLUMN = -1


class Residuals(NamedTuple):
    """A row for each point, and a column for each value."""

    values: Floats
    expected: Floats
    deviation: Floats


class Persistence(Stateful):
    """Scores alone cannot tell how long a fault lasts: they may stay high after it, or fall while it goes on.

    So a fault that took a value far out lasts while that value stays out, and is over once it is back.
    """

    learned = ("faults",)

    def __init__(self) -> None:
        self.faults: Array = np.zeros(0, _FAULT)

    def scores(self, rows: ScoredRows, policies: Policies, residuals: Residuals) -> tuple[Floats, Ints]:
        """What each row counts as; and where it is flagged only because a value is still out, that value's column."""
        assert rows.time is not None
        self.faults = grown(self.faults, rows.keys.slots)
        durations = np.array([each.min_duration for each in policies.options])[policies.choices]
        ongoing = np.zeros(len(rows.score), np.bool_) if rows.ongoing is None else rows.ongoing
        score = rows.score.copy()
        columns = np.full(len(rows.score), NO_COLUMN)
        _follow(score, columns, *rows.keys, rows.time, ongoing, policies.thresholds, durations, *residuals, self.faults)
        return score, columns


@inline
def _note_furthest(fault: Array, values: Floats, expected: Floats, deviation: Floats) -> None:
    for column in range(len(values)):
        if abs(deviation[column]) > fault["deviation"]:
            fault["column"] = column
            fault["deviation"] = abs(deviation[column])
            fault["value"] = values[column]
            fault["error"] = values[column] - expected[column]


@inline
def _is_far_out(deviation: Floats) -> bool:
    for each in deviation:  # noqa: SIM110 - Numba has no generators
        if abs(each) >= _FAR:
            return True
    return False


@inline
def _share_of_error(fault: Array, values: Floats, expected: Floats) -> float:
    """How much is left of the error at its worst; NaN if no value went far out."""
    if fault["deviation"] < _FAR:
        return np.nan
    return float((values[fault["column"]] - expected[fault["column"]]) / fault["error"])


@inline
def _is_back(fault: Array, values: Floats, share: float) -> bool:
    """The expectation moves too, so the value itself must have left."""
    has_left = abs(values[fault["column"]] - fault["value"]) > abs(fault["error"]) / 2
    return bool(has_left and share * fault["deviation"] < _NEAR)


@in_place
def _follow(
    score: Floats,
    columns: Ints,
    slots: Ints,
    fresh: Bools,
    times: Ints,
    ongoing: Bools,
    thresholds: Floats,
    durations: Ints,
    values: Floats,
    expected: Floats,
    deviation: Floats,
    faults: Array,
) -> None:
    for row in range(len(score)):
        fault, threshold = faults[slots[row]], thresholds[row]
        if fresh[row] or not durations[row]:
            fault["phase"] = _CALM
        if np.isnan(score[row]) or not durations[row]:
            continue
        is_flagged = score[row] > threshold
        is_calm = score[row] <= CALM_SHARE * threshold and not ongoing[row]
        share = _share_of_error(fault, values[row], expected[row])
        is_off = abs(share) * fault["deviation"] >= _OFF
        is_still_out = fault["phase"] == _FAULTY and is_off and share >= _KEPT
        is_out_again = is_flagged and is_off and 2 * (times[row] - fault["last_faulty"]) <= durations[row]

        if is_calm and not is_still_out:
            fault["phase"] = _CALM
        elif fault["phase"] == _FAULTY:
            if _is_back(fault, values[row], share) and not ongoing[row]:
                fault["phase"] = _ECHOING
        elif fault["phase"] == _ECHOING and is_out_again:  # as an erratic series is, time and again
            fault["phase"] = _FAULTY
        elif is_flagged and (fault["phase"] == _CALM or ongoing[row] or _is_far_out(deviation[row])):
            fault["phase"] = _FAULTY
            fault["since"] = times[row]
            fault["score"] = fault["deviation"] = 0.0

        if fault["phase"] == _ECHOING:
            score[row] = 0.0
        elif fault["phase"] == _FAULTY:
            _note_furthest(fault, values[row], expected[row], deviation[row])
            if times[row] < fault["since"] - durations[row]:  # it began at a wrong time
                fault["since"] = times[row]
            fault["last_faulty"], fault["score"] = times[row], max(fault["score"], score[row])
            if times[row] - fault["since"] < durations[row]:
                score[row] = min(score[row], threshold)
            elif is_still_out:
                score[row] = fault["score"]
                columns[row] = NO_COLUMN if is_flagged else fault["column"]
