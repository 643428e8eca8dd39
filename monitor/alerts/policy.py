"""When an incident opens and ends, and which reasons matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints
from monitor.alerts.reasons import Reason
from monitor.common.wording import SECOND
from monitor.config.schema import Alerts
from monitor.config.section import microseconds

NEVER = 2**62

_CRITICAL_MARGINS = {
    None: 3.0,  # a thousand times rarer than the threshold
    "critical": 0.0,
    "warning": np.inf,
}


class Calm(NamedTuple):
    """How long a key must be calm for its incident to end. Durations are in microseconds of event time."""

    events: int
    """In a row."""
    min_duration: int = 0
    max_duration: int = NEVER
    """After so long, two events will do."""


OF_A_SERIES = Calm(events=20, min_duration=600 * SECOND, max_duration=3 * 3600 * SECOND)
"""Twenty points are too brief at a step of seconds, and weeks at a step of days."""


class Policy(NamedTuple):
    threshold: float
    resolve_after: Calm
    expire_after: int = 0
    """Microseconds of the watermark without a flag; 0 for never."""
    direction: str = "both"
    min_deviation: float = 0.0
    min_change: float = 0.0
    filtered_fields: tuple[str, ...] = ()
    """Those that `direction`, `min_deviation` and `min_change` are about; none if all three let everything pass."""
    min_duration: int = 0
    """Of a fault, before it alerts."""
    severity: str | None = None
    """Of every alert, if the score is not to decide."""

    @classmethod
    def for_events(cls, alerts: Alerts, values: tuple[str, ...]) -> "Policy":
        filters = alerts.direction != "both" or alerts.min_deviation or alerts.min_change
        return cls(
            threshold=alerts.threshold,
            resolve_after=OF_A_SERIES if alerts.resolve_after == "auto" else Calm(alerts.resolve_after),
            expire_after=microseconds(alerts.expire_after) if alerts.expire_after else 0,
            direction=alerts.direction,
            min_deviation=alerts.min_deviation,
            min_change=alerts.min_change,
            min_duration=microseconds(alerts.min_duration),
            filtered_fields=values if filters else (),
        )

    @property
    def critical_above(self) -> float:
        return self.threshold + _CRITICAL_MARGINS[self.severity]

    def matters(self, reason: Reason) -> bool:
        observed, expected = reason["observed"], reason["expected"]
        if reason["detector"] == "rule" or reason["field"] not in self.filtered_fields:
            return True
        if isinstance(observed, str) or isinstance(expected, str):
            return True
        excess = observed - expected
        change = {"up": excess, "down": -excess, "both": abs(excess)}[self.direction]
        return change >= max(self.min_deviation, self.min_change * abs(expected))


class Policies(NamedTuple):
    """The policy of each of some rows. They share one `expire_after`."""

    options: Sequence[Policy]
    choices: Ints
    """For each row, a place in `options`."""

    @classmethod
    def alike(cls, policy: Policy, rows: int) -> "Policies":
        return cls((policy,), np.zeros(rows, np.int64))

    def at(self, row: int) -> Policy:
        return self.options[int(self.choices[row])]

    @property
    def thresholds(self) -> Floats:
        return np.array([each.threshold for each in self.options])[self.choices]
