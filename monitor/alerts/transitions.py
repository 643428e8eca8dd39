"""The state machine of a key's incident: closed, warning, critical, and closed again."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from monitor.alerts.policy import NEVER, Policies, Policy

CLOSED, WARNING, CRITICAL = range(3)
STATUS = np.dtype(
    [
        ("deadline", np.int64),  # at which it expires
        ("calm_since", np.int64),  # the time of its last event that was not calm
        ("events", np.uint32),  # all that the key has had; it only tells alerts apart, and may wrap
        ("calm_events", np.int32),  # in a row
        ("severity", np.int8),
        ("alerted_ongoing", np.bool_),  # whether an alert of this incident was about a fault that lasts
    ]
)
CALM_SHARE = 0.7  # of the threshold; a score hovering just under it does not end an incident

_LIMITS = np.dtype(
    [("threshold", "f8"), ("critical_above", "f8"), ("calm_events", "i8"), ("min_calm", "i8"), ("max_calm", "i8")]
)
_MIN_CALM_EVENTS = 2  # however far apart they lie
_MAX_CALM_EVENTS = 600  # however close, so that a clock that was set back keeps nothing open


class Cause(IntEnum):
    """What can happen at one row, in this order."""

    NOTHING = 0
    EXPIRED = 1
    MISDATED = 2
    EVICTED = 3
    CLEARED = 4
    RECOVERED = 5
    NEW_LEVEL = 6
    FIRED = 7
    RETIRED = 8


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
    score: Floats,
    slots: Ints,
    times: Ints,
    watermark: Ints,
    signals: Signals,
    statuses: Array,
    policies: Policies,
    rows: range,
) -> list[Transition]:
    """Moves `statuses` on through these rows. An incident expires here only if its key comes back."""
    limits = _limits(tuple(policies.options))
    settings = limits, policies.choices, policies.options[0].expire_after
    found = _find_transitions(score, slots, times, watermark, *signals, statuses, *settings, rows.start, rows.stop)
    return [Transition(*each) for each in found.tolist()]


def retire(slots: Sequence[int], row: int, now: int, statuses: Array) -> list[Transition]:
    """Close those of these slots' incidents that are open."""
    transitions = []
    for slot in slots:
        if slot < len(statuses) and statuses["severity"][slot] != CLOSED:
            deadline = int(statuses["deadline"][slot])
            transitions.append(Transition(row, Cause.EXPIRED if now >= deadline else Cause.RETIRED, deadline, slot))
            statuses["severity"][slot] = CLOSED
    return transitions


@lru_cache
def _limits(policies: tuple[Policy, ...]) -> Array:
    return np.array([(each.threshold, each.critical_above, *each.resolve_after) for each in policies], _LIMITS)


@inline
def _has_calmed(status: Array, now: int, limit: Array) -> bool:
    events, duration = status["calm_events"], now - status["calm_since"]
    if events >= _MIN_CALM_EVENTS and duration >= limit["max_calm"]:
        return True
    is_long_enough = not limit["min_calm"] or duration >= limit["min_calm"] or events >= _MAX_CALM_EVENTS
    return bool(events >= limit["calm_events"] and is_long_enough)


@inline
def _was_misdated(status: Array, latest: int, expire_after: int) -> bool:
    """Its last flag lies so far in the future that it would not expire in time, and would hide the key's next ones."""
    last_flag = status["deadline"] - expire_after
    return bool(expire_after and last_flag - latest > expire_after)


@inline
def _copy(transition: tuple[int, ...], into: Ints) -> None:
    """Assigning a whole row takes Numba two seconds longer to compile."""
    for place in range(len(into)):
        into[place] = transition[place]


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
    limits: Array,
    choices: Ints,
    expire_after: int,
    start: int,
    stop: int,
) -> Ints:
    """A row for each `Transition`. One event can end its key's incident and open the next."""
    transitions = np.empty((2 * (stop - start), 6), np.int64)
    count = 0
    for row in range(start, stop):
        prefetch_ahead(statuses, slots, row)
        slot = slots[row]
        status = statuses[slot]
        limit = limits[choices[row]]
        threshold = limit["threshold"]
        # The watermark lags behind a gap in time, and an event's own time may be wrong.
        earliest = min(watermark[row], times[row])
        latest = max(watermark[row], times[row])
        if score[row] > CALM_SHARE * threshold or ongoing[row]:
            status["calm_events"] = 0
            if status["severity"] == CLOSED or earliest > status["calm_since"]:
                status["calm_since"] = earliest
        elif status["severity"] != CLOSED and not np.isnan(score[row]):
            status["calm_events"] += 1

        if status["severity"] != CLOSED:
            cause = Cause.NOTHING
            if watermark[row] >= status["deadline"]:
                cause = Cause.EXPIRED
            elif _was_misdated(status, latest, expire_after):
                cause = Cause.MISDATED
            elif evicted[row]:
                cause = Cause.EVICTED
            elif cleared[row]:
                cause = Cause.CLEARED
            elif _has_calmed(status, earliest, limit):
                cause = Cause.NEW_LEVEL if at_new_level[row] else Cause.RECOVERED
            if cause != Cause.NOTHING:
                _copy((row, cause.value, status["deadline"], slot, CLOSED, 0), transitions[count])
                count += 1
                status["severity"] = CLOSED

        events = 1 if evicted[row] else status["events"] + 1
        status["events"] = events
        if score[row] > threshold or ongoing[row]:
            status["deadline"] = latest + expire_after if expire_after else NEVER
        if score[row] > threshold:
            severity = CRITICAL if score[row] > limit["critical_above"] else WARNING
            if status["severity"] == CLOSED:
                status["alerted_ongoing"] = False
            # An outage is news, even within an incident that a spike has made critical.
            is_news = severity == CRITICAL and ongoing[row] and not status["alerted_ongoing"]
            if severity > status["severity"] or is_news:
                status["alerted_ongoing"] = ongoing[row]
                fired = row, Cause.FIRED.value, status["deadline"], slot, severity, events
                _copy(fired, transitions[count])
                count += 1
                status["severity"] = severity
    return transitions[:count]
