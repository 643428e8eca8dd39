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

LABEL = np.dtype(
    [
        ("row", "i8"),  # the first of the batch that may know it
        ("number", "i8"),  # its event's
        ("fraud", "?"),
        ("explicit", "?"),  # someone said so; else it follows from there being no report
        ("is_news", "?"),  # false if it only confirms what was assumed
        ("corrects", "?"),  # the opposite was learned before
        ("wait", "i8"),  # from the event to its report; `NO_REPORT` if it had none
    ],
    align=True,
)

NO_REPORT = -1

_MAX_REMEMBERED = 500_000  # verdicts
_MAX_WAITING = 200_000  # reports; any more that are far ahead of the events wait at their source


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
    learned = ("matured", "waiting", "early", "reported", "counts")

    def __init__(self, settings: Labels, delay: int) -> None:
        self.delay = delay
        self.horizon = microseconds(max(settings.horizon, settings.delay))
        self.matured = 0  # events whose delay has passed
        self.waiting: Array = np.zeros(0, REPORT)  # for the stream to reach their time
        self.early = _Verdicts()  # by id, on events that have not come yet
        self.reported = _Verdicts()  # by number, on events that a report has settled
        self.counts = {"applied": 0, "unmatched": 0}

    @property
    def has_room(self) -> bool:
        return len(self.waiting) < _MAX_WAITING

    def receive(self, reports: Array) -> None:
        if len(reports):
            waiting = joined((self.waiting, reports))
            self.waiting = waiting[np.argsort(waiting["time"], kind="stable")]

    def labels_of_batch(self, event_store: EventStore, watermark: Ints) -> Array:
        """What becomes known during the batch that the store ends with, in order."""
        new = event_store.tail[-len(watermark) :]
        for row in self.early.have(new["id"]).nonzero()[0].tolist():
            new["fraud"][row] = self.early.fraud[int(new["id"][row])]
            new["explicit"][row] = True

        numbers = np.arange(self.matured, event_store.stamped_by(int(watermark[-1]) - self.delay))
        records = event_store.read(numbers)
        after_the_delay = watermark.searchsorted(records["stamp"] + self.delay)
        after_the_event = numbers + 1 - (event_store.count - len(watermark))
        maturing = np.zeros(len(numbers), LABEL)
        maturing["number"] = numbers
        maturing["row"] = np.maximum(after_the_delay, after_the_event)

        settled = self.reported.have(numbers)
        reported = []
        if len(self.waiting):
            reported = self._apply_reports(event_store, watermark, maturing["row"], settled)
            records = event_store.read(numbers)  # again, since a report may have labelled an event of this batch
        maturing["fraud"] = records["fraud"]
        maturing["explicit"] = records["explicit"]
        maturing["is_news"] = True
        maturing["wait"] = NO_REPORT
        self.matured += len(numbers)
        maturing = maturing.compress(~settled)
        if not reported:
            return maturing
        labels = np.concatenate((maturing, np.array(reported, LABEL)), dtype=LABEL)
        return labels[np.argsort(labels["row"], kind="stable")]

    def _apply_reports(
        self, event_store: EventStore, watermark: Ints, maturing_at: Ints, settled: Bools
    ) -> list[tuple[Any, ...]]:
        """`maturing_at` has the row of each event that matures in this batch; `settled` marks those to pass over."""
        due = self.waiting[: self.waiting["time"].searchsorted(watermark[-1], "right")]
        if not len(due):
            return []
        self.waiting = self.waiting[len(due) :]
        events = _events_by_id(event_store, due["id"])
        labels = []
        for row, (event_id, _, fraud) in zip(watermark.searchsorted(due["time"]).tolist(), due.tolist(), strict=True):
            now = event_store.count - len(watermark) + row
            oldest = watermark[row] - self.horizon
            past = [event for event in events[event_id] if event.number < now and event.stamp >= oldest]
            self.counts["applied" if past else "unmatched"] += 1
            if not past:
                coming = [event for event in events[event_id] if event.number >= now]
                self._note_early(event_id, fraud, coming, event_store)
                continue

            event = past[-1]
            learned = self.reported.fraud.get(event.number)
            if learned == fraud:
                continue
            place = event.number - self.matured
            has_matured = place < 0 or (place < len(maturing_at) and maturing_at[place] <= row)
            if learned is None and has_matured:
                learned = self.early.fraud.get(event_id, event.labelled_fraud)
            is_news = learned != fraud
            corrects = is_news and learned is not None
            wait = max(watermark[row] - event.stamp, 0)
            labels.append((row, event.number, fraud, True, is_news, corrects, wait))
            self.reported.note(event.number, fraud)
            if not has_matured and place < len(settled):
                settled[place] = True
        return labels

    def _note_early(self, event_id: int, fraud: bool, coming: list[_Event], event_store: EventStore) -> None:
        """A report that overtook its event becomes that event's label, and is known after the delay."""
        if fraud or event_id in self.early.fraud:
            self.early.note(event_id, fraud)
            for event in coming:
                record = event_store.tail[event.number - event_store.tail_start]
                record["fraud"] = fraud
                record["explicit"] = True


def _events_by_id(event_store: EventStore, ids: Array) -> defaultdict[int, list[_Event]]:
    numbers = event_store.find(ids)
    events = defaultdict(list)
    for number, record in zip(numbers.tolist(), event_store.read(numbers), strict=True):
        events[int(record["id"])].append(_Event(number, int(record["stamp"]), bool(record["fraud"])))
    return events
