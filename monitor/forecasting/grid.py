"""A series' own step, and the place of each time on it. Times are microseconds since 1970, in UTC."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from detectors.arrays import Array, Bools, Ints
from detectors.calendar.closed import steps_in
from detectors.numerics.timestamps import (
    DAY,
    HOUR,
    MAX_JITTER,
    MIN_SHARE_ON_GRID,
    SECOND,
    WEEK,
    YEAR,
    calendar_periods,
    infer_step,
)
from monitor.common.wording import counted, duration
from monitor.common.zones import from_wall_clock, wall_clock

_ORIGIN_TIMES = 9  # the latest, which set where in a step the times fall
_MIN_MONTH = 27 * DAY  # February, less a clock change
_MID_MONTH = 15
_LAST_DAY = 30  # of any month, from 0
_FIRST_MONDAY = np.datetime64("0001-01-01")
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday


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

    @property
    def has_days(self) -> bool:
        """Whether each step lies within one day of the calendar."""
        return self.size <= DAY

    @property
    def day_and_week(self) -> tuple[int, int]:
        """In steps; 0 where that is no whole number."""
        return steps_in(DAY, int(self.size)), steps_in(WEEK, int(self.size))

    def places(self, times: Ints) -> Ints:
        return self._places(wall_clock(times, self.zone))

    def times(self, places: Ints) -> Ints:
        return from_wall_clock(self.walls(places), self.zone)

    def after(self, time: int, count: int) -> Ints:
        return self.times(self.places(np.array([time])) + np.arange(1, count + 1))

    @abstractmethod
    def _places(self, walls: Ints) -> Ints: ...

    @abstractmethod
    def walls(self, places: Ints) -> Ints:
        """What the clock of `zone` shows at each."""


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
        return time + self.walls(self._places(wall)) - wall + self.size * np.arange(1, count + 1)

    def _places(self, walls: Ints) -> Ints:
        return (walls - self.origin + self.size // 2) // self.size

    def walls(self, places: Ints) -> Ints:
        return self.origin + places * self.size


class Counts(Even):
    """For times that are plain numbers, such as years or steps."""

    has_days = False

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
    has_days = True

    @property
    def day_and_week(self) -> tuple[int, int]:
        return 1, sum(self.week)

    @property
    def periods(self) -> list[int]:
        return [sum(self.week), round(YEAR / self.size)]

    def _places(self, walls: Ints) -> Ints:
        days = _days(walls, self.time_of_day).astype("M8[D]")
        return np.asarray(np.busday_count(_FIRST_MONDAY, days, self.week), np.int64)

    def walls(self, places: Ints) -> Ints:
        days = np.busday_offset(_FIRST_MONDAY, places, "forward", self.week)
        return _microseconds(days) + self.time_of_day


@dataclass(frozen=True)
class Months(Grid):
    months: int
    origin: int
    day: int
    """Of the month, from 0. In a month that is too short, it is the last."""
    time_of_day: int
    roll: Literal["forward", "backward"] | None = None
    """Where a date goes that falls on a weekend."""

    @property
    def name(self) -> str:
        return {3: "1 quarter", 12: "1 year"}.get(self.months) or counted(self.months, "month")

    def _places(self, walls: Ints) -> Ints:
        months = _nearest_months(walls, self.day)
        return (months - self.origin + self.months // 2) // self.months

    def walls(self, places: Ints) -> Ints:
        months = (self.origin + places * self.months).astype("M8[M]")
        dates = _dates_in(months, self.day)
        if self.roll:
            dates = np.busday_offset(dates, 0, self.roll)
        return _microseconds(dates) + self.time_of_day


@dataclass(frozen=True)
class HalfMonths(Grid):
    days: tuple[int, int]
    """Of the month, as in `Months`."""
    time_of_day: int
    name = "half a month"

    def _places(self, walls: Ints) -> Ints:
        first, second = (2 * _nearest_months(walls, day) + half for half, day in enumerate(self.days))
        return np.where(np.abs(self.walls(first) - walls) <= np.abs(self.walls(second) - walls), first, second)

    def walls(self, places: Ints) -> Ints:
        months, halves = np.divmod(places, 2)
        return _microseconds(_dates_in(months.astype("M8[M]"), np.take(self.days, halves))) + self.time_of_day


def find_grid(times: Ints, zone: str) -> Grid:
    """`times` rise, and there are at least two."""
    step = infer_step(np.diff(times))
    walls = wall_clock(times, zone)
    if step >= _MIN_MONTH and (months := _by_months(walls, step, zone)):
        return _on_working_days(months, walls)
    if abs(step - YEAR / 24) < 3 * DAY and (half_months := _by_half_months(walls, zone)):
        return half_months
    whole_days = round(step / DAY) * DAY
    if step >= DAY and abs(step - whole_days) <= HOUR:
        step = whole_days
    ignores_clock_changes = np.count_nonzero(np.diff(times) % step) < np.count_nonzero(np.diff(walls) % step)
    if step > HOUR and ignores_clock_changes:
        zone = "UTC"
        walls = times
    origin = _origin(walls[-_ORIGIN_TIMES:], step)
    if step == DAY and (business_days := _by_business_days(walls, origin, zone)):
        return business_days
    return Even(zone, step, origin)


def _by_business_days(walls: Ints, time_of_day: int, zone: str) -> BusinessDays | None:
    if walls[-1] - walls[0] < 9 * DAY:  # too short to tell a weekend from a gap
        return None
    by_weekday = np.bincount((_days(walls, time_of_day) + _EPOCH_WEEKDAY) % 7, minlength=7)
    week = by_weekday > by_weekday.max() / 5
    fills_those_days = len(walls) > MIN_SHARE_ON_GRID * week.mean() * _span_days(walls)
    if 5 <= week.sum() < 7 and fills_those_days:
        return BusinessDays(zone, DAY / week.mean(), tuple(week.tolist()), time_of_day)
    return None


def _origin(walls: Ints, step: int) -> int:
    """Where in a step the times fall. Those that jitter around round times, or keep to none, get round ones."""
    offsets = walls % step
    origin = _mode(offsets)
    jitter = np.abs((offsets - origin + step // 2) % step - step // 2)
    exact = np.mean(jitter == 0) > 0.5
    steady = np.mean(jitter < MAX_JITTER * step) > MIN_SHARE_ON_GRID
    far_from_round = MAX_JITTER < origin / step < 1 - MAX_JITTER
    return origin if exact or step >= DAY or (steady and far_from_round) else 0


def _by_months(walls: Ints, step: int, zone: str) -> Months | None:
    count = round(step * 12 / YEAR)
    days, at_end = _days_of_month(walls)
    day = _LAST_DAY if at_end.mean() > MIN_SHARE_ON_GRID else _mode(days)
    on_the_day = np.mean((days == day) | (at_end & (days < day))) > MIN_SHARE_ON_GRID
    even = np.mean(np.abs(np.diff(walls) - step) <= HOUR) > MIN_SHARE_ON_GRID
    if not on_the_day and (even or abs(step - count * YEAR / 12) > 5 * DAY):
        return None
    origin = _mode(_nearest_months(walls, day) % count)
    return Months(zone, count * YEAR / 12, count, origin, day, _mode(walls[-3:] % DAY))


def _on_working_days(grid: Months, walls: Ints) -> Months:
    """The grid that hits the most dates, of the plain one and those that avoid weekends."""
    candidates = [
        grid,
        replace(grid, roll="forward"),
        replace(grid, roll="backward"),
        replace(grid, roll="backward", day=_LAST_DAY),
    ]
    return max(candidates, key=lambda each: np.count_nonzero(each.walls(each._places(walls)) // DAY == walls // DAY))


def _by_half_months(walls: Ints, zone: str) -> HalfMonths | None:
    days, at_end = _days_of_month(walls)
    distinct = np.unique(np.where(at_end, _LAST_DAY, days))
    if len(distinct) != 2 or len(walls) < 4:  # fewer dates may be a fortnight apart by chance
        return None
    return HalfMonths(zone, YEAR / 24, (int(distinct[0]), int(distinct[1])), _mode(walls[-3:] % DAY))


def _days_of_month(walls: Ints) -> tuple[Ints, Bools]:
    """Each day from 0, and whether it is its month's last."""
    months = _months(walls)
    return (walls - _microseconds(months.astype("M8[M]"))) // DAY, _months(walls + DAY) > months


def _dates_in(months: Array, day: int | Ints) -> Array:
    """In a month that is too short for that day, its last."""
    return np.asarray(np.minimum(months.astype("M8[D]") + day, (months + 1).astype("M8[D]") - 1))


def _mode(values: Ints) -> int:
    """Among equals, the latest."""
    distinct, first, counts = np.unique(values[::-1], return_index=True, return_counts=True)
    return int(distinct[np.lexsort((first, -counts))[0]])


def _span_days(walls: Ints) -> float:
    """With no gap counted as more than a week."""
    return float(np.minimum(np.diff(walls), 7 * DAY).sum() / DAY)


def _days(walls: Ints, time_of_day: int) -> Ints:
    return (walls - time_of_day + DAY // 2) // DAY


def _nearest_months(walls: Ints, day: int) -> Ints:
    """The months in which that day is nearest, for a date that wanders over a month's end."""
    return _months(walls - (day - _MID_MONTH) * DAY)


def _months(walls: Ints) -> Ints:
    return walls.astype("M8[us]").astype("M8[M]").astype(np.int64)


def _microseconds(dates: Array) -> Ints:
    return dates.astype("M8[us]").astype(np.int64)
