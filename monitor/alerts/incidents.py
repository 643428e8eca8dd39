"""Incidents per key, so that a lasting fault is one alert."""

import json
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import State, Stateful
from monitor.alerts.alert import SEVERITIES, Alert, Kind, Subject, stable_id, summarise
from monitor.alerts.reasons import Reason
from monitor.common import wording
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.stream.slots import Keys

_CRITICAL_MARGIN = 3.0  # a thousand times rarer than the threshold
_CALM_SHARE = 0.7  # of the threshold; a score hovering just under it does not end an incident
_NEVER = 2**62

_STATUS = np.dtype([("severity", np.int32), ("calm_events", np.int32), ("deadline", np.int64), ("events", np.int64)])
_EXPIRED, _EVICTED, _CLEARED, _CALMED, _FIRED = range(5)  # what can happen at one row, in this order
_ENDINGS = ("nothing more was flagged", "its key was evicted", "marked genuine", "back to normal")


class Policy(NamedTuple):
    threshold: float
    resolve_after: int
    """Calm events of the key, in a row."""
    expire_after: int
    """Microseconds of the stream's clock without a flag; 0 for never."""
    direction: str = "both"
    min_deviation: float = 0.0
    values: tuple[str, ...] = ()
    """The fields that the direction and the least deviation are about; none if neither is set."""

    @classmethod
    def of(cls, config: Config) -> "Policy":
        alerts = config.alerts
        expire_after = microseconds(alerts.expire_after) if alerts.expire_after else 0
        values = config.fields.values if alerts.direction != "both" or alerts.min_deviation else ()
        return cls(alerts.threshold, alerts.resolve_after, expire_after, alerts.direction, alerts.min_deviation, values)

    def matters(self, reason: Reason) -> bool:
        observed, expected = reason["observed"], reason["expected"]
        if reason["detector"] == "rule" or reason["field"] not in self.values:
            return True
        if isinstance(observed, str) or isinstance(expected, str):
            return True
        excess = observed - expected
        return {"up": excess, "down": -excess, "both": abs(excess)}[self.direction] >= self.min_deviation


