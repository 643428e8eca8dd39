"""The few lines that end a replay."""

import heapq
import time
from collections.abc import Callable, Mapping

from monitor.alerts.alert import Alert, pages
from monitor.cli.backtest import show_backtest
from monitor.cli.console import notes, results
from monitor.common.wording import counted, printable
from monitor.decode.set_aside import SetAside, describe
from monitor.pipeline.result import BatchResult
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import Replayed
from monitor.sinks.terminal import alert_line

_ALERTS_SHOWN = 5


class Summary:
    def __init__(self, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self._started = time.perf_counter()
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        self._strongest: list[Alert] = []
        self._first_set_aside: dict[str, SetAside] = {}

    def record(self, result: BatchResult) -> None:
        firing = [alert for alert in result.alerts if alert["status"] == "firing" and pages(alert)]
        self._strongest = heapq.nlargest(_ALERTS_SHOWN, self._strongest + firing, key=lambda alert: alert["score"])
        for record in result.set_aside:
            self._first_set_aside.setdefault(record["reason"], record)
        self._on_progress()

    def show(self, replayed: Replayed, written: Mapping[str, object]) -> None:
        counters = replayed.counters
        if replayed.by_time:
            results.print("The rows were sorted by time. `--order file` replays them as they stand.")
        results.print(totals(counters), style="bold")
        if not counters.score_count:
            results.print("Too few to judge: the detectors were still warming up.", style="yellow")
        for reason, count in counters.set_aside.most_common():
            first = printable(describe(self._first_set_aside[reason]))
            results.print(f"Set aside {counted(count, 'row')}; the first is {first}.", style="yellow")
        if counters.bad_values:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in counters.bad_values.most_common())
            results.print(f"Unusable values in rows that were scored on their others: {reasons}.", style="yellow")
        for field, count in replayed.pipeline.statistics().evictions.items():
            if count:
                forgotten = f"Forgot {counted(count, 'value')} of {printable(field)} to stay within limits.keys."
                results.print(forgotten, style="yellow")
        if counters.rule_hits and not replayed.backtest:
            hits = ", ".join(f"{name} {count:,}" for name, count in counters.rule_hits.items())
            results.print(f"Rules' hits: {printable(hits)}. Blocked {counted(counters.actions['block'], 'event')}.")
        if counters.late:
            results.print(f"{counted(counters.late, 'event')} came too late for their time bucket.", style="yellow")
        zone = replayed.pipeline.config.fields.time_zone
        if self._strongest:
            heading = "Strongest alerts" if counters.firing > _ALERTS_SHOWN else "Alerts"
            results.print(f"\n{heading}:" if zone == "UTC" else f"\n{heading}, in the time of {zone}:")
        for alert in self._strongest:
            results.print(f"  {alert_line(alert, zone)}")
        if replayed.backtest:
            show_backtest(replayed.backtest, replayed.pipeline.config)
        wrote = [f"{what} to {where}" for what, where in written.items() if where]
        seconds = time.perf_counter() - self._started
        took = f"\nTook {seconds:.1f} s."
        notes.print(f"{took} Wrote {', '.join(wrote)}." if wrote else took, style="dim")


def totals(counters: Counters) -> str:
    grouped = f" Groups stand for {counted(counters.grouped, 'incident')} of single series." if counters.grouped else ""
    return (
        f"Scored {counted(counters.events['scored'], 'event')}: {counters.flagged:,} flagged, "
        f"{counted(counters.firing, 'alert')} in {counted(counters.incidents, 'incident')}.{grouped}"
    )
