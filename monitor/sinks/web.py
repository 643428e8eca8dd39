"""Alerts by HTTP: a webhook, Slack's form of one, and Alertmanager."""

import html
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import requests

from monitor.alerts.alert import Alert
from monitor.errors import RunError
from monitor.sinks.outbox import Refused, Sink
from monitor.sinks.terminal import alert_line

_ABOUT_THE_CONTENT = (400, 413, 422)
_RESEND_SECONDS = 30.0
_VALID_SECONDS = 300.0  # Alertmanager resolves an alert that it has not heard of for this long


class Webhook(Sink):
    """Posts each alert as JSON."""

    max_at_once = 1
    may_lag = True

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._session = requests.Session()

    def deliver(self, items: Sequence[Alert]) -> None:
        for alert in items:
            self._post(alert, {"Idempotency-Key": alert["id"]})

    def _post(self, body: Any, headers: dict[str, str] | None = None) -> None:
        # The library's errors quote the URL, which is a secret. A redirect would turn the POST into a GET.
        try:
            response = self._session.post(
                self._url, json=body, headers=headers, timeout=self._timeout, allow_redirects=False
            )
        except requests.RequestException as error:
            raise RunError(type(error).__name__) from None
        if response.status_code in _ABOUT_THE_CONTENT:
            raise Refused(f"HTTP {response.status_code}")
        if not 200 <= response.status_code < 300:
            raise RunError(f"HTTP {response.status_code}")


class Slack(Webhook):
    """Posts waiting alerts together, since Slack takes about one message a second."""

    max_at_once = 10

    def deliver(self, items: Sequence[Alert]) -> None:
        text = "\n".join(f"[{alert['monitor']}] {alert_line(alert)} ({alert['id']})" for alert in items)
        self._post({"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False, "parse": "none"})


class Alertmanager(Webhook):
    """Posts to the v2 API, and keeps posting what is firing, as Alertmanager expects of its clients.

    It notifies nobody of an alert that ends within its `group_wait`, so each stays firing for at least `hold`.
    """

    max_at_once = 200

    def __init__(self, url: str, timeout: float, hold: float, firing: Sequence[Alert]) -> None:
        super().__init__(url.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts", timeout)
        self._hold = hold
        self._firing = {alert["incident"]: (alert, 0.0) for alert in firing}  # with the time of its first post
        self._resend_at = 0.0

    def deliver(self, items: Sequence[Alert]) -> None:
        now, firing, posts = time.time(), self._firing.copy(), {}
        for alert in items:
            earlier, since = firing.pop(alert["incident"], (None, now if alert["status"] == "firing" else 0.0))
            if alert["status"] == "resolved":
                posts[alert["incident"], alert["severity"]] = _post_of(earlier or alert, max(now, since + self._hold))
                continue
            if earlier:  # the severity is a label, so to Alertmanager an escalation is another alert
                posts[earlier["incident"], earlier["severity"]] = _post_of(earlier, now)
            posts[alert["incident"], alert["severity"]] = _post_of(alert, now + _VALID_SECONDS)
            firing[alert["incident"]] = alert, now
        self._post(list(posts.values()))
        self._firing = firing

    def tick(self) -> None:
        if time.monotonic() < self._resend_at:
            return
        posts = [_post_of(alert, time.time() + _VALID_SECONDS) for alert, _ in self._firing.values()]
        for start in range(0, len(posts), self.max_at_once):
            self._post(posts[start : start + self.max_at_once])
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
