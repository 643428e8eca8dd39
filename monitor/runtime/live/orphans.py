"""Ends the alerts that an earlier owner of a state sent, and that no checkpoint knows of.

After a crash the last events are scored again, but on several partitions in another order, so an alert may not come
a second time. A worker that was paused may also send some after it has lost the state.
"""

import contextlib
import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from detectors.state import State
from monitor.alerts.alert import Alert, resolved
from monitor.state.alert_journal import AlertJournal, Counts

_FIRST_LOOK_SECONDS = 1.0  # for a paused owner's alerts; the wait then doubles
_LONGEST_LOOK_SECONDS = 300.0
_PATIENCE_SECONDS = 30.0  # while behind, since a paused owner may have woken and read further than this one
_SETTLING_SECONDS = 5.0  # for the events that this owner has fetched and not yet scored, which no lag shows
_OWNERS_REMEMBERED = 100
_IDS_REMEMBERED = 50_000


class Orphans:
    def __init__(self, journal: AlertJournal, saved: State) -> None:
        self.journal = journal
        self._last_alerts: dict[str, Alert] = {alert["incident"]: alert for alert in saved.get("alerts", [])}
        earlier = [(owner, count) for owner, count in saved.get("counts", []) if owner < journal.owner]
        self._counts: Counts = dict(sorted(earlier)[-_OWNERS_REMEMBERED:])
        self._own_ids: dict[str, None] = {}
        self._patient_until = self._settled_at = 0.0
        self._reading: Future[tuple[list[Alert], Counts]] | None = None
        self._wait_seconds = _FIRST_LOOK_SECONDS
        self._look_at = time.monotonic() + self._wait_seconds
        self._adopt(*journal.read_earlier(self._counts).result())

    def note(self, alerts: Sequence[Alert]) -> None:
        """These are about to be sent. The pipeline that raised an incident again will also end it."""
        if not alerts:
            return
        self.journal.add(alerts)
        for alert in alerts:
            self._last_alerts.pop(alert["incident"], None)
            self._own_ids[alert["id"]] = None
        if len(self._own_ids) > 2 * _IDS_REMEMBERED:
            self._own_ids = dict.fromkeys(itertools.islice(self._own_ids, _IDS_REMEMBERED, None))

    def endings(self, firing: Callable[[], list[Alert]], is_behind: bool) -> list[Alert]:
        """Call often, once all that an earlier owner may have read has been scored."""
        self._look_again()
        if not self._last_alerts or time.monotonic() < (self._patient_until if is_behind else self._settled_at):
            return []
        for alert in firing():
            self._last_alerts.pop(alert["incident"], None)
        return [_ending(alert) for alert in self._last_alerts.values()]

    def state(self) -> State:
        counts = {**self._counts, self.journal.owner: self.journal.added}
        return {"alerts": list(self._last_alerts.values()), "counts": list(counts.items())}

    def checkpointed(self, state: State) -> None:
        self.journal.prune(dict(state["counts"]))

    def _look_again(self) -> None:
        if self._reading and self._reading.done():
            with contextlib.suppress(OSError):  # the checkpoints report a store that fails
                alerts, counts = self._reading.result()
                self._adopt(alerts, counts)
                if alerts:
                    self._settled_at = time.monotonic() + _SETTLING_SECONDS
            self._reading = None
        if not self._reading and time.monotonic() >= self._look_at:
            self._reading = self.journal.read_earlier(self._counts)
            self._wait_seconds = min(2 * self._wait_seconds, _LONGEST_LOOK_SECONDS)
            self._look_at = time.monotonic() + self._wait_seconds

    def _adopt(self, alerts: list[Alert], counts: Counts) -> None:
        self._counts = counts
        if alerts:
            self._patient_until = time.monotonic() + _PATIENCE_SECONDS
        for alert in alerts:
            if alert["id"] in self._own_ids:
                self._last_alerts.pop(alert["incident"], None)
            else:
                self._last_alerts[alert["incident"]] = alert


def _ending(last: Alert) -> Alert:
    if last["status"] == "resolved":  # it may not have reached every sink
        return last
    return resolved(last, "retired", "not raised again after a restart", last["time"])
