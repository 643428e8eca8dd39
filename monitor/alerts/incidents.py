"""Incidents per key, so that a lasting fault is one alert."""

import json
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import State, Stateful
from monitor.alerts.alert import SEVERITIES, Alert, Kind, RaisedAlert, Subject, stable_id
from monitor.alerts.policy import Policy
from monitor.common import wording
from monitor.stream.slots import Keys

_CRITICAL_MARGIN = 3.0  # a thousand times rarer than the threshold
_CALM_SHARE = 0.7  # of the threshold; a score hovering just under it does not end an incident
_NEVER = 2**62

_CLOSED, _WARNING, _CRITICAL = range(3)
_STATUS = np.dtype([("severity", np.int32), ("calm_events", np.int32), ("deadline", np.int64), ("events", np.int64)])

# What can happen at one row, in this order.
_EXPIRED, _EVICTED, _CLEARED, _CALMED, _FIRED, _NOTHING = range(6)
_ENDINGS = {
    _EXPIRED: "nothing more was flagged",
    _EVICTED: "its key was evicted",
    _CLEARED: "marked genuine",
    _CALMED: "back to normal",
}


class ScoredRows(NamedTuple):
    """Consecutive rows of one stream."""

    score: Floats
    keys: Keys
    watermark: Ints
    time: Ints | None
    describe: Callable[[int], Subject]
    cleared: Bools | None = None
    """The rows before which their key's incident ends, because its cause has been marked genuine."""


class _Transition(NamedTuple):
    row: int
    cause: int
    deadline: int
    slot: int
    severity: int = _CLOSED
    key_events: int = 0


class Incidents(Stateful):
    """Opens an incident at a key's first flag, escalates it when it turns critical, and resolves it when calm."""

    learned = ("statuses", "open", "severities")

    def __init__(self, monitor: str, kind: Kind, policy: Policy) -> None:
        self.monitor, self.kind, self.policy = monitor, kind, policy
        self.statuses: Array = np.zeros(0, _STATUS)
        self.open: dict[str, str] = {}  # each incident's last alert by its slot, as JSON, which is quick to copy
        self.severities: Counter[str] = Counter()
        self._next_deadline = -_NEVER  # no incident expires before it

    def restore(self, state: State) -> None:
        super().restore(state)
        self.severities = Counter(self.severities)

    def update(self, rows: ScoredRows) -> list[RaisedAlert]:
        """The alerts that these rows cause, in order."""
        self.statuses = grown(self.statuses, rows.keys.slots)
        if self.policy.filtered_fields:
            rows = self._only_what_matters(rows)
        transitions = self._transitions(rows)
        if self.policy.expire_after and (transitions or rows.watermark[-1] >= self._next_deadline):
            transitions = self._with_expiries(transitions, rows.watermark)
        return [self._fire(each, rows) if each.cause == _FIRED else self._resolve(each, rows) for each in transitions]

    def firing(self) -> list[Alert]:
        return [json.loads(alert) for alert in self.open.values()]

    def forget(self) -> None:
        """Drop the open incidents without resolving them, because nobody was told of them."""
        self.open.clear()
        self.severities.clear()
        self.statuses["severity"] = _CLOSED

    def _only_what_matters(self, rows: ScoredRows) -> ScoredRows:
        """A flagged row counts as calm if none of its reasons matters, and otherwise keeps those that do."""
        score = rows.score.copy()
        subjects = {}
        for row in np.flatnonzero(score > self.policy.threshold).tolist():
            subject = rows.describe(row)
            reasons = [reason for reason in subject.reasons if self.policy.matters(reason)]
            subjects[row] = subject._replace(reasons=reasons)
            if subject.reasons and not reasons:
                score[row] = 0.0
        return rows._replace(score=score, describe=subjects.__getitem__)

    def _transitions(self, rows: ScoredRows) -> list[_Transition]:
        cleared = np.zeros(len(rows.score), np.bool_) if rows.cleared is None else rows.cleared
        # The watermark lags behind a leap in time, and an incident must not expire before it has begun.
        reached = rows.watermark if rows.time is None else np.maximum(rows.watermark, rows.time)
        policy = self.policy
        found = _find_transitions(
            rows.score,
            rows.keys.slots,
            rows.keys.fresh,
            cleared,
            rows.watermark,
            reached,
            self.statuses,
            policy.threshold,
            policy.resolve_after,
            policy.expire_after,
        )
        return [_Transition(*each) for each in found.tolist()]

    def _with_expiries(self, transitions: list[_Transition], watermark: Ints) -> list[_Transition]:
        """Add the incidents whose keys have not come back, and move each expiry to where the watermark passed it."""
        slots = {int(slot) for slot in self.open} | {each.slot for each in transitions}
        watched = np.fromiter(slots, np.int64)
        statuses = self.statuses[watched]
        is_open = statuses["severity"] != _CLOSED
        has_expired = is_open & (statuses["deadline"] <= watermark[-1])
        for slot in watched[has_expired].tolist():
            self.statuses["severity"][slot] = _CLOSED
            transitions.append(_Transition(0, _EXPIRED, int(self.statuses["deadline"][slot]), slot))
        self._next_deadline = int(statuses["deadline"][is_open & ~has_expired].min(initial=_NEVER))

        for place, each in enumerate(transitions):
            if each.cause == _EXPIRED:
                transitions[place] = each._replace(row=int(watermark.searchsorted(each.deadline)))
        return sorted(transitions)

    def _fire(self, transition: _Transition, rows: ScoredRows) -> RaisedAlert:
        row, slot = transition.row, transition.slot
        subject = rows.describe(row)
        time = None if rows.time is None else wording.timestamp(int(rows.time[row]))
        # Nothing in the id depends on other keys, whose order a restart may change on several partitions.
        identity = stable_id(self.monitor, self.kind, subject.identity, time, transition.key_events)
        escalates = str(slot) in self.open
        alert = Alert(
            id=identity,
            incident=self._close(slot)["incident"] if escalates else identity,
            status="firing",
            monitor=self.monitor,
            kind=self.kind,
            time=time,
            key=subject.key,
            labels=subject.labels,
            event_id=subject.event_id,
            score=float(rows.score[row]),
            severity=SEVERITIES[transition.severity - _WARNING],
            summary=subject.summary,
            reasons=subject.reasons,
        )
        self.open[str(slot)] = json.dumps(alert)
        self.severities[alert["severity"]] += 1
        return RaisedAlert(alert, row, slot, subject.title)

    def _resolve(self, transition: _Transition, rows: ScoredRows) -> RaisedAlert:
        alert = self._close(transition.slot)
        alert["id"] = stable_id(alert["incident"], "resolved")
        alert["status"] = "resolved"
        alert["summary"] = f"Resolved, {_ENDINGS[transition.cause]}: {alert['summary']}"
        if transition.cause == _EXPIRED:
            alert["time"] = wording.timestamp(transition.deadline)
        elif rows.time is not None:
            alert["time"] = wording.timestamp(int(rows.time[transition.row]))
        return RaisedAlert(alert, transition.row, transition.slot)

    def _close(self, slot: int) -> Alert:
        last: Alert = json.loads(self.open.pop(str(slot)))
        self.severities[last["severity"]] -= 1
        return last


