"""Format 1's alerts, open or undelivered, had no `labels`."""

import json
from collections.abc import Iterator
from typing import Any

from detectors.state import State
from monitor.state.migrations.paths import find


def add_labels(checkpoint: State) -> None:
    inputs = checkpoint["model"]["settings"]["inputs"]
    roles = ("key", "entities", "categories", "currency", "status", "id")
    fields = [name for role in roles for name in _listed(inputs[f"fields.{role}"])]

    for open_alerts in _open_incidents(checkpoint["model"]["learned"]):
        for slot, text in open_alerts.items():
            open_alerts[slot] = json.dumps(_with_labels(json.loads(text), fields))
    undelivered = find(checkpoint, "live/outputs/undelivered")
    for sink, items in undelivered.items():
        if sink != "dead letters":
            undelivered[sink] = [_with_labels(alert, fields) for alert in items]


def _listed(named: str | list[str] | None) -> list[str]:
    return [named] if isinstance(named, str) else named or []


def _open_incidents(part: Any) -> Iterator[dict[str, str]]:
    if not isinstance(part, dict):
        return
    if part.keys() == {"statuses", "open", "severities"}:
        yield part["open"]
        return
    for inner in part.values():
        yield from _open_incidents(inner)


def _with_labels(alert: State, fields: list[str]) -> State:
    """Only the summary said which field the key was of: `FIELD KEY: reasons`, after `Resolved, how: ` if it ended."""
    summary = alert["summary"].partition(": ")[2] if alert["status"] == "resolved" else alert["summary"]
    labels = {field: alert["key"] for field in fields if summary.startswith(f"{field} {alert['key']}: ")}
    return alert | {"labels": labels}
