"""Each alert as JSON, by HTTP."""

from collections.abc import Sequence

from monitor.alerts.alert import Alert
from monitor.config.connections import SinkSettings
from monitor.config.section import SecretUrl
from monitor.sinks.http import JsonPoster
from monitor.sinks.sink import Sink, SinkContext


class WebhookSink(Sink):
    class Settings(SinkSettings):
        webhook: SecretUrl
        """A URL that gets each alert as JSON."""

    max_batch = 1

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        self._poster = JsonPoster(settings.webhook, settings.timeout)

    def deliver(self, items: Sequence[Alert]) -> None:
        for alert in items:
            self._poster.post(alert, {"Idempotency-Key": alert["id"]})
