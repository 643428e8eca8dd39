"""When an incident opens and ends, and which reasons matter."""

from typing import NamedTuple

from monitor.alerts.reasons import Reason
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.config.section import microseconds

NEVER = 2**62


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
    filtered_fields: tuple[str, ...] = ()
    """Those that `direction` and `min_deviation` are about; none if neither is set."""

    @classmethod
    def for_events(cls, config: Config) -> "Policy":
        alerts = config.alerts
        expire_after = microseconds(alerts.expire_after) if alerts.expire_after else 0
        calm = OF_A_SERIES if alerts.resolve_after == "auto" else Calm(alerts.resolve_after)
        policy = cls(alerts.threshold, calm, expire_after, alerts.direction, alerts.min_deviation)
        if alerts.direction == "both" and not alerts.min_deviation:
            return policy
        return policy._replace(filtered_fields=config.fields.values)

    def matters(self, reason: Reason) -> bool:
        observed, expected = reason["observed"], reason["expected"]
        if reason["detector"] == "rule" or reason["field"] not in self.filtered_fields:
            return True
        if isinstance(observed, str) or isinstance(expected, str):
            return True
        excess = observed - expected
        return {"up": excess, "down": -excess, "both": abs(excess)}[self.direction] >= self.min_deviation
