"""Incidents per key, so that a lasting fault is one alert."""

from collections import Counter
from collections.abc import Callable, Collection

import numpy as np
from pydantic_core import from_json, to_json

from detectors.arrays import Array, Ints, grown
from detectors.state import State, Stateful
from monitor.alerts.alert import ENDED_HOW, SEVERITIES, Alert, Ending, Kind, RaisedAlert, resolved, stable_id
from monitor.alerts.policy import NEVER, Policies, Policy
from monitor.alerts.scored_rows import ScoredRows
from monitor.alerts.transitions import CLOSED, STATUS, WARNING, Cause, Signals, Transition, find_transitions, retire
from monitor.common import wording

LabelTest = Callable[[dict[str, str]], bool]

_ENDINGS: dict[int, tuple[Ending, str]] = {
    Cause.EXPIRED: ("expired", ENDED_HOW["expired"]),
    Cause.MISDATED: ("expired", "its time was wrong"),
    Cause.EVICTED: ("retired", "its key was evicted"),
    Cause.CLEARED: ("verdict", "marked genuine"),
    Cause.RECOVERED: ("recovered", ENDED_HOW["recovered"]),
    Cause.NEW_LEVEL: ("new_level", ENDED_HOW["new_level"]),
    Cause.RETIRED: ("retired", "the series has gone away"),
}


