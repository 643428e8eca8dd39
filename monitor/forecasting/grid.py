"""A series' own step, and the place of each time on it. Times are microseconds since 1970, in UTC."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from detectors.arrays import Array, Bools, Ints
from detectors.numerics.timestamps import (
    DAY,
    HOUR,
    MAX_JITTER,
    MIN_SHARE_ON_GRID,
    SECOND,
    YEAR,
    calendar_periods,
    infer_step,
)
from monitor.common.wording import counted, duration
from monitor.common.zones import from_wall_clock, wall_clock


@dataclass(frozen=True)
class Grid(ABC):
    """Places follow the wall clock of `zone`, as seasons do."""

    zone: str
    size: float
    """The mean length of a step."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def periods(self) -> list[int]:
        """Those that the calendar suggests."""
        return calendar_periods(self.size)

    def places(self, times: Ints) -> Ints:
        return self._places(wall_clock(times, self.zone))

    def times(self, places: Ints) -> Ints:
        return from_wall_clock(self._walls(places), self.zone)

    def after(self, time: int, count: int) -> Ints:
        return self.times(self.places(np.array([time])) + np.arange(1, count + 1))

    @abstractmethod
    def _places(self, walls: Ints) -> Ints: ...

    @abstractmethod
    def _walls(self, places: Ints) -> Ints: ...


@dataclass(frozen=True)
class Even(Grid):
    size: int
    origin: int

    @property
    def name(self) -> str:
        return duration(self.size / SECOND)

    def after(self, time: int, count: int) -> Ints:
        if self.size > HOUR:
            return super().after(time, count)
        # Short steps run straight through a clock change.
        wall = wall_clock(np.array([time]), self.zone)
        return time + self._walls(self._places(wall)) - wall + self.size * np.arange(1, count + 1)

    def _places(self, walls: Ints) -> Ints:
        return (walls - self.origin + self.size // 2) // self.size

    def _walls(self, places: Ints) -> Ints:
        return self.origin + places * self.size


class Counts(Even):
    """For times that are plain numbers, such as years or steps."""

    @classmethod
    def of(cls, times: Ints) -> "Counts":
        step = infer_step(np.diff(times))
        return cls("UTC", step, int(times[-1] % step))

    @property
    def name(self) -> str:
        return f"{self.size / SECOND:g}"

    @property
    def periods(self) -> list[int]:
        return []


@dataclass(frozen=True)
class BusinessDays(Grid):
    week: tuple[bool, ...]
    """The days that have data, from Monday."""
    time_of_day: int
    name = "1 business day"

    @property
    def periods(self) -> list[int]:
        return [sum(self.week), round(YEAR / self.size)]

    def _places(self, walls: Ints) -> Ints:
        days = _days(walls, self.time_of_day).astype("M8[D]")
        first = np.datetime64("0001-01-01")
        return np.asarray(np.busday_count(first, days, self.week), np.int64)

    def _walls(self, places: Ints) -> Ints:
        days = np.busday_offset(np.datetime64("0001-01-01"), places, "forward", self.week)
        return _counts(days) + self.time_of_day


@dataclass(frozen=True)
class Months(Grid):
    months: int
    origin: int
    day: int
    """Of the month, from 0. In a month that is too short, it is the last."""
    time_of_day: int

    @property
    def name(self) -> str:
        return {3: "1 quarter", 12: "1 year"}.get(self.months) or counted(self.months, "month")

    def _places(self, walls: Ints) -> Ints:
        months = _months(walls - (self.day - 15) * DAY)  # the nearest, for a date that wanders over a month's end
        return (months - self.origin + self.months // 2) // self.months

    def _walls(self, places: Ints) -> Ints:
        months = (self.origin + places * self.months).astype("M8[M]")
        return np.minimum(_counts(months) + self.day * DAY, _counts(months + 1) - DAY) + self.time_of_day


def find_grid(times: Ints, zone: str) -> Grid:
    """`times` rise, and there are at least two."""
    step, walls = infer_step(np.diff(times)), wall_clock(times, zone)
    if step >= 27 * DAY and (months := _by_months(walls, step, zone)):
        return months
    if step >= DAY and abs(step - round(step / DAY) * DAY) <= HOUR:
        step = round(step / DAY) * DAY
    if step > HOUR and np.count_nonzero(np.diff(times) % step) < np.count_nonzero(np.diff(walls) % step):
        zone, walls = "UTC", times  # it takes no notice of clock changes
    origin = _origin(walls[-9:], step)
    if step == DAY and walls[-1] - walls[0] >= 9 * DAY:
        by_weekday = np.bincount((_days(walls, origin) + 3) % 7, minlength=7)
        week = by_weekday > by_weekday.max() / 5
        if 5 <= week.sum() < 7 and len(walls) > MIN_SHARE_ON_GRID * week.mean() * _span_days(walls):
            return BusinessDays(zone, DAY / week.mean(), tuple(week.tolist()), origin)
    return Even(zone, step, origin)


def _origin(walls: Ints, step: int) -> int:
    """Where in a step the times fall. Those that jitter around round times, or keep to none, get round ones."""
    offsets = walls % step
    origin = _commonest(offsets)
    astray = np.abs((offsets - origin + step // 2) % step - step // 2)
    exact, steady = np.mean(astray == 0) > 0.5, np.mean(astray < MAX_JITTER * step) > MIN_SHARE_ON_GRID
    return origin if exact or step >= DAY or (steady and MAX_JITTER < origin / step < 1 - MAX_JITTER) else 0


def _by_months(walls: Ints, step: int, zone: str) -> Months | None:
    count, months = round(step * 12 / YEAR), _months(walls)
    days = (walls - _counts(months.astype("M8[M]"))) // DAY
    at_end: Bools = _months(walls + DAY) > months
    day = 30 if at_end.mean() > MIN_SHARE_ON_GRID else _commonest(days)
    on_the_day = np.mean((days == day) | (at_end & (days < day))) > MIN_SHARE_ON_GRID
    even = np.mean(np.abs(np.diff(walls) - step) <= HOUR) > MIN_SHARE_ON_GRID
    if not on_the_day and (even or abs(step - count * YEAR / 12) > 5 * DAY):
        return None
    origin = _commonest(_months(walls - (day - 15) * DAY) % count)
    return Months(zone, count * YEAR / 12, count, origin, day, _commonest(walls[-3:] % DAY))


def _commonest(values: Ints) -> int:
    """Among equals, the latest."""
    distinct, first, counts = np.unique(values[::-1], return_index=True, return_counts=True)
    return int(distinct[np.lexsort((first, -counts))[0]])


def _span_days(walls: Ints) -> float:
    """With no gap counted as more than a week."""
    return float(np.minimum(np.diff(walls), 7 * DAY).sum() / DAY)


def _days(walls: Ints, time_of_day: int) -> Ints:
    return (walls - time_of_day + DAY // 2) // DAY


def _months(walls: Ints) -> Ints:
    return walls.astype("M8[us]").astype("M8[M]").astype(np.int64)


def _counts(dates: Array) -> Ints:
    return dates.astype("M8[us]").astype(np.int64)
