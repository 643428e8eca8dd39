"""Incidents with one cause, and the one alert that stands for them."""

import bisect
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from monitor.alerts.alert import ENDED_HOW, Alert, Ending, Member, group_title, resolved, stable_id
from monitor.alerts.reasons import Reason

_WORST = 5  # members that its alert shows
_GROWTH_THAT_IS_NEWS = 10  # times the size in its last alert
_HOW: dict[Ending, str] = ENDED_HOW | {"retired": "the series have gone away"}


@dataclass(eq=False)
class Group:
    """All its fields are JSON values, for the checkpoint."""

    id: str
    labels: dict[str, str]
    """Those that set its series apart; none if it can only be said that many failed at once."""
    among: int
    """How many series have those labels."""
    grew_at: int = 0
    """The event time at which more series last joined than chance explains."""
    slots: list[int] = field(default_factory=list)
    """Of all the series that it has been about."""
    open: dict[str, str] = field(default_factory=dict)
    """The severity of each member that is still open, by its incident."""
    kinds: list[str] = field(default_factory=list)
    severity: str = "warning"
    worst: list[Alert] = field(default_factory=list)
    endings: dict[Ending, int] = field(default_factory=dict)
    last_alert: Alert | None = None
    alert_count: int = 0

    @property
    def is_mostly_open(self) -> bool:
        return 2 * len(self.open) >= len(self.slots)

    def covers(self, labels: dict[str, str]) -> bool:
        return bool(self.labels) and self.labels.items() <= labels.items()

    def has_series(self, slot: int) -> bool:
        place = bisect.bisect(self.slots, slot)
        return place > 0 and self.slots[place - 1] == slot

    def add_series(self, slots: Iterable[int]) -> None:
        self.slots = sorted({*self.slots, *slots})

    def note(self, alert: Alert) -> None:
        """Take a member's next alert."""
        if ended_by := alert["ended_by"]:
            del self.open[alert["incident"]]
            self.endings[ended_by] = self.endings.get(ended_by, 0) + 1
            return
        self.open[alert["incident"]] = alert["severity"]
        if alert["severity"] == "critical":
            self.severity = "critical"
        if alert["kind"] not in self.kinds:
            self.kinds.append(alert["kind"])
        others = [each for each in self.worst if each["incident"] != alert["incident"]]
        self.worst = sorted([*others, alert], key=lambda each: -each["score"])[:_WORST]

    def has_news(self) -> bool:
        last = self.last_alert
        if not last or (last["severity"], last["labels"]) != (self.severity, self.labels):
            return True
        return len(self.slots) >= _GROWTH_THAT_IS_NEWS * last["size"]

    def fire(self, time: str | None) -> Alert:
        identity = stable_id(self.id, self.alert_count) if self.last_alert else self.id
        self.last_alert = self._alert(identity, self.labels, time)
        self.alert_count += 1
        return self.last_alert.copy()

    def resolve(self, time: str | None) -> Alert:
        """It ends as most of its members did, and tells how large it became."""
        assert self.last_alert
        ((ended_by, _),) = Counter(self.endings).most_common(1)
        alert = self._alert(self.last_alert["id"], self.last_alert["labels"], time)
        return resolved(alert, ended_by, _HOW[ended_by], time)

    @property
    def title(self) -> str:
        return group_title(self.labels)

    def _alert(self, identity: str, labels: dict[str, str], time: str | None) -> Alert:
        size = len(self.slots)
        worst = self.worst[0]
        state = "silent" if self.kinds == ["silence"] else "anomalous"
        count = f"{size:,} of {max(size, self.among):,} series are {state}"
        return Alert(
            id=identity,
            incident=self.id,
            group=None,
            status="firing",
            ended_by=None,
            monitor=worst["monitor"],
            kind="group",
            time=time,
            key=None,
            labels=dict(labels),
            event_id=None,
            score=worst["score"],
            severity=self.severity,
            summary=f"{self.title}: {count}. The worst is {worst['summary']}",
            reasons=[_reason(each) for each in self.worst if each["reasons"]],
            size=size,
            worst=[_member(each) for each in self.worst],
        )


def _reason(alert: Alert) -> Reason:
    """A member's first, in words that name the series."""
    reason = alert["reasons"][0].copy()
    reason["text"] = alert["summary"].removesuffix(".")
    return reason


def _member(alert: Alert) -> Member:
    return Member(incident=alert["incident"], labels=alert["labels"], score=alert["score"], summary=alert["summary"])
