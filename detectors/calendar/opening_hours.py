"""The half hours of the week in which a live series pauses by habit, as a shop does at night."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, inline, kernel
from detectors.calendar.days import HOLIDAY, facts_of
from detectors.numerics.timestamps import DAY, HOUR
from detectors.series.stage import Record, ewma

BIN = HOUR // 2
_BINS_A_DAY = DAY // BIN
_BINS = 7 * _BINS_A_DAY

OPENING_HOURS = np.dtype(
    [
        ("points", np.int64),
        ("wall", np.int64),  # of the last point
        ("log_gap", np.float64),  # the mean, without pauses
        ("longest_gap", np.float64),  # of late, likewise
        ("pauses", np.int64),
        ("pauses_in_a_row", np.int64),
        ("just_opened", np.int64),  # whether a pause ended within the last point's bin
        ("has_habit", np.int64),  # whether a pause has come as expected
        ("open_holidays", np.int64),  # in a row
        # Each bin's history: a leading 1, and then a bit for each of its last times, set if it was closed.
        ("weeks", np.uint8, (_BINS,)),
        ("days", np.uint8, (_BINS_A_DAY,)),  # without the pauses that last a day
    ]
)

_MIN_PAUSE, _MAX_PAUSE = HOUR, 5 * DAY  # a longer one is no part of any week
_PAUSE_GAPS = 5.0  # usual gaps
_GAP_MEMORY = 32
_FADE = 0.999  # of the longest gap, at each point
_NEW_STEP = 4  # pauses in a row, which show that the series has only slowed down
_NIGHT = 8 * HOUR // BIN  # a shorter pause that has come only once is more likely an outage
_KEPT = 3  # bits of a history
_OPEN_ONCE, _CLOSED_ONCE = 0b10, 0b11
_ALWAYS_OPEN = 3  # holidays


@inline
def forget(hours: Record) -> None:
    hours["points"] = hours["pauses"] = hours["pauses_in_a_row"] = hours["just_opened"] = 0
    hours["has_habit"] = hours["open_holidays"] = hours["longest_gap"] = 0
    hours["weeks"][:] = 0
    hours["days"][:] = 0


@inline
def note(hours: Record, table: Array, wall: int, is_excused: bool) -> None:
    """Learn from a point, and from the gap before it unless that `is_excused`."""
    gap = wall - hours["wall"]
    if not hours["points"] or abs(gap) > _MAX_PAUSE:
        hours["points"] = max(hours["points"], 1)
        hours["wall"] = wall
        return
    if gap <= 0:
        return
    is_pause = gap >= _MIN_PAUSE and hours["points"] > 1 and np.log(gap / _PAUSE_GAPS) > hours["log_gap"]
    is_new_bin = wall // BIN != hours["wall"] // BIN
    if is_new_bin and not is_excused:
        _pass_time(hours, table, wall, is_pause)
    if not is_pause and hours["points"] > 1:
        hours["longest_gap"] = max(_FADE * hours["longest_gap"], gap)
    if not is_pause and (is_new_bin or hours["points"] < _GAP_MEMORY):  # a logarithm for each point would show
        hours["log_gap"] = ewma(hours["log_gap"], np.log(gap), _GAP_MEMORY, hours["points"])
        hours["points"] += 1
    hours["wall"] = wall
    hours["pauses_in_a_row"] = hours["pauses_in_a_row"] + 1 if is_pause else 0
    if hours["pauses_in_a_row"] >= _NEW_STEP:
        forget(hours)


@kernel
def _pass_time(hours: Record, table: Array, wall: int, is_pause: bool) -> None:
    first, last = hours["wall"] // BIN, wall // BIN
    if is_pause:
        hours["pauses"] += 1
        hours["has_habit"] |= _is_closed_by_habit(hours, table, (first + last) // 2)
    for place in range(first, last):
        if facts_of(table, place // _BINS_A_DAY)["holiday"] != HOLIDAY:
            closed = is_pause or (place == first and hours["just_opened"] != 0)
            hours["weeks"][place % _BINS] = _extended(hours["weeks"][place % _BINS], closed)
            if last - first < _BINS_A_DAY:
                hours["days"][place % _BINS_A_DAY] = _extended(hours["days"][place % _BINS_A_DAY], closed)
    hours["just_opened"] = is_pause and wall % BIN != 0
    for day in range(hours["wall"] // DAY + 1, wall // DAY + 1):
        if facts_of(table, day)["holiday"] == HOLIDAY:
            hours["open_holidays"] = hours["open_holidays"] + 1 if day == wall // DAY else 0


@kernel
def is_closed(hours: Record, table: Array, wall: int) -> bool:
    """At a time after the last point."""
    place = wall // BIN
    if _is_closed_by_habit(hours, table, place):
        return True
    facts = facts_of(table, wall // DAY)
    if facts["holiday"] != HOLIDAY or not hours["has_habit"]:
        return False
    if wall // DAY > hours["wall"] // DAY and hours["open_holidays"] < _ALWAYS_OPEN:
        return True  # a business need not open on a holiday
    # One that has may keep the hours of its day of rest.
    at_rest = place + facts["to_rest_day"] * _BINS_A_DAY
    noon = at_rest - at_rest % _BINS_A_DAY + _BINS_A_DAY // 2
    return _is_closed_by_habit(hours, table, at_rest) and not _is_closed_by_habit(hours, table, noon)


@inline
def _is_closed_by_habit(hours: Record, table: Array, place: int) -> bool:
    """In two of the last three weeks. In a young series the last days speak, and one long night or weekend will do."""
    weeks = hours["weeks"][place % _BINS]
    days = hours["days"][place % _BINS_A_DAY]
    if weeks >= 0b100 or weeks == _OPEN_ONCE:
        return _twice_closed(weeks)
    is_weekend = facts_of(table, place // _BINS_A_DAY)["to_rest_day"] <= 1
    if weeks == _CLOSED_ONCE and is_weekend and _was_long_pause(hours["weeks"], place):
        return True
    if days == _CLOSED_ONCE:
        return _was_long_pause(hours["days"], place)
    return _twice_closed(days)


@kernel
def _was_long_pause(histories: Array, place: int) -> bool:
    """Of the last pause that covered this bin."""
    length = 1
    for side in (-1, 1):
        at = place + side
        while length < _NIGHT and histories[at % len(histories)] & 1:
            length += 1
            at += side
    return length >= _NIGHT


@inline
def _twice_closed(history: int) -> bool:
    ones = (history & 1) + (history >> 1 & 1) + (history >> 2 & 1) + (history >> 3 & 1)
    return ones - 1 >= 2


@inline
def _extended(history: int, closed: bool) -> int:
    longer = 2 * max(history, 1) + closed
    return longer if longer < 2 << _KEPT else (1 << _KEPT) + longer % (1 << _KEPT)


@kernel
def closed_and_empty(keys: Ints, fresh: Bools, walls: Ints, is_empty: Bools, records: Array, table: Array) -> Bools:
    """Of time buckets, in order: those that are empty because their series is closed."""
    closed = np.zeros(len(keys), np.bool_)
    for row in range(len(keys)):
        hours = records[keys[row]]
        if fresh[row]:
            forget(hours)
        if not is_empty[row]:
            note(hours, table, walls[row], False)
        elif hours["pauses"]:
            closed[row] = is_closed(hours, table, walls[row])
    return closed
