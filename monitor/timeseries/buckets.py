"""Counts, sums and extremes in buckets of event time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place, inline
from detectors.state import Stateful
from monitor.stream.slots import NO_SLOT, Keys
from monitor.stream.watermark import CONFIRMATIONS, UNSET

_MAX_GAP = 120  # a group's empty buckets in a row that are reported; the rest of a longer gap is passed over
_MAX_AT_ONCE = 65_536
COUNT, SUM, MIN, MAX, ABSOLUTE_SUM = range(5)  # of each value

_GROUP = np.dtype([("last", np.int64), ("start", np.int64), ("fresh", np.bool_)], align=True)
_STATUS = np.dtype([(name, np.int64) for name in ("first_open", "late", "waiting", "groups")])


class Closed(NamedTuple):
    """Buckets that have ended, oldest first."""

    row: Ints
    """The event that showed it to be over."""
    number: Ints
    """Its start, in widths since 1970."""
    slot: Ints
    fresh: Bools
    idle: Ints
    """The buckets since its group's latest event: 0 if that is in this one, and less if in a later one."""
    events: Floats
    figures: Floats
    """By bucket, value and figure."""

    @property
    def is_last(self) -> Bools:
        """Its group has been empty for so long that no more buckets follow, unless it comes back."""
        return np.asarray(self.idle == _MAX_GAP)

    def measured(self, measures: Sequence[str]) -> Floats:
        """A column for each of `Config.bucket_columns`. An empty bucket has only a count and a sum."""
        is_empty = self.figures[..., COUNT] == 0
        of_values = {
            "sum": self.figures[..., SUM],
            "mean": self.figures[..., SUM] / np.where(is_empty, np.nan, self.figures[..., COUNT]),
            "min": np.where(is_empty, np.nan, self.figures[..., MIN]),
            "max": np.where(is_empty, np.nan, self.figures[..., MAX]),
        }
        columns = [of_values[measure] for measure in measures if measure != "count"]
        if "count" in measures:
            columns.insert(0, self.events)
        return np.column_stack(columns)


