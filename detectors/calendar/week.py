"""A series' ordinary week, by the hour: what a special day is measured against."""

import numpy as np

from detectors.arrays import inline
from detectors.numerics.windows import push_front
from detectors.series.stage import Record, clip, ewma, numbers

KEPT = 3  # occurrences, so that one incident is outvoted
HOURS = 168

WEEK = [
    ("weeks", np.float32, (HOURS, KEPT)),  # each hour's means, newest first
    *numbers("hours", "size"),  # how many have been filed, and their mean absolute value
    *numbers("recent_seen", "recent_filed"),  # the means of the last days, and what the table had for them
    *numbers("misses", "miss"),  # how far an hour's mean lies from the usual, in `noise_unit`s
]

_SIZE_MEMORY, _MISS_MEMORY = 500, 200  # hours with a value
_RECENT_HOURS = 100  # on the clock
_MAX_DRIFT = 1.5
_OUTLIER = 4.0  # misses
_MIN_MISSES = 8
_MIN_LEVEL = 0.1  # of the size: an idle hour has noise too
_MIN_CHANGE = 0.05
_BEYOND_CHANCE = 3.5  # misses
_MAX_RATIO = 5.0


@inline
def middle(first: float, second: float, third: float) -> float:
    """The median of those that are known, which come first."""
    if np.isnan(third):
        return first if np.isnan(second) else (first + second) / 2
    return max(min(first, second), min(max(first, second), third))


@inline
def carried(value: float, before: float, after: float) -> float:
    """The value, changed as `before` is into `after`: in proportion, where that has a meaning."""
    if before > 0 and value >= 0 and 0 <= after <= _MAX_RATIO * before:
        return value * after / before
    return value + after - before


@inline
def is_known(series: Record, hour: int) -> bool:
    return not np.isnan(series["weeks"][hour % HOURS, 0])


@inline
def usual(series: Record, hour: int) -> float:
    """In the first week, an earlier day stands in. NaN if no day has had a value at this hour."""
    for days_back in range(7):
        if is_known(series, hour - 24 * days_back):
            return _filed(series, hour - 24 * days_back) * _drift(series)
    return np.nan


@inline
def at_rest(series: Record, hour: int, to_rest_day: int) -> float:
    """The usual at this hour of the weekly day of rest, if chance or a trend cannot explain its difference."""
    ordinary = usual(series, hour)
    if not is_known(series, hour + 24 * to_rest_day):
        return ordinary
    rest = usual(series, hour + 24 * to_rest_day)
    explained = 2 * series["miss"] * noise_unit(series, ordinary) + abs(ordinary * (_drift(series) - 1))
    return rest if abs(rest - ordinary) > explained else ordinary


@inline
def noise_unit(series: Record, level: float) -> float:
    """Noise is taken to grow as the root of the level, as that of a count does."""
    return float(np.sqrt(abs(level) + _MIN_LEVEL * series["size"]))


@inline
def departure(series: Record, mean: float, ordinary: float, hours: float) -> int:
    """The side to which a mean of so many hours lies from the ordinary, beyond chance; or 0."""
    chance = _BEYOND_CHANCE * series["miss"] * noise_unit(series, ordinary) / np.sqrt(min(hours, 4))
    if series["misses"] < _MIN_MISSES or not abs(mean - ordinary) > max(chance, _MIN_CHANGE * abs(ordinary)):
        return 0
    return 1 if mean > ordinary else -1


@inline
def robust_mean(mean: float, size: float, memory: float, seen: float) -> float:
    """A running mean of sizes, which an outlier hardly raises."""
    if mean and seen > _MIN_MISSES:
        size = min(size, _OUTLIER * mean)
    return ewma(mean, size, memory, seen)


@inline
def file(series: Record, hour: int, mean: float, hours_passed: int) -> None:
    """Learn from an ordinary hour."""
    series["hours"] += 1
    series["size"] = ewma(series["size"], abs(mean), _SIZE_MEMORY, series["hours"])
    if is_known(series, hour):
        ordinary = usual(series, hour)
        unit = noise_unit(series, ordinary)
        series["misses"] += 1
        miss = abs(mean - ordinary) / unit if unit else 0.0
        series["miss"] = robust_mean(series["miss"], miss, _MISS_MEMORY, series["misses"])
        kept = np.exp(-hours_passed / _RECENT_HOURS)
        believed = ordinary + clip(mean - ordinary, _OUTLIER * series["miss"] * unit)
        series["recent_seen"] = kept * series["recent_seen"] + believed
        series["recent_filed"] = kept * series["recent_filed"] + _filed(series, hour)
    push_front(series["weeks"][hour % HOURS], mean)


@inline
def _filed(series: Record, hour: int) -> float:
    means = series["weeks"][hour % HOURS]
    return middle(float(means[0]), float(means[1]), float(means[2]))


@inline
def _drift(series: Record) -> float:
    """How far the level has moved since the weeks in the table."""
    if not (series["recent_seen"] > 0 and series["recent_filed"] > 0):
        return 1.0
    return float(min(max(series["recent_seen"] / series["recent_filed"], 1 / _MAX_DRIFT), _MAX_DRIFT))
