"""One cause, one page: holds a series' alert until the others have had their turn, and groups what opened together."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, stable_id
from monitor.alerts.causes import find_causes
from monitor.alerts.dispatch import MAX_WAIT, Dispatch, Held
from monitor.alerts.group import Group
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.overrides import Overrides
from monitor.timeseries.rounds import Rounds, Turns

_MAX_ROUNDS = 4  # that warnings wait while more series are on the verge
_TOGETHER = 5  # steps, and at least so many times `_MIN_STEP`, within which incidents count as having opened together
_MIN_STEP = 10 * SECOND
_ON_THE_VERGE = 2.0  # a score that one normal point in a hundred has
_WAVE = 0.25  # of a group's size; so many more after a lull are news
_MIN_WAVE = 3
_TIMES_CHANCE = 20  # as many joining as open on their own; fewer are no sign that a group still grows


class Grouping(Stateful):
    """Every decision is taken at the end of a round, and so falls at the same event however they are batched."""

    learned = ("rounds", "dispatch", "recent", "events", "counted_from", "alone")

    def __init__(self, config: Config, labels: LabelTable, overrides: Overrides, watch: str) -> None:
        """`watch` is the one whose slots are those of the keys."""
        self.labels, self.overrides, self.watch = labels, overrides, watch
        self.rate, self.threshold = config.alerts.rate, config.alerts.threshold
        self.rounds, self.dispatch = Rounds(), Dispatch()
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
        slot = None if alert["ended_by"] or alert["incident"] in self.dispatch.held else self._slot_to_group(raised)
        if slot is None:
            return self.dispatch.pass_on(raised)
        held = Held([raised], slot, step=self.rounds.step_of(slot), since=time)
        self.dispatch.hold(held)
        if held.deadline < self.rounds.deadline:
            self.rounds.begin(held.since, held.deadline, slot)
        return []

    def _slot_to_group(self, raised: RaisedAlert) -> int | None:
        """None if it is about no series, or about one that is not to be grouped."""
        alert = raised.alert
        is_off = self.overrides.of(alert["labels"]).alerts.group == "off"
        if alert["kind"] == "input" or (is_off and not self.dispatch.group_of(alert["incident"])):
            return None
        if raised.watch in (None, self.watch):
            return raised.slot
        self.labels.move_to(self._row)
        return self.labels.slot_of(alert["labels"])

    def _end_round(self) -> list[RaisedAlert]:
        rounds, held = self.rounds, self.dispatch.held
        due = [each for each in held.values() if each.since <= rounds.start or each.deadline <= rounds.deadline]
        out = []
        if self._had_better_wait(due):
            for each in due:
                each.since, each.rounds = each.deadline, each.rounds + 1
        elif due:
            out = self._join_open_groups()
            out += self._group_by_cause([each for each in due if each.incident in held])
            out += self._release_alone([each for each in due if each.incident in held])
        if held:
            first = min(held.values(), key=lambda each: each.deadline)
            rounds.begin(first.since, first.deadline, first.slot)
        else:
            rounds.stop()
        return out

    def _had_better_wait(self, due: Sequence[Held]) -> bool:
        """A fault that builds up slowly shows in a few warnings, and in many more series that are on the verge."""
        for each in due:
            if each.last["severity"] == "critical" or each.rounds == _MAX_ROUNDS or each.step >= MAX_WAIT:
                return False
        score = self.rounds.series["score"][self.rounds.reporting()]
        on_the_verge = np.count_nonzero((score > _ON_THE_VERGE) & (score <= self.threshold))
        usual = len(score) * 10**-_ON_THE_VERGE
        return bool(due and on_the_verge > max(len(due), usual + 3 * math.sqrt(usual) + 2))

    def _join_open_groups(self) -> list[RaisedAlert]:
        joining: defaultdict[str, list[Held]] = defaultdict(list)
        for incident, held in self.dispatch.held.items():
            fitting = (group for group in self.dispatch.groups.values() if self._belongs(held, group))
            if group := self.dispatch.group_of(incident) or next(fitting, None):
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
        held = list(self.dispatch.held.values())
        slots = {each.slot for each in held} | {slot for slot, _, _ in self.recent}
        slots.update(slot for group in growing for slot in group.slots)
        if len(slots) < 2:
            return []

        failing = np.zeros(len(self.rounds.series), np.bool_)
        failing[list(slots)] = True
        fleet = np.flatnonzero(failing | self.rounds.reporting())
        self.labels.move_to(self._row)
        chance = self._chance() * (_TOGETHER if self.recent else 1)
        due_slots = {each.slot for each in due}
        out = []
        for cause in find_causes(self.labels.codes(fleet), failing[fleet], chance):
            members = set(fleet[cause.members].tolist())
            if members & due_slots:
                joining = [each for each in held if each.slot in members]
                named = self.labels.of(int(fleet[cause.members[0]]))
                labels = {name: named[name] for name in cause.labels}
                group = self._continued_group(labels, members, growing) or self._new_group(joining)
                group.labels, group.among = labels, cause.among
                group.add_series(members)
                out += self._join(group, joining)
        return out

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

    def _release_alone(self, lone: Sequence[Held]) -> list[RaisedAlert]:
        self.alone += len(lone)
        self.recent += [[each.slot, each.since, each.step] for each in lone]
        return [raised for each in lone for raised in self.dispatch.release_alone(each)]

    def _chance(self) -> float:
        """The share of points that open an incident on their own."""
        return max(self.rate, self.alone / (self.events - self.counted_from + 1 / self.rate))


def _are_near(time: int, other: int, step: int, steps: int = _TOGETHER) -> bool:
    return abs(time - other) <= steps * max(step, _MIN_STEP)
