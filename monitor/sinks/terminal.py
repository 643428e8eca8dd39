"""Alerts as lines for a person."""

import sys
from collections.abc import Sequence

from monitor.alerts.alert import Alert
from monitor.common.wording import printable
from monitor.config.connections import SinkSettings
from monitor.sinks.sink import Sink


def alert_line(alert: Alert) -> str:
    time = f"{alert['time'][:19].replace('T', ' ')}  " if alert["time"] else ""
    level = "resolved" if alert["status"] == "resolved" else alert["severity"]
    return f"{time}{level:8}  {alert['score']:4.1f}  {printable(alert['summary'])}"


class TerminalSink(Sink):
    class Settings(SinkSettings):
        terminal: bool
        """Standard output. The word `terminal` alone will do."""

    may_lag = False

    def deliver(self, items: Sequence[Alert]) -> None:
        sys.stdout.write("".join(alert_line(alert) + "\n" for alert in items))
        sys.stdout.flush()
