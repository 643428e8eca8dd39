"""Alerts as lines for a person."""

import sys
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from monitor.alerts.alert import Alert
from monitor.common.wording import clock_time, printable, time_of
from monitor.config.connections import SinkSettings
from monitor.sinks.sink import Sink


def alert_line(alert: Alert, zone: str = "UTC") -> str:
    time = f"{clock_time(time_of(alert['time']), zone)}  " if alert["time"] else ""
    level = "resolved" if alert["status"] == "resolved" else alert["severity"]
    return f"{time}{level:8}  {alert['score']:4.1f}  {printable(alert['summary'])}"


def _switched_on(value: bool) -> bool:
    if not value:
        raise ValueError("must be true, or be left out")
    return value


class TerminalSink(Sink):
    class Settings(SinkSettings):
        terminal: Annotated[bool, AfterValidator(_switched_on)]
        """Prints to standard output. Write the entry as just `terminal`."""

    may_lag = False
    pages = True

    def deliver(self, items: Sequence[Alert]) -> None:
        sys.stdout.write("".join(alert_line(alert) + "\n" for alert in items))
        sys.stdout.flush()
