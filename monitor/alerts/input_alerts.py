"""Alerts about a feed that has broken or changed, with an incident for each field."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from detectors.arrays import Ints
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import Calm, Policy
from monitor.alerts.reasons import Finding, Reason
from monitor.alerts.scored_rows import ScoredRows
from monitor.common.masking import mask
from monitor.config.schema import Config
from monitor.config.secrets import redact
from monitor.stream.slots import Keys
from monitor.stream.watermark import UNSET

_CRITICAL = 4.0  # above the threshold, since every score is in doubt meanwhile
_WARNING = 1.0
_WARNINGS = ("duplicates", "late", "ahead", "future", "went_back", "evictions", "list")  # most scores still hold
_MAX_CAUSE = 500  # characters


class InputChange(NamedTuple):
    """A row of a batch at which a check finds a field broken, or finds that it no longer is."""

    row: int
    field: str | None
    """None where it is about whole records, or about the source."""
    fault: Finding | None
    """None once it is over."""
    adapted: bool = False
    """It is over because the monitor has taken the change as the new normal."""
    check: str = "unit"


class Fault(TypedDict):
    check: str
    field: str | None
    reason: Reason
    is_announced: bool


class InputAlerts(Stateful):
    """Any check can report to it, so long as the rows of its changes do not depend on batching.

    A field's incident lasts until none of its checks finds a fault.
    """

    learned = ("subjects", "faults", "incidents")

    def __init__(self, config: Config, shard: int | None) -> None:
        self.has_times = bool(config.fields.time)
        self.ignored = config.alerts.ignore_input
        self.shard = {} if shard is None else {"partition": str(shard)}
        self.subjects: list[dict[str, str]] = []  # each slot's labels
        self.faults: list[Fault] = []
        self.incidents = Incidents(config.name, "input", Policy(config.alerts.threshold, Calm(events=1)))

    def of_batch(
        self, of_records: Sequence[InputChange], of_events: Sequence[InputChange], before: int, watermark: Ints
    ) -> list[RaisedAlert]:
        """A change of records comes just before the event of its row. `before` is the watermark before the batch."""
        timed = [(change, int(watermark[change.row - 1]) if change.row else before) for change in of_records]
        timed += [(change, int(watermark[change.row])) for change in of_events]
        timed.sort(key=lambda each: each[0].row)
        return [alert for change, now in timed for alert in self._update(change, now)]

    def report(self, check: str, name: str | None, cause: str | None, now: int) -> list[RaisedAlert]:
        """How something that the monitor reads is doing, between two batches: a `cause`, or None if it is well."""
        finding = None
        if cause:
            cause = mask(redact(cause))[:_MAX_CAUSE].rstrip(". ")
            finding = Finding(name or check, "cannot be read", "readable", cause)
        return self._update(InputChange(0, name, finding, check=check), now)

    def review(self, named: Collection[str | None], now: int) -> list[RaisedAlert]:
        """End the faults that a changed config ignores or does not name, and announce those that began in history."""
        alerts = []
        for fault in self.faults:
            check, field = fault["check"], fault["field"]
            if self._is_ignored(check, field) or (field and field not in named):
                alerts += self._update(InputChange(0, field, None, check=check), now)
            elif not fault["is_announced"]:
                fault["is_announced"] = True
                alerts += self._announce(fault, 0, now)
        return alerts

    def forget(self) -> None:
        """Nobody was told of the incidents. Nothing is left of them, since how many there were depends on batching."""
        self.incidents.forget()
        self.incidents.statuses["events"] = 0
        for fault in self.faults:
            fault["is_announced"] = False

    def _update(self, change: InputChange, now: int) -> list[RaisedAlert]:
        check, field = change.check, change.field
        others = [each for each in self.faults if (each["check"], each["field"]) != (check, field)]
        is_known = len(others) < len(self.faults)
        if change.fault:
            if is_known or self._is_ignored(check, field):
                return []
            fault = Fault(check=check, field=field, reason=change.fault.by("input"), is_announced=True)
            self.faults = [*others, fault]
            return self._announce(fault, change.row, now)
        self.faults = others
        labels = _labels(check, field)
        if not is_known or any(_labels(each["check"], each["field"]) == labels for each in others):
            return []
        return self._update_incident(labels, 0.0, [], change.row, now, change.adapted)

    def _is_ignored(self, check: str, field: str | None) -> bool:
        return check in self.ignored or field in self.ignored

    def _announce(self, fault: Fault, row: int, now: int) -> list[RaisedAlert]:
        score = self.incidents.policy.threshold + (_WARNING if fault["check"] in _WARNINGS else _CRITICAL)
        return self._update_incident(_labels(fault["check"], fault["field"]), score, [fault["reason"]], row, now)

    def _update_incident(
        self, labels: dict[str, str], score: float, reasons: list[Reason], row: int, now: int, adapted: bool = False
    ) -> list[RaisedAlert]:
        if labels not in self.subjects:
            self.subjects.append(labels)
        keys = Keys(np.array([self.subjects.index(labels)]), np.zeros(1, np.bool_))
        shown = labels | self.shard
        subject = Subject(shown, reasons, identity=(shown, [each["text"] for each in reasons]))
        times = np.array([now])
        time = times if self.has_times and now != UNSET else None
        rows = ScoredRows(np.array([score]), keys, times, time, lambda _: subject, at_new_level=np.array([adapted]))
        return [each._replace(row=row) for each in self.incidents.update(rows)]


def _labels(check: str, field: str | None) -> dict[str, str]:
    if not field:
        return {"input": check}
    return {"list": field} if check == "list" else {"field": field}
