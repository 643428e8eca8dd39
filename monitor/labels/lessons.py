"""When each label becomes known: at its report, or else once the delay has passed."""

import numpy as np

from detectors.arrays import Array, Ints
from detectors.state import State, Stateful
from monitor.config.fraud import Labels
from monitor.config.section import microseconds
from monitor.labels.ledger import Ledger
from monitor.labels.reports import REPORT, joined

# `row` is the first of the batch that may know it. `corrects` says that the opposite was taught before.
LESSON = np.dtype([("row", np.int64), ("number", np.int64), ("fraud", np.bool_), ("corrects", np.bool_)], align=True)
_MOST_REMEMBERED = 500_000  # of reports that have been applied, and of those that came before their event


class Lessons(Stateful):
    learned = ("matured", "waiting", "early", "reported", "tally")

    def __init__(self, labels: Labels) -> None:
        self.delay, self.horizon = microseconds(labels.delay), microseconds(max(labels.horizon, labels.delay))
        self.matured = 0  # events whose delay has passed
        self.waiting: Array = np.zeros(0, REPORT)  # for the stream to reach their time
        self.early: dict[int, None] = {}  # ids that were reported as fraud, and have not come yet
        self.reported: dict[int, bool] = {}  # the verdict on each event that a report has settled, by its number
        self.tally: dict[str, int] = {"applied": 0, "unmatched": 0}

    def state(self) -> State:
        reported = np.array(list(self.reported.items()), np.int64).reshape(-1, 2)
        early = np.fromiter(self.early, np.uint64)
        return {"matured": self.matured, "waiting": self.waiting.copy(), "tally": dict(self.tally)} | {
            "early": early, "reported": reported,
        }  # fmt: skip

    def restore(self, state: State) -> None:
        super().restore(state)
        self.early = dict.fromkeys(state["early"].tolist())
        self.reported = {number: bool(fraud) for number, fraud in state["reported"].tolist()}

    def receive(self, reports: Array) -> None:
        waiting = joined((self.waiting, reports))
        self.waiting = waiting[np.argsort(waiting["time"], kind="stable")]

    def of_batch(self, ledger: Ledger, clock: Ints) -> Array:
        """What becomes known during the batch that the ledger ends with, in order."""
        first = ledger.count - len(clock)
        if self.early:
            new = ledger.tail[-len(clock) :]
            new["fraud"] |= np.fromiter(map(self.early.__contains__, new["id"].tolist()), np.bool_, len(new))
        numbers = np.arange(self.matured, ledger.stamped_by(int(clock[-1]) - self.delay))
        lessons = np.zeros(len(numbers), LESSON)
        lessons["number"] = numbers
        lessons["row"] = np.maximum(clock.searchsorted(ledger.read(numbers)["stamp"] + self.delay), numbers + 1 - first)
        settled = np.zeros(len(numbers), np.bool_)
        if self.reported:
            settled = np.fromiter(map(self.reported.__contains__, numbers.tolist()), np.bool_, len(numbers))
        reported = self._apply_reports(ledger, clock, lessons["row"], settled)
        lessons["fraud"] = ledger.read(numbers)["fraud"]
        self.matured += len(numbers)
        if not reported:
            return lessons[~settled]
        lessons = np.concatenate((lessons[~settled], np.array(reported, LESSON)), dtype=LESSON)
        return lessons[np.argsort(lessons["row"], kind="stable")]

    def _apply_reports(
        self, ledger: Ledger, clock: Ints, maturing_at: Ints, settled: Array
    ) -> list[tuple[int, int, bool, bool]]:
        """`maturing_at` has the row for each event that matures in this batch; `settled` marks those told of before."""
        due = self.waiting[: self.waiting["time"].searchsorted(clock[-1], "right")]
        if not len(due):
            return []
        self.waiting, first, lessons = self.waiting[len(due) :], ledger.count - len(clock), []
        numbers = ledger.find(due["id"])
        records = ledger.read(numbers)
        events: dict[int, list[tuple[int, int, bool]]] = {}
        for event, *facts in zip(
            records["id"].tolist(), numbers.tolist(), records["stamp"].tolist(), records["fraud"].tolist(), strict=True
        ):
            events.setdefault(event, []).append(tuple(facts))
        for row, (event, _, fraud) in zip(clock.searchsorted(due["time"]).tolist(), due.tolist(), strict=True):
            past = [
                each for each in events.get(event, ()) if each[0] < first + row and each[1] >= clock[row] - self.horizon
            ]
            self.tally["applied" if past else "unmatched"] += 1
            if not past:
                self._note_early(
                    event, fraud, [number for number, _, _ in events.get(event, ()) if number >= first + row], ledger
                )
                continue
            number, _, labelled = past[-1]
            place = number - self.matured
            has_matured = place < 0 or (place < len(maturing_at) and maturing_at[place] <= row)
            if number >= ledger.tail_start:
                labelled = bool(ledger.tail["fraud"][number - ledger.tail_start])
            taught = self.reported.get(number, labelled if has_matured else None)
            if taught != fraud:
                lessons.append((row, number, fraud, taught is not None))
                _remember(self.reported, number, fraud)
                if 0 <= place < len(settled) and not has_matured:
                    settled[place] = True
        return lessons

    def _note_early(self, event: int, fraud: bool, coming: list[int], ledger: Ledger) -> None:
        """A report that overtook its event becomes that event's label, and is known after the delay."""
        if fraud:
            _remember(self.early, event, None)
        elif self.early.pop(event, False) is False:
            return
        ledger.tail["fraud"][np.array(coming, np.int64) - ledger.tail_start] = fraud


def _remember(memory: dict[int, None] | dict[int, bool], key: int, value: bool | None) -> None:
    memory[key] = value  # type: ignore[assignment]
    if len(memory) > _MOST_REMEMBERED:
        for oldest in list(memory)[: _MOST_REMEMBERED // 10]:
            del memory[oldest]
