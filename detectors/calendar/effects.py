"""Follows a series hour by hour, and tells what the calendar does to it, now or later."""

import numpy as np

from detectors.arrays import Array, Floats, Ints, inline, kernel
from detectors.calendar import holidays, month_ends, week
from detectors.calendar.days import HOLIDAY, facts_of
from detectors.calendar.holidays import Effect
from detectors.numerics.timestamps import HOUR
from detectors.series.stage import Record, numbers

FOLLOWED = [
    ("begun", np.int64),
    ("hour", np.int64),  # the open one
    ("hours_passed", np.int64),  # since the one before
    *numbers("count", "total"),
    *numbers("usual", "expected"),  # in the open hour; the second is NaN where the calendar makes no difference
    *numbers("rest", "scale"),  # the `Effect` that is expected of the open day
    *numbers("day_hours", "day_seen", "day_usual", "day_rest", "day_miss"),  # its sums
    *week.WEEK,
    *month_ends.MONTH_ENDS,
]
SERIES = np.dtype([*FOLLOWED, *holidays.fields(holidays.KEPT)])

_MAX_HOURS_LATE = 2  # such a point counts for the open hour, as when the clock is put back
_REACH = 2.5  # of a 95% band, in mean absolute errors


@kernel
def turn_to(series: Record, table: Array, hour: int) -> None:
    """Close the open hour and day if this hour is another, and look up what to expect of it."""
    if series["begun"] and series["hour"] - _MAX_HOURS_LATE <= hour <= series["hour"]:
        return
    is_new_day = not series["begun"] or hour // 24 != series["hour"] // 24
    if series["begun"]:
        _close_hour(series, facts_of(table, series["hour"] // 24))
        if is_new_day:
            _close_day(series, facts_of(table, series["hour"] // 24))
    else:
        _begin(series)
    facts = facts_of(table, hour // 24)
    if is_new_day:
        series["rest"], series["scale"] = holidays.expected(series, facts)
    series["hours_passed"] = min(abs(hour - series["hour"]), 24)
    series["hour"] = hour
    series["usual"], series["expected"] = _look_up(series, facts, hour, Effect(series["rest"], series["scale"]))


@inline
def note(series: Record, value: float) -> None:
    series["count"] += 1
    series["total"] += value


@inline
def follow(series: Record, table: Array, wall: int, value: float) -> float:
    """Learn from a point, and return what it would have been on an ordinary day."""
    turn_to(series, table, wall // HOUR)
    note(series, value)
    return value if np.isnan(series["expected"]) else week.carried(value, series["expected"], series["usual"])


@kernel
def follow_all(records: Array, table: Array, walls: Ints, values: Floats) -> None:
    """Learn from a whole series, into the first record."""
    series = records[0]
    for at in range(len(values)):
        if not np.isnan(values[at]):
            follow(series, table, walls[at], values[at])
    turn_to(series, table, series["hour"] + 24)  # its last day counts too


@kernel
def adjust(series: Record, table: Array, walls: Ints, band: Floats, changed: Array) -> None:
    """Turn a forecast of ordinary days into one of the days at `walls`, and mark the steps that have `changed`.

    `band` has rows for the forecast, its lower edge and its upper edge.
    """
    effect = Effect(np.nan, 1.0)
    for at in range(len(walls)):
        hour = walls[at] // HOUR
        facts = facts_of(table, hour // 24)
        if not facts["holiday"] and not facts["month_end"]:
            continue
        if not at or hour // 24 != walls[at - 1] // HOUR // 24:
            effect = holidays.expected(series, facts)
        usual, expected = _look_up(series, facts, hour, effect)
        if np.isnan(expected):
            continue
        changed[at] = True
        ordinary = band[0, at]
        point = week.carried(ordinary, usual, expected)
        doubt = 0.0
        if not np.isnan(effect.rest):
            doubt = _REACH * series["holiday_miss"] * ordinary if series["holidays"] else point - ordinary
        band[0, at] = point
        band[1, at] = point - np.hypot(week.carried(band[1, at], usual, expected) - point, doubt)
        band[2, at] = point + np.hypot(week.carried(band[2, at], usual, expected) - point, doubt)


@inline
def _look_up(series: Record, facts: Record, hour: int, effect: Effect) -> tuple[float, float]:
    """The usual value, and the one to expect if the day makes a difference."""
    usual = week.usual(series, hour)
    if np.isnan(effect.rest):
        return usual, month_ends.expected(series, facts["month_end"], hour, usual)
    return usual, holidays.applied(effect, *_poles(series, facts, hour, True))


@inline
def poles(series: Record, facts: Record, hour: int) -> tuple[float, float]:
    """What the open day's `Effect` applies to at this hour: an ordinary day's value, and the day of rest's."""
    return _poles(series, facts, hour, not np.isnan(series["rest"]))


@kernel
def _poles(series: Record, facts: Record, hour: int, is_holiday: bool) -> tuple[float, float]:
    """Both have the effect of a month's end, if there is one."""
    usual = week.usual(series, hour)
    rest = week.at_rest(series, hour, facts["to_rest_day"]) if is_holiday else usual
    at_month_end = month_ends.expected(series, facts["month_end"], hour, usual)
    if np.isnan(at_month_end):
        return usual, rest
    return at_month_end, week.carried(rest, usual, at_month_end)


@inline
def _begin(series: Record) -> None:
    series["begun"] = 1
    series["weeks"][:] = np.nan


@inline
def _close_hour(series: Record, facts: Record) -> None:
    if not series["count"]:
        return
    hour, usual = series["hour"], series["usual"]
    mean = series["total"] / series["count"]
    series["count"] = series["total"] = 0
    is_holiday = facts["holiday"] == HOLIDAY or not np.isnan(series["rest"])
    if not np.isnan(usual):
        if facts["month_end"] and not is_holiday:
            month_ends.file(series, facts["month_end"], hour, mean, usual)
        # What a month end does is no doing of the holiday's.
        if facts["holiday"] and np.isnan(month_ends.expected(series, facts["month_end"], hour, usual)):
            series["day_hours"] += 1
            series["day_seen"] += mean
            series["day_usual"] += usual
            series["day_miss"] += abs(mean - (usual if np.isnan(series["expected"]) else series["expected"]))
            series["day_rest"] += week.at_rest(series, hour, facts["to_rest_day"])
    if not is_holiday and np.isnan(series["expected"]):
        week.file(series, hour, mean, series["hours_passed"])


@inline
def _close_day(series: Record, facts: Record) -> None:
    hours = series["day_hours"]
    if hours:
        means = series["day_seen"] / hours, series["day_usual"] / hours, series["day_rest"] / hours
        holidays.file(series, facts, *means, series["day_miss"] / hours, hours)
    series["day_hours"] = series["day_seen"] = series["day_usual"] = series["day_rest"] = series["day_miss"] = 0