class Buckets(Stateful):
    """A bucket ends once the watermark is `grace` past it. An event that comes later still is counted as late."""

    learned = ("status", "groups", "events", "figures", "ahead", "ahead_values")

    def __init__(self, width: int, grace: int, values: int) -> None:
        self.width, self.grace = width, grace
        self.status = np.zeros(1, _STATUS)
        self.groups: Array = np.zeros(0, _GROUP)
        self.events: Floats = np.zeros((0, -(-grace // width) + 1))  # by group and open bucket
        self.figures: Floats = np.zeros((*self.events.shape, values, ABSOLUTE_SUM + 1))
        # Events that have leapt ahead of the watermark wait here for it: their bucket and slot, and their values.
        self.ahead = np.zeros((CONFIRMATIONS, 2), np.int64)
        self.ahead_values = np.zeros((CONFIRMATIONS, values))
        self.restart()

    def restart(self) -> None:
        self.status["first_open"] = self.groups["last"] = UNSET
        self.status["waiting"] = 0
        self.events[:] = self.figures[:] = 0

    @property
    def late(self) -> int:
        return int(self.status["late"][0])

    def add(self, times: Ints, watermark: Ints, keys: Keys, values: Floats) -> Iterator[Closed]:
        self.groups = grown(self.groups, keys.slots)
        self.events = grown(self.events, keys.slots)
        self.figures = grown(self.figures, keys.slots)
        first_opens = np.where(watermark == UNSET, UNSET, (watermark - self.grace) // self.width)
        state = self.status, self.groups, self.events, self.figures, self.ahead, self.ahead_values
        given = times // self.width, first_opens, keys.slots, keys.fresh, values, *state
        room = min(_MAX_AT_ONCE, 8 * len(times)) + len(self.groups)
        row = 0
        while row < len(times):
            places = np.empty((6, room), np.int64)  # the first six columns of `Closed`
            figures = np.empty((room, *self.figures.shape[2:]))
            row, count = _add(*given, row, places, figures)
            if count:
                rows, numbers, slots, fresh, idle, events = places[:, :count]
                yield Closed(rows, numbers, slots, fresh > 0, idle, events.astype(np.float64), figures[:count])


@inline
def _enter(index: int, slot: int, values: Floats, groups: Array, events: Floats, figures: Floats) -> None:
    place = index % events.shape[1]
    groups[slot]["last"] = max(groups[slot]["last"], index)
    events[slot, place] += 1
    for column in range(len(values)):
        value, own = values[column], figures[slot, place, column]
        if not np.isnan(value):
            own[MIN] = min(own[MIN], value) if own[COUNT] else value
            own[MAX] = max(own[MAX], value) if own[COUNT] else value
            own[COUNT] += 1
            own[SUM] += value
            own[ABSOLUTE_SUM] += abs(value)


@inline
def _enter_waiting(status: Array, ahead: Ints, values: Floats, groups: Array, events: Floats, figures: Floats) -> int:
    """Enter those whose buckets are now open. Returns the first bucket that one still waits for."""
    first = -UNSET
    for each in range(status["waiting"]):
        number, slot = ahead[each, 0], ahead[each, 1]
        if slot != NO_SLOT and 0 <= number - status["first_open"] < events.shape[1]:
            _enter(number, slot, values[each], groups, events, figures)
            ahead[each, 1] = NO_SLOT
        elif slot != NO_SLOT and number > status["first_open"]:
            first = min(first, number)
    return first


@inline
def _close(
    row: int, number: int, groups: Array, events: Floats, figures: Floats, places: Ints, closed: Floats, count: int
) -> tuple[int, bool]:
    """Put out each group's bucket. Returns the new count, and whether any group's next bucket is wanted."""
    place = number % events.shape[1]
    goes_on = False
    for slot in range(len(groups)):
        group = groups[slot]
        if number - group["last"] < _MAX_GAP:
            goes_on = True
        # A group's first bucket began before its first event, so it is incomplete, and left out.
        if group["start"] < number <= group["last"] + _MAX_GAP:
            places[0, count] = row
            places[1, count] = number
            places[2, count] = slot
            places[3, count] = group["fresh"]
            places[4, count] = number - group["last"]
            places[5, count] = events[slot, place]
            group["fresh"] = False
            for column in range(figures.shape[2]):
                for figure in range(ABSOLUTE_SUM + 1):
                    closed[count, column, figure] = figures[slot, place, column, figure]
            count += 1
        events[slot, place] = figures[slot, place] = 0
    return count, goes_on


@in_place
def _add(
    numbers: Ints,
    first_opens: Ints,
    slots: Ints,
    fresh: Bools,
    values: Floats,
    statuses: Array,
    groups: Array,
    events: Floats,
    figures: Floats,
    ahead: Ints,
    ahead_values: Floats,
    start: int,
    places: Ints,
    closed: Floats,
) -> tuple[int, int]:
    """Go on from row `start` until the rows end or the output is full. Returns the next row, and the count put out."""
    status, count = statuses[0], 0
    for row in range(start, len(numbers)):
        if status["first_open"] == UNSET:
            status["first_open"] = first_opens[row]
        while True:
            awaited = _enter_waiting(status, ahead, ahead_values, groups, events, figures)
            if status["first_open"] >= first_opens[row]:
                break
            if count + status["groups"] > len(closed):
                return row, count
            number, used = status["first_open"], groups[: status["groups"]]
            count, goes_on = _close(row, number, used, events, figures, places, closed, count)
            status["first_open"] = number + 1 if goes_on else min(awaited, first_opens[row])
        slot = slots[row]
        is_ahead = numbers[row] - status["first_open"] >= events.shape[1]
        if not is_ahead or awaited == -UNSET:
            status["waiting"] = 0
        if slot == NO_SLOT:
            continue
        if fresh[row]:
            events[slot] = figures[slot] = 0
            status["groups"] = max(status["groups"], slot + 1)
            groups[slot]["last"] = UNSET
            groups[slot]["fresh"] = True
        if groups[slot]["last"] == UNSET:
            groups[slot]["start"] = numbers[row]
        if numbers[row] < status["first_open"]:
            status["late"] += 1
        elif not is_ahead:
            _enter(numbers[row], slot, values[row], groups, events, figures)
        elif status["waiting"] < len(ahead):
            ahead[status["waiting"], 0] = numbers[row]
            ahead[status["waiting"], 1] = slot
            for column in range(values.shape[1]):
                ahead_values[status["waiting"], column] = values[row, column]
            status["waiting"] += 1
    return len(numbers), count
