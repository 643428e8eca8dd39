"""How the monitor did against the planted fraud."""

from dataclasses import dataclass

import pandas as pd

from monitor.alerts.alert import Alert
from monitor.demo.cards import FRAUD_KINDS
from monitor.pipeline.result import BatchResult


@dataclass(frozen=True)
class Scorecard:
    planted: dict[str, int]
    caught: dict[str, int]
    """Attacks with an alert on at least one of their events."""
    examples: dict[str, Alert]
    false_alerts: int
    genuine_events: int


class FiringAlerts(list[Alert]):
    def begin(self, by_time: bool) -> None:
        self.clear()

    def record(self, result: BatchResult) -> None:
        self.extend(alert for alert in result.alerts if alert["status"] == "firing")


def scorecard(stream: pd.DataFrame, firing: list[Alert]) -> Scorecard:
    by_event = {int(alert["event_id"]): alert for alert in firing if alert["event_id"]}
    fraud = stream[stream["fraud"] != ""]
    alerted = fraud[fraud["id"].isin(by_event)]
    of_kind = {kind: alerted[alerted["fraud"] == kind] for kind in FRAUD_KINDS}
    return Scorecard(
        planted={kind: fraud.loc[fraud["fraud"] == kind, "attack"].nunique() for kind in FRAUD_KINDS},
        caught={kind: events["attack"].nunique() for kind, events in of_kind.items()},
        examples={kind: by_event[events["id"].iloc[-1]] for kind, events in of_kind.items() if len(events)},
        false_alerts=len(firing) - len(alerted),
        genuine_events=len(stream) - len(fraud),
    )