@inline
def _ending(status: Array, watermark: int, is_evicted: bool, is_cleared: bool, resolve_after: int) -> int:
    if watermark >= status["deadline"]:
        return _EXPIRED
    if is_evicted:
        return _EVICTED
    if is_cleared:
        return _CLEARED
    if status["calm_events"] >= resolve_after:
        return _CALMED
    return _NOTHING


@kernel
def _find_transitions(
    score: Floats,
    slots: Ints,
    fresh: Bools,
    cleared: Bools,
    watermark: Ints,
    reached: Ints,
    statuses: Array,
    threshold: float,
    resolve_after: int,
    expire_after: int,
) -> Ints:
    """A row for each `_Transition`. One event can end its key's incident and open the next."""
    transitions = np.empty((2 * len(score), 6), np.int64)
    count = 0
    for row in range(len(score)):
        slot = slots[row]
        status = statuses[slot]
        if status["severity"] != _CLOSED:
            if score[row] > _CALM_SHARE * threshold:
                status["calm_events"] = 0
            elif not np.isnan(score[row]):
                status["calm_events"] += 1
            ending = _ending(status, watermark[row], fresh[row], cleared[row], resolve_after)
            if ending != _NOTHING:
                transitions[count] = row, ending, status["deadline"], slot, _CLOSED, 0
                count += 1
                status["severity"] = _CLOSED

        status["events"] = 1 if fresh[row] else status["events"] + 1
        if score[row] > threshold:
            status["calm_events"] = 0
            status["deadline"] = reached[row] + expire_after if expire_after else _NEVER
            severity = _CRITICAL if score[row] > threshold + _CRITICAL_MARGIN else _WARNING
            if severity > status["severity"]:
                transitions[count] = row, _FIRED, status["deadline"], slot, severity, status["events"]
                count += 1
                status["severity"] = severity
    return transitions[:count]
