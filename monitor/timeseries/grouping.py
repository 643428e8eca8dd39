"""One cause, one page: holds a series' alert until the others have had their turn, and groups what opened together."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from detectors.arrays import Bools, Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert, RaisedAlert, stable_id
from monitor.alerts.causes import find_causes, find_suspects
from monitor.alerts.dispatch import MAX_WAIT, Dispatch, Held
from monitor.alerts.group import Group
from monitor.common.wording import SECOND, time_of
from monitor.config.schema import Config
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.overrides import Overrides
from monitor.timeseries.rounds import Rounds, Turns

_MAX_ROUNDS = {"warning": 4, "critical": 2}  # that an alert waits while a cause may be about to show
_TOGETHER = 5  # steps, and at least so many times `_MIN_STEP`, within which incidents count as having opened together
_MIN_STEP = 10 * SECOND
_ON_THE_VERGE = 2.0  # a score that one normal point in a hundred has
_WAVE = 0.25  # of a group's size; so many more after a lull are news
_MIN_WAVE = 3
_MIN_STOPPED = 3  # series, for the fall of their total to be a group
_TIMES_CHANCE = 20  # as many joining as open on their own; fewer are no sign that a group still grows


class Grouping(Stateful):
    """Every decision is taken at the end of a round, and so falls at the same event however they are batched."""

    learned = ("rounds", "dispatch", "recent", "events", "counted_from", "alone")

    def __init__(self, config: Config, labels: LabelTable, overrides: Overrides, watch: str) -> None:
        """`watch` is the one whose slots are those of the keys."""
        self.labels = labels
        self.overrides = overrides
        self.watch = watch
        self.rate = config.alerts.rate
        self.threshold = config.alerts.threshold
        self.rounds = Rounds()
        self.dispatch = Dispatch()
        self.events = 0  # that have been taken
        self._first = 0  # the number of the last batch's first
        self.forget()

    def forget(self) -> None:
        self.rounds.stop()
        self.dispatch.forget()
        self.recent: list[list[int]] = []  # the slot, time and step of each incident that lately paged alone
        self.counted_from, self.alone = self.events, 0  # how many have paged alone since that event

    def rewind(self, now: int) -> None:
        self.rounds.rewind(now)
        for held in self.dispatch.held.values():
            held.since = min(held.since, now)
        for group in self.dispatch.groups.values():
            group.grew_at = min(group.grew_at, now)

    def update(self, raised: Sequence[RaisedAlert], turns: Turns) -> list[RaisedAlert]:
        """What goes out with this batch, in order, given what it has raised, in order."""
        self._first = self.events
        out: list[RaisedAlert] = []
        for row, alerts in itertools.groupby(raised, lambda each: each.row):
            out += self._take(turns, until=row + 1)
            for each in alerts:
                out += self._at(row, self._admit(each._replace(row=self._first + row), int(turns.times[row])))
        out += self._take(turns, until=len(turns.slots))
        while self.rounds.is_complete:
            out += self._at(len(turns.slots) - 1, self._end_round())
        return out

    def idle(self, seconds: float) -> list[RaisedAlert]:
        """No event has come for so long, by the wall clock; or none ever will, if that is infinite."""
        out: list[RaisedAlert] = []
        while self.dispatch.held and self.rounds.time_left() <= seconds * SECOND:
            out += self._end_round()
        return self._between_batches(out)

    def ended(self, resolved: Sequence[RaisedAlert]) -> list[RaisedAlert]:
        """What goes out when these incidents end between two batches."""
        out: list[RaisedAlert] = []
        for each in resolved:
            if held := self.dispatch.held.get(each.alert["incident"]):
                group = self.dispatch.group_of(held.incident)
                out += self._join(group, [held]) if group else self.dispatch.release_alone(held)
            out += self.dispatch.pass_on(each._replace(row=self.events))
        if not self.dispatch.held:
            self.rounds.stop()
        return self._between_batches(out)

    @property
    def _row(self) -> int:
        """The first of the last batch that has not been taken."""
        return self.events - self._first

    def _take(self, turns: Turns, until: int) -> list[RaisedAlert]:
        out: list[RaisedAlert] = []
        while True:
            self.events = self._first + self.rounds.take(turns, self._row, until)
            if self._row == until:
                return out
            goes_out_at = max(self._row - 1, 0) if self.rounds.is_complete else self._row
            out += self._at(goes_out_at, self._end_round())

    def _at(self, row: int, alerts: Sequence[RaisedAlert]) -> list[RaisedAlert]:
        return [each._replace(row=row, held_rows=self._first + row - each.row) for each in alerts]

    def _between_batches(self, alerts: Sequence[RaisedAlert]) -> list[RaisedAlert]:
        return [each._replace(row=0, held_rows=self.events - each.row) for each in alerts]

    def _admit(self, raised: RaisedAlert, time: int) -> list[RaisedAlert]:
        alert = raised.alert
        if alert["ended_by"] or alert["incident"] in self.dispatch.held or not self._may_be_grouped(alert):
            return self.dispatch.pass_on(raised)
        slot, is_total = self._series_of(raised)
        if slot is None:
            return self.dispatch.pass_on(raised)
        held = Held([raised], slot, step=self.rounds.step_of(slot), since=time, is_total=is_total)
        self.dispatch.hold(held)
        if held.deadline < self.rounds.deadline:
            self.rounds.begin(held.since, held.deadline, slot)
        return []

    def _may_be_grouped(self, alert: Alert) -> bool:
        is_off = self.overrides.of(alert["labels"]).alerts.group == "off"
        return alert["kind"] != "input" and (not is_off or bool(self.dispatch.group_of(alert["incident"])))

    def _series_of(self, raised: RaisedAlert) -> tuple[int | None, bool]:
        """A series that it is about, if any; and whether it is about a total of several."""
        if raised.watch in (None, self.watch):
            return raised.slot, False
        self.labels.move_to(self._row)
        slot = self.labels.slot_of(raised.alert["labels"])
        if slot is not None or raised.alert["kind"] != "bucket":
            return slot, False
        return next(iter(self.labels.slots_with(raised.alert["labels"]).tolist()), None), True

    def _end_round(self) -> list[RaisedAlert]:
        rounds, held = self.rounds, self.dispatch.held
        due = [each for each in held.values() if each.since <= rounds.start or each.deadline <= rounds.deadline]
        totals = [each for each in due if each.is_total]
        due = [each for each in due if not each.is_total]
        out = []
        if self._had_better_wait(due):
            _wait_another_round(due)
        elif due:
            out = self._join_open_groups()
            out += self._group_by_cause([each for each in due if each.incident in held])
            out += self._release_unless_suspected([each for each in due if each.incident in held])
        for total in totals:
            out += self._place_total(total)
        if held:
            first = min(held.values(), key=lambda each: each.deadline)
            rounds.begin(first.since, first.deadline, first.slot)
        else:
            rounds.stop()
        return out

    def _had_better_wait(self, due: Sequence[Held]) -> bool:
        """A fault that builds up slowly shows in a few warnings, and in many more series that are on the verge."""
        if any(each.last["severity"] == "critical" or not _may_wait(each) for each in due):
            return False
        score = self.rounds.series["score"][self.rounds.reporting()]
        on_the_verge = np.count_nonzero((score > _ON_THE_VERGE) & (score <= self.threshold))
        usual = len(score) * 10**-_ON_THE_VERGE
        return bool(due and on_the_verge > max(len(due), usual + 3 * math.sqrt(usual) + 2))

    def _join_open_groups(self) -> list[RaisedAlert]:
        joining: defaultdict[str, list[Held]] = defaultdict(list)
        for held in self._held_series():
            fitting = (group for group in self.dispatch.groups.values() if self._belongs(held, group))
            if group := self.dispatch.group_of(held.incident) or next(fitting, None):
                joining[group.id].append(held)
        return [each for name, held in joining.items() for each in self._join(self.dispatch.groups[name], held)]

    def _belongs(self, held: Held, group: Group) -> bool:
        """Later on, only more of the same joins, and only while most series with those labels are still failing."""
        if self._is_growing(group, held, steps=2 * _TOGETHER):
            return group.covers(held.first["labels"]) or group.has_series(held.slot)
        is_widespread = 2 * len(group.open) >= group.among
        return is_widespread and group.covers(held.first["labels"]) and held.first["kind"] in group.kinds

    def _is_growing(self, group: Group, held: Held, steps: int = _TOGETHER) -> bool:
        return _are_near(held.since, group.grew_at, held.step, steps)

    def _group_by_cause(self, due: Sequence[Held]) -> list[RaisedAlert]:
        """What failed in the last steps counts as evidence, though it has already gone out."""
        self.recent = [[slot, at, step] for slot, at, step in self.recent if _are_near(self.rounds.start, at, step)]
        if not due:
            return []
        growing = [group for group in self.dispatch.groups.values() if self._is_growing(group, due[0])]
        held = self._held_series()
        slots = self._ungrouped_slots() | {slot for group in growing for slot in group.slots}
        if len(slots) < 2:
            return []

        fleet, failing = self._fleet_with(slots)
        chance = self._chance() * (_TOGETHER if self.recent else 1)
        due_slots = {each.slot for each in due}
        out = []
        for cause in find_causes(self.labels.codes(fleet), failing, chance):
            members = set(fleet[cause.members].tolist())
            if members & due_slots:
                joining = [each for each in held if each.slot in members]
                named = self.labels.of(int(fleet[cause.members[0]]))
                labels = {name: named[name] for name in cause.labels}
                group = self._continued_group(labels, members, growing) or self._new_group(joining)
                group.labels = labels
                group.among = cause.among
                group.add_series(members)
                out += self._join(group, joining)
        return out

    def _place_total(self, total: Held) -> list[RaisedAlert]:
        """A zone's bucket tells nothing new while a group is about that zone's series."""
        self.labels.move_to(self._row)
        slots = self.labels.slots_with(total.first["labels"])
        since = time_of(total.first["time"]) - 2 * _TOGETHER * max(total.step, _MIN_STEP)
        groups = (each for each in self.dispatch.groups.values() if each.grew_at >= since)
        about_them = (each for each in groups if np.isin(slots, each.slots).any())
        group = self.dispatch.group_of(total.incident) or next(about_them, None)
        group = group or self._group_of_stopped(total, slots, since)
        if group:
            return self.dispatch.release_into(group, [total], is_news=False)
        if _may_wait(total) and np.isin([each.slot for each in self._held_series()], slots).any():
            _wait_another_round([total])
            return []
        return self.dispatch.release_alone(total)

    def _group_of_stopped(self, total: Held, slots: Ints, since: int) -> Group | None:
        """A count falls some steps before its series are called silent. Those then join this group."""
        alive = slots[self.rounds.series["time"][slots] >= since]
        stopped = alive[~self.rounds.reporting()[alive]]
        if not total.first["labels"] or len(stopped) < max(_MIN_STOPPED, len(alive) / 2):
            return None
        group = self._new_group([total])
        group.labels = total.first["labels"]
        group.among = len(alive)
        group.add_series(stopped.tolist())
        return group

    def _held_series(self) -> list[Held]:
        return [each for each in self.dispatch.held.values() if not each.is_total]

    def _ungrouped_slots(self) -> set[int]:
        return {each.slot for each in self._held_series()} | {slot for slot, _, _ in self.recent}

    def _fleet_with(self, failing_slots: Collection[int]) -> tuple[Ints, Bools]:
        """The slots of the series that count in this round, and which of them fail. It brings `labels` up to date."""
        failing = np.zeros(len(self.rounds.series), np.bool_)
        failing[list(failing_slots)] = True
        fleet = np.flatnonzero(failing | self.rounds.reporting())
        self.labels.move_to(self._row)
        return fleet, failing[fleet]

    def _continued_group(self, labels: dict[str, str], members: set[int], growing: Sequence[Group]) -> Group | None:
        """An open group that this cause continues: it has spread, or it has shown its name."""
        for group in self.dispatch.groups.values():
            has_spread = group in growing and 2 * len(members.intersection(group.slots)) > len(group.slots)
            if has_spread or (labels and labels == group.labels and group.is_mostly_open):
                return group
        return None

    def _new_group(self, joining: Sequence[Held]) -> Group:
        identity = stable_id("group", min(each.first["id"] for each in joining))
        return Group(identity, labels={}, among=0, grew_at=self.rounds.start)

    def _join(self, group: Group, joining: Sequence[Held]) -> list[RaisedAlert]:
        """An incident that merely turns critical adds nothing to a wave."""
        wave = sum(not each.was_a_warning for each in joining)
        is_after_a_lull = not self._is_growing(group, joining[0], steps=2 * _TOGETHER)
        is_news = is_after_a_lull and wave >= max(_MIN_WAVE, _WAVE * len(group.slots))
        if wave >= _TIMES_CHANCE * self._chance() * group.among and (is_news or not is_after_a_lull):
            group.grew_at = self.rounds.start
        group.add_series(each.slot for each in joining)
        return self.dispatch.release_into(group, joining, is_news)

    def _release_unless_suspected(self, due: Sequence[Held]) -> list[RaisedAlert]:
        """The first few series of an outage that starts over several steps share labels, but prove no cause yet."""
        waiting = list(filter(_may_wait, due))
        slots = self._ungrouped_slots()
        suspects: set[int] = set()
        if waiting and len(slots) >= 2:
            fleet, failing = self._fleet_with(slots)
            suspects = set(fleet[find_suspects(self.labels.codes(fleet), failing)].tolist())
        lone = [each for each in due if each.slot not in suspects or not _may_wait(each)]
        _wait_another_round([each for each in waiting if each.slot in suspects])
        return self._release_alone(lone)

    def _release_alone(self, lone: Sequence[Held]) -> list[RaisedAlert]:
        self.alone += len(lone)
        self.recent += [[each.slot, each.since, each.step] for each in lone]
        return [raised for each in lone for raised in self.dispatch.release_alone(each)]

    def _chance(self) -> float:
        """The share of points that open an incident on their own."""
        return max(self.rate, self.alone / (self.events - self.counted_from + 1 / self.rate))


def _may_wait(held: Held) -> bool:
    return held.rounds < _MAX_ROUNDS[held.last["severity"]] and held.step < MAX_WAIT


def _wait_another_round(waiting: Sequence[Held]) -> None:
    for held in waiting:
        held.since = held.deadline
        held.rounds += 1


def _are_near(time: int, other: int, step: int, steps: int = _TOGETHER) -> bool:
    return abs(time - other) <= steps * max(step, _MIN_STEP)