class Scored(NamedTuple):
    """Consecutive rows of one stream."""

    score: Floats
    keys: Keys
    clock: Ints
    time: Ints | None
    describe: Callable[[int], Subject]
    cleared: Bools | None = None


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

    def follow(self, scored: Scored) -> list[tuple[int, Alert]]:
        """The alerts that these rows cause, in order, each with the row that causes it."""
        self.statuses = grown(self.statuses, scored.keys.slots)
        if self.policy.values:
            scored = self._what_matters(scored)
        rules = self.policy.threshold, self.policy.resolve_after, self.policy.expire_after
        cleared = np.zeros(len(scored.score), np.bool_) if scored.cleared is None else scored.cleared
        # The clock lags behind a leap in time, and an incident must not expire before it has begun.
        reached = scored.clock if scored.time is None else np.maximum(scored.clock, scored.time)
        slots, fresh = scored.keys
        changes = _follow(scored.score, slots, fresh, cleared, scored.clock, reached, self.statuses, *rules).tolist()
        if self.policy.expire_after and (changes or scored.clock[-1] >= self._next_deadline):
            changes = self._with_expiries(changes, scored.clock)
        alerts = []
        for row, change, detail, slot, events in changes:
            if change == _FIRED:
                subject = scored.describe(row)
                alerts.append((row, self._fire(str(slot), row, SEVERITIES[detail - 1], subject, events, scored)))
            else:
                time = detail if change == _EXPIRED else None if scored.time is None else int(scored.time[row])
                alerts.append((row, self._resolve(str(slot), time, _ENDINGS[change])))
        return alerts

    def firing(self) -> list[Alert]:
        return [json.loads(alert) for alert in self.open.values()]

    def forget(self) -> None:
        """Drop the open incidents without resolving them, because nobody was told of them."""
        self.open.clear()
        self.severities.clear()
        self.statuses["severity"] = 0

    def _what_matters(self, scored: Scored) -> Scored:
        """A flagged row counts as calm if none of its reasons matters, and otherwise keeps those that do."""
        score, subjects = scored.score.copy(), {}
        for row in np.flatnonzero(score > self.policy.threshold).tolist():
            subject = scored.describe(row)
            subjects[row] = subject._replace(reasons=[*filter(self.policy.matters, subject.reasons)])
            if subject.reasons and not subjects[row].reasons:
                score[row] = 0.0
        return scored._replace(score=score, describe=subjects.__getitem__)

    def _with_expiries(self, changes: list[list[int]], clock: Ints) -> list[list[int]]:
        """Add the incidents whose keys have not come back, and move each expiry to where the clock passed it."""
        watched = np.array([*{*map(int, self.open), *(change[3] for change in changes)}], np.int64)
        statuses = self.statuses[watched]
        for slot in watched[(statuses["severity"] > 0) & (statuses["deadline"] <= clock[-1])].tolist():
            self.statuses["severity"][slot] = 0
            changes.append([0, _EXPIRED, int(self.statuses["deadline"][slot]), slot, 0])
        for change in changes:
            if change[1] == _EXPIRED:
                change[0] = int(clock.searchsorted(change[2]))
        still_open = self.statuses[watched]
        self._next_deadline = int(still_open["deadline"][still_open["severity"] > 0].min(initial=_NEVER))
        return sorted(changes)

    def _fire(self, slot: str, row: int, severity: str, subject: Subject, key_events: int, scored: Scored) -> Alert:
        time = None if scored.time is None else wording.timestamp(int(scored.time[row]))
        # Nothing in the id depends on other keys, whose order a restart may change on several partitions.
        identity = stable_id(self.monitor, self.kind, subject.identity, time, key_events)
        earlier = self._close(slot) if slot in self.open else None
        alert = Alert(
            id=identity,
            incident=earlier["incident"] if earlier else identity,
            status="firing",
            monitor=self.monitor,
            kind=self.kind,
            time=time,
            key=subject.key,
            event_id=subject.event_id,
            score=float(scored.score[row]),
            severity=severity,
            summary=summarise(subject),
            reasons=subject.reasons,
        )
        self.open[slot] = json.dumps(alert)
        self.severities[severity] += 1
        return alert

    def _close(self, slot: str) -> Alert:
        last: Alert = json.loads(self.open.pop(slot))
        self.severities[last["severity"]] -= 1
        return last

    def _resolve(self, slot: str, time: int | None, ending: str) -> Alert:
        last = self._close(slot)
        return last | {
            "id": stable_id(last["incident"], "resolved"),
            "status": "resolved",
            "time": None if time is None else wording.timestamp(time),
            "summary": f"Resolved, {ending}: {last['summary']}",
        }


@kernel
def _follow(
    score: Floats,
    slots: Ints,
    fresh: Bools,
    cleared: Bools,
    clock: Ints,
    reached: Ints,
    statuses: Array,
    threshold: float,
    resolve_after: int,
    expire_after: int,
) -> Ints:
    """A row for each change: the row, what happened, the deadline or new severity, the slot, and its key's events."""
    changes, count = np.empty((2 * len(score), 5), np.int64), 0
    for row in range(len(score)):
        status, flagged = statuses[slots[row]], score[row] > threshold
        if status["severity"]:
            if score[row] > _CALM_SHARE * threshold:
                status["calm_events"] = 0
            elif not np.isnan(score[row]):
                status["calm_events"] += 1
            expired = clock[row] >= status["deadline"]
            if expired or fresh[row] or cleared[row] or status["calm_events"] >= resolve_after:
                change = _EXPIRED if expired else _EVICTED if fresh[row] else _CLEARED if cleared[row] else _CALMED
                changes[count] = row, change, status["deadline"], slots[row], 0
                count += 1
                status["severity"] = 0
        if fresh[row]:
            status["events"] = 0
        status["events"] += 1
        if flagged:
            status["calm_events"] = 0
            status["deadline"] = reached[row] + expire_after if expire_after else _NEVER
            severity = 2 if score[row] > threshold + _CRITICAL_MARGIN else 1
            if severity > status["severity"]:
                changes[count] = row, _FIRED, severity, slots[row], status["events"]
                count += 1
                status["severity"] = severity
    return changes[:count]
