"""The message that a person gets, and what the monitor knows of it besides."""

import hashlib
import json
from collections.abc import Sequence
from typing import Literal, NamedTuple, NotRequired, TypedDict

from monitor.alerts.reasons import Reason
from monitor.common.label_sets import label_text

Kind = Literal["event", "bucket", "forecast", "silence", "input", "group"]
Ending = Literal["recovered", "new_level", "expired", "retired", "verdict"]
SEVERITIES = ("warning", "critical")
ENDED_HOW: dict[Ending, str] = {
    "recovered": "back to normal",
    "new_level": "steady at a new level, which now counts as usual",
    "expired": "nothing more was flagged",
    "retired": "what it was about has gone away",
    "verdict": "closed by a verdict",
}

_REASONS_IN_A_SUMMARY = 2


class Member(TypedDict):
    """One of a group's worst."""

    incident: str
    labels: dict[str, str]
    score: float
    summary: str


class Alert(TypedDict):
    id: str
    incident: str
    group: str | None
    status: Literal["firing", "resolved"]
    ended_by: Ending | None
    monitor: str
    kind: Kind
    time: str | None
    key: str | None
    labels: dict[str, str]
    event_id: str | None
    score: float
    severity: str
    summary: str
    reasons: list[Reason]
    config_version: NotRequired[str]
    model_version: NotRequired[str]
    threshold: NotRequired[float]
    size: NotRequired[int]
    worst: NotRequired[list[Member]]


class Prospect(TypedDict):
    """The forecast that crossed a limit, step by step. It is NaN where its series is closed."""

    value: str
    time: list[int]
    point: list[float]
    lower: list[float]
    upper: list[float]


class RaisedAlert(NamedTuple):
    """An alert with its place in a batch, so that nothing has to search for it or read its summary."""

    alert: Alert
    row: int
    """The accepted event of the batch that caused it, or that showed it to be due."""
    slot: int
    """Of its entity or series."""
    title: str = ""
    """What a firing alert is about, such as `card 17`."""
    watch: str | None = None
    """The name of the watch that raised it; None for an alert about an event."""
    replaces: Alert | None = None
    """The incident's last alert, if this one escalates it."""
    held_rows: int = 0
    """If it waited to see whether others open with it, `row` is where it went out, so many events after its cause."""
    prospect: Prospect | None = None


class Subject(NamedTuple):
    """What an alert is about."""

    labels: dict[str, str]
    """The entity's or series' key fields, with their values; empty for a stream without keys."""
    reasons: list[Reason]
    identity: object
    """What tells it from other subjects at the same time. It holds no card number, which a hash would not hide."""
    event_id: str | None = None
    unlabelled_title: str = ""

    @property
    def key(self) -> str | None:
        return label_text(self.labels) if len(self.labels) > 1 else next(iter(self.labels.values()), None)

    @property
    def title(self) -> str:
        return entity_title(self.labels) or self.unlabelled_title

    @property
    def summary(self) -> str:
        return f"{self.title}: {in_brief(self.reasons)}" if self.title else in_brief(self.reasons)


def entity_title(labels: dict[str, str]) -> str:
    return ", ".join(f"{field} {value}" for field, value in labels.items())


def group_title(labels: dict[str, str]) -> str:
    return ", ".join(f"{label}={value}" for label, value in labels.items()) or "Many at once"


def title_of(alert: Alert) -> str:
    """For an alert that a checkpoint kept, and that therefore has no `RaisedAlert`."""
    return group_title(alert["labels"]) if alert["kind"] == "group" else entity_title(alert["labels"])


def pages(alert: Alert) -> bool:
    """A group pages in place of its members."""
    return alert["group"] is None


def resolved(last: Alert, ended_by: Ending, how: str, time: str | None) -> Alert:
    """The alert that ends an incident, given its last."""
    alert = last.copy()
    alert["id"] = stable_id(last["incident"], "resolved")
    alert["status"] = "resolved"
    alert["ended_by"] = ended_by
    alert["time"] = time
    alert["summary"] = f"Resolved, {how}: {last['summary']}"
    return alert


def in_brief(reasons: Sequence[Reason]) -> str:
    if not reasons:
        return "an unusual combination of values."
    return "; ".join(reason["text"] for reason in reasons[:_REASONS_IN_A_SUMMARY]) + "."


def stable_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def json_line(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False, allow_nan=False).encode() + b"\n"
