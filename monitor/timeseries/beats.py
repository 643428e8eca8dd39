"""When each series is due to report. It is told by event time, so a replay finds a silent one too.

A series is overdue after more than five times its longest recent gap, and half as many ticks. The stream ticks
at each event that is later than the one before it, so a pause of the whole stream makes no series silent. Quiet
windows and a series' closed hours do not count as time.
"""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, inline, kernel
from detectors.calendar import opening_hours
from monitor.alerts.policy import NEVER
from monitor.common.wording import SECOND
from monitor.timeseries.open_time import OpenTime, due_time, pass_gap
from monitor.timeseries.stream_silence import MIN_SECONDS

MIN_POINTS = 20  # before a series' gaps are known
REPORTING, SILENT, RETIRED = range(3)

BEAT = np.dtype(
    [
        ("time", "i8"),  # the watermark at the series' last point
        ("tick", "i8"),  # the stream's, then
        ("points", "i8"),
        ("due_time", "i8"),
        ("due_tick", "i8"),
        ("state", "i8"),
        ("gap", "f8"),  # the longest of late, in time
        ("tick_gap", "f8"),  # the same in ticks
        ("outage", "f8"),  # the last gap that was overdue
        ("born", "i8"),  # the watermark at its first point
        ("review_time", "i8"),  # when a silent series is next looked at, to see whether it has gone for good
        ("is_successor", "i8"),  # it has taken another's place, and can take no second
        ("is_unreported", "i8"),  # it fell silent in history, which raises no alert
    ]
)
CLOCK = np.dtype([("tick", "i8"), ("last_time", "i8"), ("next_sweep", "i8"), ("was_history", "i8")])
PATIENCE = np.dtype(
    [
        ("fixed", "i8"),  # or 0 to learn it
        ("least", "i8"),  # of one that is learned
        ("young", "i8"),  # of a series with too few points for either
    ]
)

_TIMES_THE_GAP = 5.0
_FADE = 0.999  # of the longest gap, at each point
_MAX_GROWTH = 2.0  # of the longest gap at once, so that one outage does not hide the next
_SWEEPS_A_PATIENCE = 20  # at most, since each looks at every series


class Arrivals(NamedTuple):
    slots: Ints
    fresh: Bools
    times: Ints
    watermark: Ints
    choices: Ints
    """Each row's place among the patiences."""


@inline
def _learn_gap(beat: Array, now: int, tick: int, gap: int, hours: Array) -> None:
    """One long gap is an outage, and a second like it is a habit. `gap` is the open time since the last point."""
    elapsed = now - beat["time"]
    ticks = float(tick - beat["tick"])
    if gap < elapsed:
        ticks *= gap / elapsed
    if gap < elapsed // 2 and hours["has_habit"] and beat["gap"] > hours["longest_gap"]:
        # The first nights were learned as gaps, before they were known for closed hours.
        kept = max(1 / _MAX_GROWTH, hours["longest_gap"] / beat["gap"])
        beat["gap"] *= kept
        beat["tick_gap"] *= kept
    is_habit = beat["points"] < MIN_POINTS or gap / _MAX_GROWTH < beat["outage"] < gap * _MAX_GROWTH
    growth = np.inf if is_habit else _MAX_GROWTH
    if elapsed > beat["due_time"] - beat["time"]:
        beat["outage"] = gap
    beat["gap"] = max(_FADE * beat["gap"], min(gap, growth * max(float(beat["gap"]), SECOND)))
    beat["tick_gap"] = max(_FADE * beat["tick_gap"], min(ticks, growth * max(float(beat["tick_gap"]), 1)))


@inline
def _take_point(
    beat: Array, hours: Array, now: int, tick: int, is_fresh: bool, patience: Array, open_time: OpenTime, row: int
) -> None:
    if is_fresh:
        opening_hours.forget(hours)
        beat["points"] = beat["gap"] = beat["tick_gap"] = beat["outage"] = beat["is_successor"] = 0
    has_a_past = beat["points"] and beat["time"] > -NEVER // 2
    if has_a_past:
        gap = pass_gap(open_time, row, hours, int(beat["time"]), now, patience["fixed"] != 0)
        _learn_gap(beat, now, tick, gap, hours)
    elif not beat["points"] or beat["born"] <= -NEVER // 2:  # the watermark is unset again after history
        beat["born"] = now
    beat["time"] = now
    beat["tick"] = tick
    beat["state"] = REPORTING
    beat["points"] += 1

    if patience["fixed"]:
        wait, ticks = int(patience["fixed"]), beat["tick_gap"]
    else:
        wait = max(int(_TIMES_THE_GAP * beat["gap"]) + 1, int(MIN_SECONDS * SECOND), int(patience["least"]))
        ticks = _TIMES_THE_GAP / 2 * beat["tick_gap"]
    if beat["points"] < MIN_POINTS:
        wait = max(wait, int(patience["young"]))
    beat["due_time"] = due_time(open_time, row, hours, now, wait) if now > -NEVER // 2 else NEVER
    beat["due_tick"] = tick + int(ticks) + 1


@inline
def _is_late(beat: Array, now: int) -> bool:
    return bool(beat["points"] and beat["state"] == REPORTING and now >= beat["due_time"])


@kernel
def _sweep(beats: Array, now: int, clock: Array) -> Ints:
    """The slots that are overdue, or due for a review."""
    any_overdue = False
    next_due = shortest_patience = NEVER
    for beat in beats:
        any_overdue |= _is_late(beat, now) and clock["tick"] >= beat["due_tick"]
        if beat["points"] and beat["state"] != RETIRED and beat["due_time"] != NEVER:
            next_due = min(next_due, beat["review_time"] if beat["state"] == SILENT else beat["due_time"])
            shortest_patience = min(shortest_patience, beat["due_time"] - beat["time"])
    clock["next_sweep"] = max(next_due, now + shortest_patience // _SWEEPS_A_PATIENCE)

    found = np.empty(len(beats), np.int64)
    count = 0
    for slot, beat in enumerate(beats):
        # Few survivors tick slowly, and series that stopped together are to be found together.
        has_missed_a_turn = clock["tick"] - beat["tick"] > max(float(beat["tick_gap"]), 1)
        is_overdue = _is_late(beat, now) and (clock["tick"] >= beat["due_tick"] or (any_overdue and has_missed_a_turn))
        if is_overdue or (beat["state"] == SILENT and now >= beat["review_time"]):
            found[count] = slot
            count += 1
    return found[:count]


@kernel
def take_points(
    arrivals: Arrivals,
    start: int,
    patiences: Array,
    open_time: OpenTime,
    beats: Array,
    hours: Array,
    clocks: Array,
    was_silent: Bools,
) -> tuple[int, Ints]:
    """Goes on from `start` until some series need a decision. Gives the next row to take, and their slots."""
    clock = clocks[0]
    for row in range(start, len(arrivals.slots)):
        now, beat = arrivals.watermark[row], beats[arrivals.slots[row]]
        clock["tick"] += arrivals.times[row] > clock["last_time"]
        clock["last_time"] = arrivals.times[row]
        was_silent[row] = beat["state"] == SILENT
        patience = patiences[arrivals.choices[row]]
        _take_point(beat, hours[arrivals.slots[row]], now, clock["tick"], arrivals.fresh[row], patience, open_time, row)
        clock["next_sweep"] = min(clock["next_sweep"], beat["due_time"])
        if now >= clock["next_sweep"]:
            found = _sweep(beats, now, clock)
            if len(found):
                return row + 1, found
    return len(arrivals.slots), np.empty(0, np.int64)
