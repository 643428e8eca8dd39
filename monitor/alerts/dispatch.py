"""Keeps track of which incidents are held back, which are in a group, and so of what has paged."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from detectors.state import State, Stateful
from monitor.alerts.alert import Alert, RaisedAlert
from monitor.alerts.group import Group
from monitor.common.wording import SECOND, time_of
from monitor.stream.slots import NO_SLOT

MAX_WAIT = 300 * SECOND  # for a round, however far apart a series' points are


@dataclass
class Held:
    """An incident that waits to see whether others open with it."""

    alerts: list[RaisedAlert]
    """Each `row` is a number in the whole stream."""
    slot: int
    step: int
    """Of its series."""
    since: int
    """The start of the round that it waits for."""
    rounds: int = 1
    is_total: bool = False
    """It is about a time bucket of several series, and `slot` is only one of those."""

    @property
    def incident(self) -> str:
        return self.first["incident"]

    @property
    def first(self) -> Alert:
        return self.alerts[0].alert

    @property
    def last(self) -> Alert:
        return self.alerts[-1].alert

    @property
    def was_a_warning(self) -> bool:
        """Whether it was open already, and waits only because it has turned critical."""
        earlier = self.alerts[0].replaces
        return earlier is not None and earlier["severity"] == "warning"

    @property
    def deadline(self) -> int:
        return self.since + min(self.step, MAX_WAIT)


class Dispatch(Stateful):
    """Each `row` that it takes and gives is a number in the whole stream."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.held: dict[str, Held] = {}  # by incident, as are the others
        self.groups: dict[str, Group] = {}
        self.paged_before: dict[str, Alert] = {}
        """Those that paged alone, and were then held or grouped as they escalated. Their end must page too."""
        self._group_of: dict[str, Group] = {}  # of each open member

    def state(self) -> State:
        """As text, since a deep copy of many members is slow."""
        return {
            "held": json.dumps([vars(each) for each in self.held.values()]),
            "groups": json.dumps([vars(each) for each in self.groups.values()]),
            "paged_before": json.dumps(self.paged_before),
        }

    def restore(self, state: State) -> None:
        self.held = {held.incident: held for held in map(_held_from, json.loads(state["held"]))}
        self.groups = {each["id"]: Group(**each) for each in json.loads(state["groups"])}
        self.paged_before = json.loads(state["paged_before"])
        self._group_of = {incident: group for group in self.groups.values() for incident in group.open}

    def keep_only(self, still_open: Collection[str]) -> None:
        """Forget the incidents that were dropped without an alert, and any group that is left with none."""
        for incident, held in list(self.held.items()):
            if incident not in still_open and held.last["status"] == "firing":
                del self.held[incident]
        for incident in {*self._group_of, *self.paged_before}.difference(still_open, self.held):
            self.paged_before.pop(incident, None)
            if group := self._group_of.pop(incident, None):
                del group.open[incident]
        self.groups = {name: group for name, group in self.groups.items() if group.open}

    def group_of(self, incident: str) -> Group | None:
        return self._group_of.get(incident)

    def hold(self, held: Held) -> None:
        incident, earlier = held.incident, held.alerts[0].replaces
        if earlier and incident not in self._group_of:
            self.paged_before[incident] = earlier
        self.held[incident] = held

    def pass_on(self, raised: RaisedAlert) -> list[RaisedAlert]:
        """An alert that starts no wait of its own."""
        incident = raised.alert["incident"]
        if incident in self.held:
            self.held[incident].alerts.append(raised)
            return []
        if group := self._group_of.get(incident):
            return [self._as_member(raised, group), *self._end_if_over(group, raised)]
        return [raised]

    def release_alone(self, held: Held) -> list[RaisedAlert]:
        del self.held[held.incident]
        self.paged_before.pop(held.incident, None)
        return held.alerts

    def release_into(self, group: Group, joining: Sequence[Held], is_news: bool) -> list[RaisedAlert]:
        """The group's alert comes before its members', if it has news."""
        self.groups[group.id] = group
        members = []
        for held in joining:
            del self.held[held.incident]
            members += [self._as_member(raised, group) for raised in held.alerts]
        last = max(members, key=lambda each: each.row)
        time = max((held.first["time"] for held in joining), key=time_of)
        own = [RaisedAlert(group.fire(time), last.row, NO_SLOT, group.title)] if is_news or group.has_news() else []
        return own + members + self._end_if_over(group, last)

    def firing(self, of_incidents: Iterable[Alert], with_members: bool) -> list[Alert]:
        """What has paged and not been resolved, given the last alert of every open incident."""
        firing = [group.last_alert.copy() for group in self.groups.values() if group.last_alert]
        firing += self.paged_before.values()
        for alert in of_incidents:
            group = self._group_of.get(alert["incident"])
            if not group and alert["incident"] not in self.held:
                firing.append(alert)
            elif group and with_members and alert["incident"] not in self.paged_before:
                alert["group"] = group.id
                firing.append(alert)
        return firing

    def severities(self, of_incidents: Counter[str]) -> Counter[str]:
        """Of those, without making them."""
        paged = of_incidents.copy()
        paged.update(alert["severity"] for alert in self.paged_before.values())
        for group in self.groups.values():
            paged[group.severity] += 1
            paged.subtract(Counter(group.open.values()))
        for incident, held in self.held.items():
            if group_of_held := self._group_of.get(incident):
                paged[group_of_held.open[incident]] += 1
            if held.last["status"] == "firing":
                paged[held.last["severity"]] -= 1
        return +paged

    def _as_member(self, raised: RaisedAlert, group: Group) -> RaisedAlert:
        alert = raised.alert.copy()
        incident = alert["incident"]
        alert["group"] = group.id
        group.note(alert)
        if alert["status"] == "firing":
            self._group_of[incident] = group
            return raised._replace(alert=alert)
        del self._group_of[incident]
        if paged := self.paged_before.pop(incident, None):
            alert["group"] = None
            alert["severity"] = paged["severity"]
        return raised._replace(alert=alert)

    def _end_if_over(self, group: Group, last: RaisedAlert) -> list[RaisedAlert]:
        if group.open:
            return []
        del self.groups[group.id]
        return [RaisedAlert(group.resolve(last.alert["time"]), last.row, NO_SLOT)]


def _held_from(stored: dict[str, Any]) -> Held:
    alerts = [RaisedAlert(*each) for each in stored.pop("alerts")]
    return Held(alerts, **stored)
