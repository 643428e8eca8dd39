"""What a series did on its last holidays, and on the days next to them.

A holiday lies somewhere between an ordinary day and the weekly day of rest, or else is a multiple of the nearer one.
So two numbers describe it, which carry over to another weekday and give its shape by the hour.
"""

from typing import Any, NamedTuple

import numpy as np

from detectors.arrays import inline, kernel
from detectors.calendar import week
from detectors.calendar.days import HOLIDAY
from detectors.series.stage import Record, ewma, numbers

KEPT = 64  # days, which is some two years
_PAST_DAY = np.dtype(
    [
        ("name", np.int32),
        ("rest", np.float32),
        ("scale", np.float32),
        ("contrast", np.float32),
        ("holiday", np.int8),
        ("departed", np.bool_),
        ("date", np.uint16),  # days since 1970, which may wrap
    ],
    align=True,
)
SHUT = 0.1  # a day with less than this share has had no business
_ANY_NAME = -1
_MIN_INDIFFERENT = 3  # holidays that changed nothing, after which the next is an ordinary day
_PRIOR_DAYS = 0.25  # what the other holidays count for, beside each day of the same name
_PRIOR_CONTRAST = 0.05  # the same in `contrast`
_MISS_MEMORY = 20
_LONG_WEEKEND = 3  # days; one outage may cover holidays that are so close


def fields(kept: int) -> list[Any]:
    """With room for so many days."""
    return [
        ("past_days", _PAST_DAY, (kept,)),
        ("days", np.int64),  # how many have been filed
        *numbers("holidays", "holiday_miss"),  # the mean error of their hours, as a share of the ordinary
    ]


class Effect(NamedTuple):
    rest: float
    """How far the day goes from an ordinary one towards the day of rest, from 0 to 1. NaN for no effect."""
    scale: float


@inline
def applied(effect: Effect, ordinary: float, rest: float) -> float:
    return (ordinary + effect.rest * (rest - ordinary)) * effect.scale


@inline
def contrast(ordinary: float, rest: float) -> float:
    """How well the two kinds of day can be told apart, from 0 to 1."""
    return abs(rest - ordinary) / (abs(rest) + abs(ordinary)) if rest != ordinary else 0.0


@inline
def measured(seen: float, ordinary: float, rest: float, prior: Effect) -> Effect:
    share = min(max((seen - ordinary) / (rest - ordinary), 0.0), 1.0) if rest != ordinary else prior.rest
    nearest = applied(Effect(share, 1.0), ordinary, rest)
    return Effect(share, max(seen / nearest, 0.0) if nearest else prior.scale)


@inline
def expected(series: Record, facts: Record) -> Effect:
    """A first holiday is expected to be like the day of rest. A day next to one has to prove that it differs."""
    if facts["holiday"] == HOLIDAY:
        days, departed = _count(series, _ANY_NAME)
        if days >= _MIN_INDIFFERENT and not departed:
            return Effect(np.nan, 1.0)
        return _mean(series, facts["name"], _mean(series, _ANY_NAME, Effect(1.0, 1.0), 0.0), _PRIOR_DAYS)
    if facts["holiday"]:
        days, departed = _count(series, facts["name"])
        if 2 * departed > days:
            return _mean(series, facts["name"], Effect(0.0, 1.0), _PRIOR_DAYS)
    return Effect(np.nan, 1.0)


@inline
def file(series: Record, facts: Record, seen: float, ordinary: float, rest: float, miss: float, hours: float) -> None:
    """Learn from the means of a day that has ended."""
    if facts["holiday"] == HOLIDAY and ordinary:
        series["holidays"] += 1
        share = min(miss / abs(ordinary), 1.0)
        series["holiday_miss"] = ewma(series["holiday_miss"], share, _MISS_MEMORY, series["holidays"])
    effect = measured(seen, ordinary, rest, Effect(1.0, 1.0))
    day = series["past_days"][series["days"] % len(series["past_days"])]
    day["name"] = facts["name"]
    day["date"] = series["hour"] // 24
    day["holiday"] = facts["holiday"]
    day["rest"] = effect.rest
    day["scale"] = effect.scale
    day["contrast"] = contrast(ordinary, rest)
    day["departed"] = week.departure(series, seen, ordinary, hours) != 0
    series["days"] += 1


@inline
def is_familiar(series: Record, facts: Record) -> bool:
    """Whether the series has been through a day of this name."""
    return _count(series, facts["name"])[0] > 0


@inline
def _is_one(day: Record, name: int) -> bool:
    return bool(day["holiday"] == HOLIDAY if name == _ANY_NAME else day["holiday"] and day["name"] == name)


@inline
def _count(series: Record, name: int) -> tuple[int, int]:
    days = departed = 0
    for place in range(len(series["past_days"])):
        day = series["past_days"][place]
        if _is_one(day, name):
            days += 1
            departed += day["departed"]
    return days, departed


@kernel
def _was_shut_twice(series: Record, name: int) -> bool:
    """On separate occasions."""
    past_days = series["past_days"]
    last_shut = np.int64(-1)
    for number in range(max(series["days"] - len(past_days), 0), series["days"]):
        day = past_days[number % len(past_days)]
        if not _is_one(day, name) or day["scale"] >= SHUT:
            continue
        date = np.int64(day["date"])
        if last_shut >= 0 and abs(date - last_shut) > _LONG_WEEKEND:
            return True
        last_shut = date
    return False


@inline
def _mean(series: Record, name: int, prior: Effect, prior_days: float) -> Effect:
    """One stretch at zero may have been an outage, so such days count only where they are the habit."""
    rests, contrasts = _PRIOR_CONTRAST * prior.rest, _PRIOR_CONTRAST
    scales = shut_scales = 0.0
    days = shut_days = 0
    for place in range(len(series["past_days"])):
        day = series["past_days"][place]
        if not _is_one(day, name):
            continue
        if day["scale"] < SHUT:
            shut_days += 1
            shut_scales += day["scale"]
        else:
            days += 1
            scales += day["scale"]
            rests += day["contrast"] * day["rest"]
            contrasts += day["contrast"]
    if shut_days > days and _was_shut_twice(series, name):
        return Effect(1.0, shut_scales / shut_days)
    if not days:
        return prior
    return Effect(rests / contrasts, (scales + prior_days * prior.scale) / (days + prior_days))
