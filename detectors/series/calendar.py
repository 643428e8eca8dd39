"""What a series did at this time of the last days, or of the last weeks."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.series import codes
from detectors.series.cadence import DAY, MAX_BINS, WEEK
from detectors.series.consensus import MAX_CYCLES, Scale, consensus
from detectors.series.stage import Record, clip, numbers

ERROR_STEP = 129  # codes; an error is kept in one byte, to about an eighth
_CYCLES = MAX_CYCLES, 3  # days and weeks: enough that one incident is outvoted
_DAILY_SLACK = 4  # bins by which a habit may be early or late, where bins are shortest
_TREND_MEMORY, _MAX_TREND_STEP = 1024, 4.0  # bins; spreads

_OPEN_BIN = np.dtype(
    [
        ("bin", np.int64),
        *numbers("count", "total", "error", "usual_value", "usual_error", "has_outage"),
        # The trend: how far a bin lies above the one that is 1, 2, ... cycles older, and how many pairs have said so.
        *((name, np.float64, (MAX_CYCLES,)) for name in ("rises", "pairs")),
    ]
)
CALENDAR = [
    ("open_bins", _OPEN_BIN, (2,)),
    ("days", np.int16, (MAX_BINS[DAY], _CYCLES[DAY])),
    ("weeks", np.int16, (MAX_BINS[WEEK], _CYCLES[WEEK])),
    ("day_errors", np.uint8, (MAX_BINS[DAY], _CYCLES[DAY])),
    ("week_errors", np.uint8, (MAX_BINS[WEEK], _CYCLES[WEEK])),
]


class Table(NamedTuple):
    """By bin and cycle."""

    values: Array
    """The code of the mean value."""
    errors: Array
    """The furthest that a value lay from what was expected, in `ERROR_STEP`s from 1; 0 if unknown."""


@inline
def look_up(
    table: Table, open_bin: Record, moment: Record, season: int, scale: Scale, past: Floats
) -> tuple[float, float]:
    """The usual value and error at a moment, each NaN if unknown. A point in order turns the calendar to its bin.

    `past` is room for a value from each cycle.
    """
    bins, current = moment["bins"][season], moment["bin"][season]
    if not bins:
        return np.nan, np.nan
    if current == open_bin["bin"] and open_bin["count"]:
        return open_bin["usual_value"], open_bin["usual_error"]
    if moment["in_order"] and open_bin["count"]:
        has_trend = season == DAY or not moment["bins"][DAY]  # what the day leaves to the week has none
        if has_trend and not open_bin["has_outage"]:
            _follow_trend(table, bins, open_bin, scale.spread)
        _file(table, bins, open_bin)
        _fill_gap(table, bins, open_bin, current, scale, past)
    value = _usual_value(table, bins, open_bin, current, scale, past)
    error = _habitual_error(table, bins, current)
    if moment["in_order"]:
        open_bin["bin"] = current
        open_bin["usual_value"] = value
        open_bin["usual_error"] = error
    return value, error


@inline
def note(open_bin: Record, value: float, error: float, is_outage: bool) -> None:
    open_bin["has_outage"] = max(open_bin["has_outage"], is_outage)
    open_bin["count"] += 1
    open_bin["total"] += value
    open_bin["error"] = max(open_bin["error"], abs(error))


@inline
def _usual_value(table: Table, bins: int, open_bin: Record, current: int, scale: Scale, past: Floats) -> float:
    for age in range(table.values.shape[1]):
        past[age] = _earlier(table, bins, current, age) + open_bin["rises"][age]
    return consensus(past, table.values.shape[1], scale)


@inline
def _fill_gap(table: Table, bins: int, open_bin: Record, current: int, scale: Scale, past: Floats) -> None:
    """A skipped bin gets its usual value. Or else an old weekend could take a weekday's place, and win the vote."""
    cycles = table.values.shape[1]
    for skipped in range(max(open_bin["bin"] + 1, current - bins * cycles), current):
        usual = _usual_value(table, bins, open_bin, skipped, scale, past)
        table.values[skipped % bins, skipped // bins % cycles] = codes.encode(usual)


@inline
def _earlier(table: Table, bins: int, current: int, age: int) -> float:
    return codes.decode(table.values[current % bins, (current // bins - 1 - age) % table.values.shape[1]])


@inline
def _follow_trend(table: Table, bins: int, open_bin: Record, spread: float) -> None:
    rises, pairs = open_bin["rises"], open_bin["pairs"]
    for age in range(table.values.shape[1]):
        miss = open_bin["total"] / open_bin["count"] - _earlier(table, bins, open_bin["bin"], age) - rises[age]
        if not np.isnan(miss):
            pairs[age] += 1
            rises[age] += clip(miss, _MAX_TREND_STEP * spread) / min(pairs[age], _TREND_MEMORY)
        elif age and not pairs[age]:
            rises[age] = rises[age - 1] + rises[0]


@inline
def _file(table: Table, bins: int, open_bin: Record) -> None:
    cycle, phase = divmod(open_bin["bin"], bins)
    place = cycle % table.values.shape[1]
    table.values[phase, place] = codes.encode(open_bin["total"] / open_bin["count"])
    table.errors[phase, place] = 1 + round(codes.encode(open_bin["error"]) / ERROR_STEP)
    open_bin["count"] = open_bin["total"] = open_bin["error"] = open_bin["has_outage"] = 0


@inline
def _habitual_error(table: Table, bins: int, current: int) -> float:
    """The largest error that most cycles, and at least two, had near this time."""
    slack = _DAILY_SLACK if bins == MAX_BINS[DAY] else 1 if bins > 12 else 0
    first = (current - slack) % bins
    count = 0
    highest = 0
    second = 0
    third = 0
    for cycle in range(table.values.shape[1]):
        peak = 0
        for near in range(first, first + 2 * slack + 1):
            error = table.errors[near if near < bins else near - bins, cycle]
            peak = error if error > peak else peak
        if peak:
            count += 1
        third = max(third, min(second, peak))
        second = max(second, min(highest, peak))
        highest = max(highest, peak)
    if count < 2:
        return np.nan
    habit = second if count < 4 else third
    return codes.decode((habit - 1) * ERROR_STEP)
