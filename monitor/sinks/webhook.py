"""Each alert as JSON, by HTTP."""

from collections.abc import Sequence
from datetime import timedelta

from monitor.alerts.alert import Alert
from monitor.config.connections import SinkSettings
from monitor.config.section import Duration, SecretUrl
from monitor.sinks.http import HttpSink
from monitor.sinks.sink import SinkContext


class WebhookSink(HttpSink):
    class Settings(SinkSettings):
        webhook: SecretUrl
        """A URL that gets each alert as JSON."""
        pause: Duration = timedelta(0)
        """The minimum time between requests."""

    max_batch = 1

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context, settings.webhook)
        self.pause_seconds = settings.pause.total_seconds()

    def deliver(self, items: Sequence[Alert]) -> None:
        for alert in items:
            self.post(alert, {"Idempotency-Key": alert["id"]})
