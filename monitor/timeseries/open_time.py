"""The clock by which silence is measured. It stands still in quiet windows, and while a series is closed."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Ints, in_place, inline, kernel
from detectors.calendar import opening_hours
from detectors.calendar.days import calendar_with
from detectors.calendar.opening_hours import BIN
from detectors.series.stage import Record
from monitor.common.wording import DAY
from monitor.common.zones import wall_clock
from monitor.config.schema import Config
from monitor.stream.watermark import UNSET
from monitor.timeseries.quiet import REACH, QuietTimes, next_window

_LONG_WEEKEND = 5 * DAY
_PAUSES_TO_A_HABIT = 2


class OpenTime(NamedTuple):
    """For a batch's rows."""

    offsets: Ints
    """Of the wall clock from UTC."""
    later_offsets: Ints
    """The same some days on, since the clock may change during a pause."""
    days: Array
    quiet: QuietTimes

    @classmethod
    def of(cls, config: Config, watermark: Ints, quiet: QuietTimes) -> "OpenTime":
        zone = config.fields.time_zone
        now = np.where(watermark == UNSET, max(int(watermark[-1]), 0), watermark)
        later = now + _LONG_WEEKEND
        days = calendar_with(config.calendar.holidays).table(now, behind=REACH, ahead=REACH)
        return cls(wall_clock(now, zone) - now, wall_clock(later, zone) - later, days, quiet)


@inline
def pass_gap(clock: OpenTime, row: int, hours: Record, before: int, now: int, is_always_open: bool) -> int:
    """Learn from the gap before a row's point, and return the open time in it."""
    if is_always_open:
        hours["pauses"] = 0
    start = max(before, now - REACH)
    is_quiet = next_window(clock.quiet, row, start)[0] < now
    gap = now - before
    if is_quiet or (hours["pauses"] and gap >= BIN):
        gap = start - before + _walk(clock, row, hours, start, now, REACH)[1]
    opening_hours.note(hours, clock.days, now + clock.offsets[row], is_quiet or is_always_open)
    if hours["pauses"] == _PAUSES_TO_A_HABIT and hours["pauses_in_a_row"]:
        # This pause may only now be known for closed hours. As a gap, it would blind the series for days.
        gap = min(gap, start - before + _walk(clock, row, hours, start, now, REACH)[1])
    return gap


def open_gaps(clock: OpenTime, records: Array, before: int, times: Ints, is_always_open: bool) -> Ints:
    """`pass_gap` for each row of one stream, whose times never fall; 0 where there was no time before."""
    gaps = np.zeros(len(times), np.int64)
    _pass_gaps(clock, records, before, times, is_always_open, gaps)
    return gaps


@in_place
def _pass_gaps(clock: OpenTime, records: Array, before: int, times: Ints, is_always_open: bool, gaps: Ints) -> None:
    for row in range(len(times)):
        if before != UNSET and times[row] > before:
            gaps[row] = pass_gap(clock, row, records[0], before, times[row], is_always_open)
        before = times[row]


@inline
def due_time(clock: OpenTime, row: int, hours: Record, now: int, patience: int) -> int:
    """When so much open time will have passed since a row's point."""
    if not hours["pauses"] and next_window(clock.quiet, row, now)[0] > now + patience:
        return now + patience
    time, passed = _walk(clock, row, hours, now, now + REACH, patience)
    return time + patience - passed


@kernel
def _walk(clock: OpenTime, row: int, hours: Record, start: int, end: int, max_open: int) -> tuple[int, int]:
    """Go on to the end, or until so much open time has passed. Returns the time then, and the open time."""
    time = start
    passed = 0
    while time < end and passed < max_open:
        quiet_from, quiet_to = next_window(clock.quiet, row, time)
        if quiet_from <= time:
            time = quiet_to
            continue
        wall = time + clock.offsets[row]
        until = min(time + BIN - wall % BIN, quiet_from, end)
        if hours["pauses"] and (
            opening_hours.is_closed(hours, clock.days, wall)
            or opening_hours.is_closed(hours, clock.days, time + clock.later_offsets[row])
        ):
            time = until
        else:
            taken = min(until - time, max_open - passed)
            passed += taken
            time += taken
    return time, passed