class Incidents(Stateful):
    """Opens an incident at a key's first flag, escalates it when it turns critical, and resolves it when calm."""

    learned = ("statuses", "open", "severities")

    def __init__(self, monitor: str, kind: Kind, policy: Policy, is_muted: LabelTest | None = None) -> None:
        self.monitor = monitor
        self.kind = kind
        self.policy = policy
        self.is_muted = is_muted  # by a subject's labels
        self.statuses: Array = np.zeros(0, STATUS)
        self.open: dict[str, str] = {}  # each incident's last alert by its slot, as JSON, which is quick to copy
        self.severities: Counter[str] = Counter()
        self._next_deadline = -NEVER  # no incident expires before it

    def restore(self, state: State) -> None:
        super().restore(state)
        self.severities = Counter(self.severities)

    def update(self, rows: ScoredRows) -> list[RaisedAlert]:
        """The alerts that these rows cause, in order."""
        self.statuses = grown(self.statuses, rows.keys.slots)
        policies = rows.policies or Policies.alike(self.policy, len(rows.score))
        rows = self._without_muted(rows.only_what_matters(policies), policies)
        transitions = self._transitions(rows, policies)
        if self.policy.expire_after and (transitions or rows.watermark[-1] >= self._next_deadline):
            transitions = self._with_expiries(transitions, rows.watermark)
        return [
            self._fire(each, rows) if each.cause == Cause.FIRED else self._resolve(each, rows) for each in transitions
        ]

    def firing(self) -> list[Alert]:
        return [from_json(alert) for alert in self.open.values()]

    def open_incident(self, slot: int) -> str | None:
        last = self.open.get(str(slot))
        return from_json(last)["incident"] if last else None

    def end(self, incidents: Collection[str], time: str | None, ending: Ending, how: str) -> list[RaisedAlert]:
        """Resolve those of these incidents that are open here, between two batches."""
        alerts = []
        for slot in [int(slot) for slot in self.open if self.open_incident(int(slot)) in incidents]:
            self.statuses["severity"][slot] = CLOSED
            last = self._close(slot)
            alerts.append(RaisedAlert(resolved(last, ending, how, time or last["time"]), 0, slot))
        return alerts

    def forget(self) -> None:
        """Drop the open incidents without resolving them, because nobody was told of them."""
        self.open.clear()
        self.severities.clear()
        self.statuses["severity"] = CLOSED

    def rewind(self, now: int) -> None:
        """The watermark has gone back, so nothing is to wait for the times that it showed."""
        statuses = self.statuses
        statuses["calm_since"] = np.minimum(statuses["calm_since"], now)
        if self.policy.expire_after:
            statuses["deadline"] = np.minimum(statuses["deadline"], now + self.policy.expire_after)
            self._next_deadline = -NEVER

    def _without_muted(self, rows: ScoredRows, policies: Policies) -> ScoredRows:
        if not self.is_muted:
            return rows
        score = rows.score.copy()
        for row in np.flatnonzero(score > policies.thresholds).tolist():
            if self.is_muted(rows.describe(row).labels):
                score[row] = 0.0
        return rows._replace(score=score)

    def _transitions(self, rows: ScoredRows, policies: Policies) -> list[Transition]:
        none = np.zeros(len(rows.score), np.bool_)
        signals = Signals(
            evicted=rows.keys.fresh,
            cleared=none if rows.cleared is None else rows.cleared,
            ongoing=none if rows.ongoing is None else rows.ongoing,
            at_new_level=none if rows.at_new_level is None else rows.at_new_level,
        )
        times = rows.watermark if rows.time is None else rows.time
        columns = rows.score, rows.keys.slots, times, rows.watermark

        transitions = []
        start = 0
        for row, slots in rows.retired.items():
            transitions += find_transitions(*columns, signals, self.statuses, policies, range(start, row + 1))
            transitions += retire(slots, row, int(rows.watermark[row]), self.statuses)
            start = row + 1
        rest = range(start, len(rows.score))
        return transitions + find_transitions(*columns, signals, self.statuses, policies, rest)

    def _with_expiries(self, transitions: list[Transition], watermark: Ints) -> list[Transition]:
        """Add the incidents whose keys have not come back, and move each expiry to where the watermark passed it."""
        slots = {int(slot) for slot in self.open} | {each.slot for each in transitions}
        watched = np.fromiter(slots, np.int64)
        statuses = self.statuses[watched]
        is_open = statuses["severity"] != CLOSED
        has_expired = is_open & (statuses["deadline"] <= watermark[-1])
        for slot in watched[has_expired].tolist():
            self.statuses["severity"][slot] = CLOSED
            transitions.append(Transition(0, Cause.EXPIRED, int(self.statuses["deadline"][slot]), slot))
        self._next_deadline = int(statuses["deadline"][is_open & ~has_expired].min(initial=NEVER))

        for place, each in enumerate(transitions):
            if each.cause == Cause.EXPIRED:
                transitions[place] = each._replace(row=int(watermark.searchsorted(each.deadline)))
        return sorted(transitions)

    def _fire(self, transition: Transition, rows: ScoredRows) -> RaisedAlert:
        row, slot = transition.row, transition.slot
        subject = rows.describe(row)
        time = None if rows.time is None else wording.timestamp(int(rows.time[row]))
        # Nothing in the id depends on other keys, whose order a restart may change on several partitions.
        identity = stable_id(self.monitor, self.kind, subject.identity, time, transition.key_events)
        earlier = self._close(slot) if str(slot) in self.open else None
        alert = Alert(
            id=identity,
            incident=earlier["incident"] if earlier else identity,
            group=None,
            status="firing",
            ended_by=None,
            monitor=self.monitor,
            kind=self.kind,
            time=time,
            key=subject.key,
            labels=subject.labels,
            event_id=subject.event_id,
            score=float(rows.score[row]),
            severity=SEVERITIES[transition.severity - WARNING],
            summary=subject.summary,
            reasons=subject.reasons,
        )
        self.open[str(slot)] = to_json(alert).decode()
        self.severities[alert["severity"]] += 1
        return RaisedAlert(alert, row, slot, subject.title, replaces=earlier)

    def _resolve(self, transition: Transition, rows: ScoredRows) -> RaisedAlert:
        last = self._close(transition.slot)
        cause, time = transition.cause, last["time"]
        if cause == Cause.RECOVERED and rows.expected and _has_become_usual(last, rows.expected(transition.row)):
            cause = Cause.NEW_LEVEL
        if cause == Cause.EXPIRED:
            time = wording.timestamp(transition.deadline)
        elif rows.time is not None:
            time = wording.timestamp(int(rows.time[transition.row]))
        return RaisedAlert(resolved(last, *_ENDINGS[cause], time), transition.row, transition.slot)

    def _close(self, slot: int) -> Alert:
        last: Alert = from_json(self.open.pop(str(slot)))
        self.severities[last["severity"]] -= 1
        return last


def _has_become_usual(alert: Alert, expected_now: dict[str, float]) -> bool:
    """Whether the expectation has moved nearer to what the alert saw than to what it expected."""
    if not alert["reasons"]:
        return False
    reason = alert["reasons"][0]
    observed = reason["observed"]
    expected = reason["expected"]
    now = expected_now.get(reason["field"])
    if now is None or isinstance(observed, str) or isinstance(expected, str):
        return False
    return abs(now - observed) < abs(now - expected)
