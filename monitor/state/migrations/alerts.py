"""Format 1's alerts had no `labels`, `ended_by` or `group`, and its incidents did not time calm."""

import json

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find, parts_with

_OF_INCIDENTS = {"statuses", "open", "severities"}
_STATUS = np.dtype(
    [
        ("deadline", "i8"),
        ("calm_since", "i8"),
        ("events", "u4"),
        ("calm_events", "i4"),
        ("severity", "i1"),
        ("alerted_ongoing", "?"),
    ]
)
_ENDINGS = {
    "Resolved, nothing more was flagged": "expired",
    "Resolved, its key was evicted": "retired",
    "Resolved, marked genuine": "verdict",
    "Resolved, back to normal": "recovered",
}


def add_alert_keys(checkpoint: State) -> None:
    inputs = checkpoint["model"]["settings"]["inputs"]
    roles = ("key", "entities", "categories", "currency", "status", "id")
    fields = [name for role in roles for name in _listed(inputs[f"fields.{role}"])]

    for incidents in parts_with(checkpoint["model"]["learned"], _OF_INCIDENTS):
        for slot, text in incidents["open"].items():
            incidents["open"][slot] = json.dumps(_with_new_keys(json.loads(text), fields))
    undelivered = find(checkpoint, "live/outputs/undelivered")
    for sink, items in undelivered.items():
        if sink != "dead letters":
            undelivered[sink] = [_with_new_keys(alert, fields) for alert in items]


def time_the_calm(checkpoint: State) -> None:
    """An open incident's calm is timed from the upgrade."""
    learned = checkpoint["model"]["learned"]
    for incidents in parts_with(learned, _OF_INCIDENTS):
        new = np.zeros(len(incidents["statuses"]), _STATUS)
        for name in incidents["statuses"].dtype.names:
            new[name] = incidents["statuses"][name]
        new["calm_since"] = learned["watermark"]["status"]["now"][0]
        new["alerted_ongoing"] = True  # or each outage that is open would alert again
        incidents["statuses"] = new


def _listed(named: str | list[str] | None) -> list[str]:
    return [named] if isinstance(named, str) else named or []


def _with_new_keys(alert: State, fields: list[str]) -> State:
    """Only the summary had them: `FIELD KEY: reasons`, after `Resolved, HOW: ` if it had ended."""
    summary, ended_by = alert["summary"], None
    if alert["status"] == "resolved":
        ending, _, summary = summary.partition(": ")
        ended_by = _ENDINGS[ending]
    labels = {field: alert["key"] for field in fields if summary.startswith(f"{field} {alert['key']}: ")}
    return alert | {"labels": labels, "ended_by": ended_by, "group": None}
