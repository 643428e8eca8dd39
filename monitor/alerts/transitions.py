"""The state machine of a key's incident: closed, warning, critical, and closed again."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from monitor.alerts.policy import NEVER, Calm, Policy

CLOSED, WARNING, CRITICAL = range(3)
STATUS = np.dtype(
    [
        ("severity", np.int32),
        ("calm_events", np.int32),  # in a row
        ("deadline", np.int64),  # at which it expires
        ("events", np.int64),  # all that the key has had
        ("calm_since", np.int64),  # the time of its last event that was not calm
    ]
)

_CRITICAL_MARGIN = 3.0  # a thousand times rarer than the threshold
_CALM_SHARE = 0.7  # of the threshold; a score hovering just under it does not end an incident
_MIN_CALM_EVENTS = 2  # however far apart they lie


class Cause(IntEnum):
    """What can happen at one row, in this order."""

    NOTHING = 0
    EXPIRED = 1
    EVICTED = 2
    CLEARED = 3
    RECOVERED = 4
    NEW_LEVEL = 5
    FIRED = 6


class Transition(NamedTuple):
    row: int
    cause: int
    deadline: int
    slot: int
    severity: int = CLOSED
    key_events: int = 0


class Signals(NamedTuple):
    """What is known of each row beside its score."""

    evicted: Bools
    cleared: Bools
    ongoing: Bools
    at_new_level: Bools


def find_transitions(
    score: Floats, slots: Ints, times: Ints, watermark: Ints, signals: Signals, statuses: Array, policy: Policy
) -> list[Transition]:
    """Moves `statuses` on. An incident expires here only if its key comes back."""
    limits = policy.threshold, policy.resolve_after, policy.expire_after
    found = _find_transitions(score, slots, times, watermark, *signals, statuses, *limits)
    return [Transition(*each) for each in found.tolist()]


@inline
def _has_calmed(status: Array, time: int, calm: Calm) -> bool:
    duration = abs(time - status["calm_since"])
    if status["calm_events"] >= _MIN_CALM_EVENTS and duration >= calm.max_duration:
        return True
    return bool(status["calm_events"] >= calm.events and duration >= calm.min_duration)


@kernel
def _find_transitions(
    score: Floats,
    slots: Ints,
    times: Ints,
    watermark: Ints,
    evicted: Bools,
    cleared: Bools,
    ongoing: Bools,
    at_new_level: Bools,
    statuses: Array,
    threshold: float,
    calm: Calm,
    expire_after: int,
) -> Ints:
    """A row for each `Transition`. One event can end its key's incident and open the next."""
    transitions = np.empty((2 * len(score), 6), np.int64)
    count = 0
    for row in range(len(score)):
        slot = slots[row]
        status = statuses[slot]
        if score[row] > _CALM_SHARE * threshold or ongoing[row]:
            status["calm_events"] = 0
            status["calm_since"] = times[row]
        elif status["severity"] != CLOSED and not np.isnan(score[row]):
            status["calm_events"] += 1

        if status["severity"] != CLOSED:
            cause = Cause.NOTHING
            if watermark[row] >= status["deadline"]:
                cause = Cause.EXPIRED
            elif evicted[row]:
                cause = Cause.EVICTED
            elif cleared[row]:
                cause = Cause.CLEARED
            elif _has_calmed(status, times[row], calm):
                cause = Cause.NEW_LEVEL if at_new_level[row] else Cause.RECOVERED
            if cause != Cause.NOTHING:
                transitions[count] = row, cause.value, status["deadline"], slot, CLOSED, 0
                count += 1
                status["severity"] = CLOSED

        status["events"] = 1 if evicted[row] else status["events"] + 1
        if score[row] > threshold or ongoing[row]:
            # The watermark lags behind a leap in time, and an incident must not expire before it has begun.
            status["deadline"] = max(watermark[row], times[row]) + expire_after if expire_after else NEVER
        if score[row] > threshold:
            severity = CRITICAL if score[row] > threshold + _CRITICAL_MARGIN else WARNING
            if severity > status["severity"]:
                transitions[count] = row, Cause.FIRED.value, status["deadline"], slot, severity, status["events"]
                count += 1
                status["severity"] = severity
    return transitions[:count]
