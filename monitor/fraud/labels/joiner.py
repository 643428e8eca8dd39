"""When each label becomes known: at its report, or else once the delay has passed."""

import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints
from detectors.state import State, Stateful
from monitor.config.fraud import Labels
from monitor.config.section import microseconds
from monitor.fraud.labels.event_store import EventStore
from monitor.fraud.labels.reports import REPORT, joined

# `row` is the first of the batch that may know it. A label is `told`, or else follows from silence. It is no news if it
# only confirms what silence had taught, and it `corrects` if the opposite was taught.
LESSON = np.dtype(
    [("row", "i8"), ("number", "i8"), ("fraud", "?"), ("told", "?"), ("is_news", "?"), ("corrects", "?")], align=True
)
_MAX_REMEMBERED = 500_000


class _Event(NamedTuple):
    number: int
    stamp: int
    labelled_fraud: bool


class _Verdicts(Stateful):
    """The latest verdicts, by an event's id or number."""

    def __init__(self) -> None:
        self.fraud: dict[int, bool] = {}

    def state(self) -> State:
        return {"events": np.fromiter(self.fraud, np.uint64), "fraud": np.fromiter(self.fraud.values(), np.bool_)}

    def restore(self, state: State) -> None:
        self.fraud = dict(zip(state["events"].tolist(), state["fraud"].tolist(), strict=True))

    def note(self, event: int, fraud: bool) -> None:
        self.fraud[event] = fraud
        if len(self.fraud) > _MAX_REMEMBERED:
            self.fraud = dict(itertools.islice(self.fraud.items(), _MAX_REMEMBERED // 10, None))

    def have(self, events: Array) -> Bools:
        if not self.fraud:
            return np.zeros(len(events), np.bool_)
        return np.fromiter(map(self.fraud.__contains__, events.tolist()), np.bool_, len(events))


class LabelJoiner(Stateful):
    learned = ("matured", "waiting", "early", "reported", "tally")

    def __init__(self, labels: Labels) -> None:
        self.delay, self.horizon = microseconds(labels.delay), microseconds(max(labels.horizon, labels.delay))
        self.matured = 0  # events whose delay has passed
        self.waiting: Array = np.zeros(0, REPORT)  # for the stream to reach their time
        self.early = _Verdicts()  # by id, on events that have not come yet
        self.reported = _Verdicts()  # by number, on events that a report has settled
        self.tally = {"applied": 0, "unmatched": 0}

    def receive(self, reports: Array) -> None:
        if len(reports):
            waiting = joined((self.waiting, reports))
            self.waiting = waiting[np.argsort(waiting["time"], kind="stable")]

    def of_batch(self, ledger: EventStore, clock: Ints) -> Array:
        """What becomes known during the batch that the ledger ends with, in order."""
        new, first = ledger.tail[-len(clock) :], ledger.count - len(clock)
        for row in np.flatnonzero(self.early.have(new["id"])).tolist():
            new["fraud"][row], new["told"][row] = self.early.fraud[int(new["id"][row])], True
        numbers = np.arange(self.matured, ledger.stamped_by(int(clock[-1]) - self.delay))
        maturing = np.zeros(len(numbers), LESSON)
        maturing["number"], stamps = numbers, ledger.read(numbers)["stamp"]
        maturing["row"] = np.maximum(clock.searchsorted(stamps + self.delay), numbers + 1 - first)
        settled = self.reported.have(numbers)
        reported = self._apply_reports(ledger, clock, maturing["row"], settled)
        records = ledger.read(numbers)
        maturing["fraud"], maturing["told"], maturing["is_news"] = records["fraud"], records["told"], True
        self.matured += len(numbers)
        if not reported:
            return maturing[~settled]
        lessons = np.concatenate((maturing[~settled], np.array(reported, LESSON)), dtype=LESSON)
        return lessons[np.argsort(lessons["row"], kind="stable")]

    def _apply_reports(
        self, ledger: EventStore, clock: Ints, maturing_at: Ints, settled: Bools
    ) -> list[tuple[Any, ...]]:
        """`maturing_at` has the row of each event that matures in this batch; `settled` marks those to pass over."""
        due = self.waiting[: self.waiting["time"].searchsorted(clock[-1], "right")]
        if not len(due):
            return []
        self.waiting, events, lessons = self.waiting[len(due) :], _events_by_id(ledger, due["id"]), []
        for row, (event_id, _, fraud) in zip(clock.searchsorted(due["time"]).tolist(), due.tolist(), strict=True):
            now, oldest = ledger.count - len(clock) + row, clock[row] - self.horizon
            past = [event for event in events[event_id] if event.number < now and event.stamp >= oldest]
            self.tally["applied" if past else "unmatched"] += 1
            if not past:
                self._note_early(event_id, fraud, [each for each in events[event_id] if each.number >= now], ledger)
                continue
            number, place = past[-1].number, past[-1].number - self.matured
            has_matured = place < 0 or (place < len(maturing_at) and maturing_at[place] <= row)
            labelled = self.early.fraud.get(event_id, past[-1].labelled_fraud)
            taught = self.reported.fraud.get(number, labelled if has_matured else None)
            if self.reported.fraud.get(number) != fraud:
                lessons.append((row, number, fraud, True, taught != fraud, taught == (not fraud)))
                self.reported.note(number, fraud)
                if not has_matured and place < len(settled):
                    settled[place] = True
        return lessons

    def _note_early(self, event_id: int, fraud: bool, coming: list[_Event], ledger: EventStore) -> None:
        """A report that overtook its event becomes that event's label, and is known after the delay."""
        if fraud or event_id in self.early.fraud:
            self.early.note(event_id, fraud)
            for event in coming:
                record = ledger.tail[event.number - ledger.tail_start]
                record["fraud"], record["told"] = fraud, True


def _events_by_id(ledger: EventStore, ids: Array) -> defaultdict[int, list[_Event]]:
    numbers, events = ledger.find(ids), defaultdict(list)
    for number, record in zip(numbers.tolist(), ledger.read(numbers), strict=True):
        events[int(record["id"])].append(_Event(number, int(record["stamp"]), bool(record["fraud"])))
    return events
