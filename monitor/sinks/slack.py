"""Alerts as plain text, in the form of Slack's incoming webhooks."""

import html
from collections.abc import Sequence

from monitor.alerts.alert import Alert
from monitor.config.connections import SinkSettings
from monitor.config.section import SecretUrl
from monitor.sinks.http import HttpSink
from monitor.sinks.sink import SinkContext
from monitor.sinks.terminal import alert_line


class SlackSink(HttpSink):
    class Settings(SinkSettings):
        slack: SecretUrl
        """A Slack incoming webhook URL, or a compatible one."""

    max_batch = 10  # in one post
    pause_seconds = 1.0  # Slack's limit for an incoming webhook

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context, settings.slack)

    def deliver(self, items: Sequence[Alert]) -> None:
        lines = "\n".join(f"[{alert['monitor']}] {alert_line(alert)} ({alert['id']})" for alert in items)
        text = html.escape(lines, quote=False)
        self.post({"text": text, "mrkdwn": False, "unfurl_links": False, "parse": "none"})
