"""The source keeps a few bytes for each open incident, so that it can be ended even if the state is lost."""

from collections.abc import Sequence
from typing import cast

from monitor.alerts.alert import Alert, Kind, RaisedAlert, pages, resolved
from monitor.sources.source import OpenIncident


def in_order_of_need(firing: Sequence[Alert]) -> list[OpenIncident]:
    """Those that have paged come first, and among them the critical ones."""
    ordered = sorted(firing, key=lambda alert: (not pages(alert), alert["severity"] != "critical"))
    return [OpenIncident(each["incident"], each["kind"], each["severity"], each["group"]) for each in ordered]


def ending_of_lost(lost: OpenIncident, monitor: str) -> RaisedAlert:
    last = Alert(
        id=lost.incident,
        incident=lost.incident,
        group=lost.group,
        status="firing",
        ended_by=None,
        monitor=monitor,
        kind=cast(Kind, lost.kind),
        time=None,
        key=None,
        labels={},
        event_id=None,
        score=0.0,
        severity=lost.severity,
        summary=f"incident {lost.incident}. A fault that goes on will alert anew.",
        reasons=[],
    )
    return RaisedAlert(resolved(last, "retired", "the monitor's state was lost", None), row=0, slot=0)
