"""The destinations that `alerts.to` can name. Each one's `Settings` has a key of the same name."""

from monitor.sinks.alertmanager import AlertmanagerSink
from monitor.sinks.file import FileSink
from monitor.sinks.sink import Sink
from monitor.sinks.slack import SlackSink
from monitor.sinks.terminal import TerminalSink
from monitor.sinks.topic import TopicSink
from monitor.sinks.webhook import WebhookSink

SINKS: dict[str, type[Sink]] = {
    "terminal": TerminalSink,
    "file": FileSink,
    "topic": TopicSink,
    "webhook": WebhookSink,
    "slack": SlackSink,
    "alertmanager": AlertmanagerSink,
}
