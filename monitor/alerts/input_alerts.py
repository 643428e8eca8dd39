"""Alerts about a feed that has broken or changed, with an incident for each field."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Ints
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents, ScoredRows
from monitor.alerts.policy import Calm, Policy
from monitor.alerts.reasons import Finding
from monitor.stream.slots import Keys

_ABOVE_THRESHOLD = 4.0  # critical, since every score is in doubt meanwhile


class InputChange(NamedTuple):
    """A row of a batch at which a check finds a field broken, or finds that it no longer is."""

    row: int
    field: str
    fault: Finding | None
    """None once it is over."""
    adapted: bool = False
    """It is over because the monitor has taken the change as the new normal."""
    check: str = "unit"


class InputAlerts(Stateful):
    """Any check can report to it, so long as the rows of its changes do not depend on batching."""

    learned = ("fields", "incidents")

    def __init__(self, monitor: str, threshold: float) -> None:
        self.fields: list[str] = []  # by slot
        self.incidents = Incidents(monitor, "input", Policy(threshold, Calm(events=1)))

    def update(self, changes: Iterable[InputChange], watermark: Ints, time: Ints | None) -> list[RaisedAlert]:
        alerts = []
        for change in sorted(changes, key=lambda each: each.row):
            row = slice(change.row, change.row + 1)
            rows = self._as_rows(change, watermark[row], None if time is None else time[row])
            alerts += [each._replace(row=change.row) for each in self.incidents.update(rows)]
        return alerts

    def _as_rows(self, change: InputChange, watermark: Ints, time: Ints | None) -> ScoredRows:
        if change.field not in self.fields:
            self.fields.append(change.field)
        keys = Keys(np.array([self.fields.index(change.field)]), np.zeros(1, np.bool_))
        score = self.incidents.policy.threshold + _ABOVE_THRESHOLD if change.fault else 0.0
        reasons = [change.fault.by("input")] if change.fault else []
        subject = Subject({"field": change.field}, reasons, identity=(change.field, [each["text"] for each in reasons]))
        at_new_level = np.array([change.adapted])
        return ScoredRows(np.array([score]), keys, watermark, time, lambda _: subject, at_new_level=at_new_level)
