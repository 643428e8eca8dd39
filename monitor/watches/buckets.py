"""Counts, sums and extremes in buckets of event time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.features.clock import UNSET
from monitor.features.slots import NO_SLOT, Keys

LONGEST_GAP = 120  # a group's empty buckets in a row that are reported; the rest of a longer gap is passed over
_MOST_AT_ONCE = 65_536
COUNT, SUM, LEAST, MOST, SIZE = range(5)  # of each value; SIZE sums their absolute values

_GROUP = np.dtype([("last", np.int64), ("start", np.int64), ("fresh", np.bool_)], align=True)
_STATUS = np.dtype([(name, np.int64) for name in ("first_open", "late", "ahead_index", "ahead_slot", "groups")])


class Closed(NamedTuple):
    """Buckets that have ended, oldest first."""

    row: Ints
    """The event that showed it to be over."""
    number: Ints
    """Its start, in widths since 1970."""
    slot: Ints
    fresh: Bools
    events: Floats
    figures: Floats
    """By bucket, value and figure."""


class Buckets(Stateful):
    """A bucket ends once the stream's clock is `grace` past it. An event that comes later still is counted as late."""

    learned = ("status", "groups", "events", "figures", "ahead")

    def __init__(self, width: int, grace: int, values: int) -> None:
        self.width, self.grace = width, grace
        self.status = np.zeros(1, _STATUS)
        self.groups: Array = np.zeros(0, _GROUP)
        self.events: Floats = np.zeros((0, -(-grace // width) + 1))  # by group and open bucket
        self.figures: Floats = np.zeros((*self.events.shape, values, SIZE + 1))
        self.ahead = np.zeros(values)  # an event that has leapt ahead of the clock waits for the next to agree
        self.restart()

    def restart(self) -> None:
        self.status["first_open"], self.status["ahead_slot"], self.groups["last"] = UNSET, NO_SLOT, UNSET
        self.events[:] = self.figures[:] = 0

    @property
    def late(self) -> int:
        return int(self.status["late"][0])

    def add(self, times: Ints, clock: Ints, keys: Keys, values: Floats) -> Iterator[Closed]:
        self.groups, self.events, self.figures = (
            grown(each, keys.slots) for each in (self.groups, self.events, self.figures)
        )
        room = min(_MOST_AT_ONCE, 8 * len(times)) + len(self.groups)
        given, row = (
            (times // self.width, np.where(clock == UNSET, UNSET, (clock - self.grace) // self.width), *keys, values),
            0,
        )
        while row < len(times):
            places, fresh = np.empty((3, room), np.int64), np.empty(room, np.bool_)
            events, figures = np.empty(room), np.empty((room, *self.figures.shape[2:]))
            state = self.status, self.groups, self.events, self.figures, self.ahead
            row, count = _add(*given, row, *state, places, fresh, events, figures)
            if count:
                rows, indices, slots = places[:, :count]
                yield Closed(rows, indices, slots, fresh[:count], events[:count], figures[:count])


@inline
def _enter(index: int, slot: int, values: Floats, groups: Array, events: Floats, figures: Floats) -> None:
    place = index % events.shape[1]
    groups[slot]["last"] = max(groups[slot]["last"], index)
    events[slot, place] += 1
    for column in range(len(values)):
        value, own = values[column], figures[slot, place, column]
        if not np.isnan(value):
            own[LEAST], own[MOST] = (min(own[LEAST], value), max(own[MOST], value)) if own[COUNT] else (value, value)
            own[COUNT], own[SUM], own[SIZE] = own[COUNT] + 1, own[SUM] + value, own[SIZE] + abs(value)


@kernel
def _add(
    indices: Ints, first_opens: Ints, slots: Ints, fresh: Bools, values: Floats, start: int,
    statuses: Array, groups: Array, events: Floats, figures: Floats, ahead: Floats,
    places: Ints, renewed: Bools, closed_events: Floats, closed_figures: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Go on from row `start` until the rows end or the output is full. Returns the next row, and the count put out."""
    status, count, spread = statuses[0], 0, events.shape[1]
    for row in range(start, len(indices)):
        if status["first_open"] == UNSET:
            status["first_open"] = first_opens[row]
        while status["first_open"] < first_opens[row]:
            if count + status["groups"] > len(renewed):
                return row, count
            index, place, active = status["first_open"], status["first_open"] % spread, False
            if status["ahead_slot"] != NO_SLOT and status["ahead_index"] == index:
                _enter(index, status["ahead_slot"], ahead, groups, events, figures)
                status["ahead_slot"] = NO_SLOT
            for slot in range(status["groups"]):
                group = groups[slot]
                active |= index - group["last"] < LONGEST_GAP
                # A group's first bucket began before its first event, so it is incomplete, and left out.
                if group["start"] < index <= group["last"] + LONGEST_GAP:
                    places[0, count], places[1, count], places[2, count] = row, index, slot
                    renewed[count], group["fresh"], closed_events[count] = group["fresh"], False, events[slot, place]
                    for column in range(figures.shape[2]):
                        for figure in range(SIZE + 1):
                            closed_figures[count, column, figure] = figures[slot, place, column, figure]
                    count += 1
                events[slot, place] = figures[slot, place] = 0
            waiting = status["ahead_slot"] != NO_SLOT and index < status["ahead_index"] < first_opens[row]
            status["first_open"] = index + 1 if active else status["ahead_index"] if waiting else first_opens[row]
        if status["ahead_slot"] != NO_SLOT and 0 <= status["ahead_index"] - status["first_open"] < spread:
            _enter(status["ahead_index"], status["ahead_slot"], ahead, groups, events, figures)
        status["ahead_slot"], slot = NO_SLOT, slots[row]
        if slot == NO_SLOT:
            continue
        if fresh[row]:
            events[slot] = figures[slot] = 0
            status["groups"], groups[slot]["last"], groups[slot]["fresh"] = max(status["groups"], slot + 1), UNSET, True
        if groups[slot]["last"] == UNSET:
            groups[slot]["start"] = indices[row]
        if indices[row] < status["first_open"]:
            status["late"] += 1
        elif indices[row] - status["first_open"] < spread:
            _enter(indices[row], slot, values[row], groups, events, figures)
        else:
            status["ahead_index"], status["ahead_slot"] = indices[row], slot
            for column in range(len(ahead)):
                ahead[column] = values[row, column]
    return len(indices), count
