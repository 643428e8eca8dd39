"""When an incident opens and ends, and which reasons matter."""

from typing import NamedTuple

from monitor.alerts.reasons import Reason
from monitor.config.schema import Config
from monitor.config.section import microseconds


class Policy(NamedTuple):
    threshold: float
    resolve_after: int
    """Calm events of the key, in a row."""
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
        policy = cls(alerts.threshold, alerts.resolve_after, expire_after, alerts.direction, alerts.min_deviation)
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
