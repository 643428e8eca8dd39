"""The message that a person gets."""

import hashlib
import json
from typing import Literal, NamedTuple, TypedDict

from monitor.alerts.reasons import Reason

Kind = Literal["event", "bucket", "forecast", "silence"]
SEVERITIES = ("warning", "critical")


class Alert(TypedDict):
    id: str
    incident: str
    status: Literal["firing", "resolved"]
    monitor: str
    kind: Kind
    time: str | None
    key: str | None
    event_id: str | None
    score: float
    severity: str
    summary: str
    reasons: list[Reason]


class Subject(NamedTuple):
    """What an alert is about."""

    name: str
    """How its summary starts; may be empty."""
    key: str | None
    event_id: str | None
    reasons: list[Reason]
    identity: object = None
    """What tells it from other subjects at the same time. It holds no card number, which a hash would not hide."""


def stable_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def summarise(subject: Subject) -> str:
    told = "; ".join(reason["text"] for reason in subject.reasons[:2]) or "an unusual combination of values"
    return f"{subject.name}: {told}." if subject.name else f"{told}."


def json_line(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False, allow_nan=False).encode() + b"\n"
