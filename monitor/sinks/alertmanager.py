"""Alerts for Prometheus' Alertmanager, by its v2 API."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from monitor.alerts.alert import Alert
from monitor.common.label_names import exported_labels
from monitor.config.connections import SinkSettings
from monitor.config.section import Duration, SecretUrl
from monitor.sinks.http import HttpSink
from monitor.sinks.sink import SinkContext

_PATH = "/api/v2/alerts"
_RESEND_SECONDS = 30.0
_VALID_SECONDS = 300.0  # Alertmanager resolves an alert that it has not heard of for this long


class _Shown(NamedTuple):
    """An alert that Alertmanager has as firing."""

    alert: Alert
    since: float
    has_ended: bool = False


class AlertmanagerSink(HttpSink):
    """Keeps posting what is firing, as Alertmanager expects of its clients.

    It looks at a group of alerts only once in a `group_interval`, and pages nobody for one that came and went in
    between. So each stays firing for at least `hold`.
    """

    class Settings(SinkSettings):
        alertmanager: SecretUrl
        """Alertmanager's URL."""
        hold: Duration = timedelta(seconds=315)
        """The minimum time that an alert stays firing. Keep it above `group_interval` and `group_wait`."""

    max_batch = 200

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context, settings.alertmanager.rstrip("/").removesuffix(_PATH) + _PATH)
        self._hold_seconds = settings.hold.total_seconds()
        self._resend_at = 0.0
        since = context.mark or {}
        now = time.time()
        self._show({each["incident"]: _Shown(each, since.get(each["incident"], now)) for each in context.firing})
        self._since_before_start: dict[str, float] = since

    def deliver(self, items: Sequence[Alert]) -> None:
        now = time.time()
        shown = self._shown.copy()  # which stands only once the post has worked
        posts = {}
        for alert in items:
            incident = alert["incident"]
            earlier = shown.get(incident)
            if alert["status"] == "resolved":
                earlier = earlier or _Shown(alert, self._since_before_start.get(incident, 0.0))
                shown[incident] = earlier._replace(has_ended=True)
            elif earlier and _labels(earlier.alert) == _labels(alert):
                shown[incident] = _Shown(alert, earlier.since)
            else:
                if earlier:  # to Alertmanager other labels, as after an escalation, make another alert
                    posts[_identity(earlier.alert)] = _post_of(earlier.alert, now)
                shown[incident] = _Shown(alert, now)
            posts[_identity(shown[incident].alert)] = self._present_post(shown[incident], now)
        self.post(list(posts.values()))
        for alert in items:
            if (each := shown.get(alert["incident"])) and self._is_over(each, now):
                del shown[alert["incident"]]
        self._show(shown)

    def tick(self) -> None:
        """A later post cannot bring an end forward but to the past, so a held alert is ended once its time has come."""
        now = time.time()
        is_time_to_resend = time.monotonic() >= self._resend_at
        due = [each for each in self._shown.values() if is_time_to_resend or self._is_over(each, now)]
        for start in range(0, len(due), self.max_batch):
            self.post([self._present_post(each, now) for each in due[start : start + self.max_batch]])
        if due:
            self._show({incident: each for incident, each in self._shown.items() if not self._is_over(each, now)})
        if is_time_to_resend:
            self._resend_at = time.monotonic() + _RESEND_SECONDS

    def _show(self, shown: dict[str, _Shown]) -> None:
        self._shown = shown
        self.mark = {incident: each.since for incident, each in shown.items()}

    def _is_over(self, shown: _Shown, now: float) -> bool:
        return shown.has_ended and now >= shown.since + self._hold_seconds

    def _present_post(self, shown: _Shown, now: float) -> dict[str, Any]:
        held_until = shown.since + self._hold_seconds
        return _post_of(shown.alert, max(held_until, now if shown.has_ended else now + _VALID_SECONDS))


def _labels(alert: Alert) -> dict[str, str]:
    own = {"alertname": "Anomaly", "monitor": alert["monitor"], "kind": alert["kind"], "key": alert["key"]}
    own |= {"incident": alert["incident"], "severity": alert["severity"]}
    labels = own | exported_labels(alert["labels"], reserved=own)
    return {name: value for name, value in labels.items() if value}


def _identity(alert: Alert) -> frozenset[tuple[str, str]]:
    return frozenset(_labels(alert).items())


def _post_of(alert: Alert, ends: float) -> dict[str, Any]:
    """Alertmanager's times are on the wall clock, so the event's time is an annotation."""
    annotations = {
        "summary": alert["summary"],
        "description": "\n".join(reason["text"] for reason in alert["reasons"]),
        "score": f"{alert['score']:.1f}",
        "event_time": alert["time"],
        "event_id": alert["event_id"],
    }
    return {
        "labels": _labels(alert),
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": datetime.fromtimestamp(min(time.time(), ends), UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(ends, UTC).isoformat(),
    }
