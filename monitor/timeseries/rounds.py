"""Tells when every series has had its turn to report, so that what began together can be seen together."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place
from detectors.state import Stateful
from monitor.alerts.policy import NEVER
from monitor.common.wording import SECOND

_TURN = np.dtype(
    [
        ("time", "i8"),
        ("step", "i8"),
        ("score", "f8"),
        ("points", "i8"),
        ("is_awaited", "i8"),
        ("was_away", "i8"),  # before its last point
    ]
)
_MAX_CHANGE = 2  # of a step at once, so that one odd gap is not taken for it
_FIRST_STEP = SECOND  # of a series that has had one point
_FEW = 3  # series; in a smaller fleet nothing is grouped, so nothing waits
_GONE_AFTER = 1.5  # steps; nobody waits for a series that has missed its last turn
_NO_ROUND = -1  # as the number of awaited series


class Turns(NamedTuple):
    """A batch's events."""

    slots: Ints
    fresh: Bools
    times: Ints
    watermark: Ints
    score: Floats


class Rounds(Stateful):
    """A round ends once each series that is due has a point from its start on, or else at its deadline."""

    learned = ("series", "start", "deadline", "awaited")

    def __init__(self) -> None:
        self.series: Array = np.zeros(0, _TURN)
        self.stop()

    def begin(self, start: int, deadline: int, slot: int) -> None:
        """If the series in that slot is new or has come back, others may be too, and nobody can tell how many."""
        time, step = self.series["time"], self.series["step"]
        is_awaited = (time < start) & (start - time <= _GONE_AFTER * step) & (time + step < deadline)
        self.series["is_awaited"] = is_awaited
        self.start = start
        self.deadline = deadline
        self.awaited = int(np.count_nonzero(is_awaited))
        if np.count_nonzero(self.series["points"]) < _FEW:
            self.awaited = 0
        elif self.series["was_away"][slot] and time[slot] >= start:
            self.awaited += 1

    def rewind(self, now: int) -> None:
        self.series["time"] = np.minimum(self.series["time"], now)
        if now < self.start < NEVER:
            self.start, self.deadline = now, now + self.deadline - self.start

    def stop(self) -> None:
        self.start = NEVER
        self.deadline = NEVER
        self.awaited = _NO_ROUND

    @property
    def is_complete(self) -> bool:
        return self.awaited == 0

    def take(self, turns: Turns, first: int, until: int) -> int:
        """Take the rows from `first` on. Gives `until`, or the row before which the round ended."""
        if not first:
            self.series = grown(self.series, turns.slots)
        row, self.awaited = _take(*turns, first, until, self.series, self.start, self.deadline, self.awaited)
        return row

    def time_left(self) -> int:
        """From the latest point until the deadline."""
        time = self.series["time"]
        return self.deadline - int(time.max(where=time <= self.deadline, initial=-NEVER))

    def step_of(self, slot: int) -> int:
        return int(self.series["step"][slot]) or _FIRST_STEP

    def reporting(self) -> Bools:
        """The series that have had a point in this round, or whose turn it has not been."""
        time, step = self.series["time"], self.series["step"]
        return np.asarray((self.series["points"] > 0) & ((time >= self.start) | (time + step > self.start)))


@in_place
def _take(
    slots: Ints,
    fresh: Bools,
    times: Ints,
    watermark: Ints,
    score: Floats,
    first: int,
    until: int,
    series: Array,
    start: int,
    deadline: int,
    awaited: int,
) -> tuple[int, int]:
    for row in range(first, until):
        time, turn = times[row], series[slots[row]]
        if awaited == 0 or max(time, watermark[row]) >= deadline:
            return row, awaited
        if turn["is_awaited"] and time >= start:
            turn["is_awaited"] = False
            awaited -= 1
        gap = time - turn["time"]
        if fresh[row] or not turn["points"]:
            turn["points"] = turn["step"] = 0
            turn["was_away"] = True
        elif gap > 0:
            step = turn["step"]
            turn["was_away"] = gap > _GONE_AFTER * step
            turn["step"] = min(max(gap, step // _MAX_CHANGE), _MAX_CHANGE * step) if step else gap
        turn["time"] = time
        turn["score"] = score[row]
        turn["points"] += 1
    return until, awaited
