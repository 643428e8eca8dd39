"""Alerts for Prometheus' Alertmanager, by its v2 API."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from monitor.alerts.alert import Alert
from monitor.config.connections import SinkSettings
from monitor.config.section import Duration, SecretUrl
from monitor.sinks.http import JsonPoster
from monitor.sinks.sink import Sink, SinkContext

_PATH = "/api/v2/alerts"
_RESEND_SECONDS = 30.0
_VALID_SECONDS = 300.0  # Alertmanager resolves an alert that it has not heard of for this long


class _Firing(NamedTuple):
    alert: Alert
    posted_at: float = 0.0
    """When it was first posted; 0 if that was before a restart."""


class AlertmanagerSink(Sink):
    """Keeps posting what is firing, as Alertmanager expects of its clients.

    It notifies nobody of an alert that ends within its `group_wait`, so each stays firing for at least `hold`.
    """

    class Settings(SinkSettings):
        alertmanager: SecretUrl
        """Alertmanager's URL."""
        hold: Duration = timedelta(minutes=1)
        """How long Alertmanager has an alert firing at least; keep it above its `group_wait`."""

    max_batch = 200

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        self._poster = JsonPoster(settings.alertmanager.rstrip("/").removesuffix(_PATH) + _PATH, settings.timeout)
        self._hold_seconds = settings.hold.total_seconds()
        self._firing = {alert["incident"]: _Firing(alert) for alert in context.firing}
        self._resend_at = 0.0

    def deliver(self, items: Sequence[Alert]) -> None:
        now = time.time()
        firing = self._firing.copy()  # which stands only once the post has worked
        posts = {}  # the severity is a label, so to Alertmanager an escalation is another alert
        for alert in items:
            incident = alert["incident"]
            earlier = firing.pop(incident, None)
            if alert["status"] == "resolved":
                ended = earlier or _Firing(alert)
                ends = max(now, ended.posted_at + self._hold_seconds)
                posts[incident, alert["severity"]] = _post_of(ended.alert, ends)
                continue
            if earlier:
                posts[incident, earlier.alert["severity"]] = _post_of(earlier.alert, now)
            posts[incident, alert["severity"]] = _post_of(alert, now + _VALID_SECONDS)
            firing[incident] = _Firing(alert, now)
        self._poster.post(list(posts.values()))
        self._firing = firing

    def tick(self) -> None:
        if time.monotonic() < self._resend_at:
            return
        posts = [_post_of(each.alert, time.time() + _VALID_SECONDS) for each in self._firing.values()]
        for start in range(0, len(posts), self.max_batch):
            self._poster.post(posts[start : start + self.max_batch])
        self._resend_at = time.monotonic() + _RESEND_SECONDS


def _post_of(alert: Alert, ends: float) -> dict[str, Any]:
    """Alertmanager's times are on the wall clock, so the event's time is an annotation."""
    labels = {"alertname": "Anomaly", "monitor": alert["monitor"], "kind": alert["kind"], "key": alert["key"]}
    labels |= {"incident": alert["incident"], "severity": alert["severity"]}
    annotations = {
        "summary": alert["summary"],
        "description": "\n".join(reason["text"] for reason in alert["reasons"]),
        "score": f"{alert['score']:.1f}",
        "event_time": alert["time"],
        "event_id": alert["event_id"],
    }
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": datetime.fromtimestamp(min(time.time(), ends), UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(ends, UTC).isoformat(),
    }
