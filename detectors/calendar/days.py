"""Which days are holidays, lie next to one, or end a month. Days and hours count from 1970, on the wall clock."""

import zlib
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from detectors.arrays import Array, Ints, inline, kernel
from detectors.numerics.timestamps import DAY, YEAR
from detectors.series.stage import Record

if TYPE_CHECKING:
    from holidays import HolidayBase

ORDINARY, HOLIDAY, NEXT_TO_HOLIDAY = range(3)
NO_MONTH_END = 0
MONTH_END = 1  # the last day, where it is a working day
LAST_DAY_OFF = 2  # the last day, where it is not
LAST_WORKING_DAY = 3  # in such a month
FIRST_DAY = 4

DAY_FACTS = np.dtype(
    [
        ("name", np.int32),  # a hash that is the same each year, for a holiday or a day next to one
        ("holiday", np.int8),
        ("month_end", np.int8),
        ("to_rest_day", np.int8),  # days to the weekly day of rest, from 0 to 6
    ],
    align=True,
)

_EPOCH = date(1970, 1, 1)
_YEARS = range(1900, 2200)  # any other day is ordinary
_FIRST_DAY = (date(_YEARS.start, 1, 1) - _EPOCH).days
_DAYS = (date(_YEARS.stop, 1, 1) - _EPOCH).days - _FIRST_DAY
_ONE_DAY = timedelta(days=1)
_SLACK = 10 * DAY  # a mean year is a little off the calendar's, and a pause may begin days before its row
_WEEKEND = {5, 6}
_OWN_DATE = "a holiday"


class Calendar:
    """
    >>> Calendar(["ES-MD"]).holidays(date(2024, 5, 1), date(2024, 5, 31))
    {datetime.date(2024, 5, 1): 'Labor Day', datetime.date(2024, 5, 2): 'Madrid Day'}

    Args:
        holidays: Dates, and codes of the `holidays` package: a country or a market, with a region after a hyphen.

    Raises:
        ValueError: For an unknown code.
    """

    def __init__(self, holidays: Iterable[str | date] = ()) -> None:
        given = list(holidays)
        self._public = [_public_holidays(each) for each in given if isinstance(each, str)]
        self._own = {each for each in given if isinstance(each, date)}
        self.has_holidays = bool(given)
        self._weekend = self._public[0].weekend if self._public else _WEEKEND
        self._table: Array = np.zeros(_DAYS, DAY_FACTS)
        self._filled: set[int] = set()

    def name_of(self, day: date) -> str | None:
        """Of the holiday on that day."""
        for public in self._public:
            if name := public.get(day):
                return str(name)
        return _OWN_DATE if day in self._own else None

    def holidays(self, first: date, last: date) -> dict[date, str]:
        """From the first day to the last."""
        days = (first + timedelta(days=count) for count in range((last - first).days + 1))
        return {day: name for day in days if (name := self.name_of(day))}

    def table(self, walls: Ints, behind: int = 0, ahead: int = 0) -> Array:
        """For `facts_of`. It is right for these times, and for so many microseconds `behind` and `ahead` of them."""
        earliest, latest = _extremes(walls)
        first = _EPOCH.year + (earliest - behind - _SLACK) // YEAR
        last = _EPOCH.year + (latest + ahead + _SLACK) // YEAR
        for year in range(max(first, _YEARS.start), min(last + 1, _YEARS.stop)):
            if year not in self._filled:
                self._fill(year)
        return self._table

    def facts(self, walls: Ints) -> Array:
        """The `DAY_FACTS` of each time's day."""
        return self.table(walls)[np.clip(walls // DAY - _FIRST_DAY, 0, _DAYS - 1)]

    def _fill(self, year: int) -> None:
        start = date(year, 1, 1)
        days = [start + timedelta(days=count) for count in range((date(year + 1, 1, 1) - start).days)]
        facts = self._table[(start - _EPOCH).days - _FIRST_DAY :]
        for place, day in enumerate(days):
            holiday, name = self._holiday(day)
            to_rest_day = (max(self._weekend) - day.weekday()) % 7
            facts[place] = zlib.crc32(name.encode()) >> 1, holiday, self._month_end(day), to_rest_day
        self._filled.add(year)

    def _holiday(self, day: date) -> tuple[int, str]:
        if name := self._yearly_name(day):
            return HOLIDAY, name
        before = self._yearly_name(day - _ONE_DAY)
        after = self._yearly_name(day + _ONE_DAY)
        if not before and not after:
            return ORDINARY, ""
        is_bridge = self._is_off(day - _ONE_DAY) and self._is_off(day + _ONE_DAY) and not self._is_off(day)
        if is_bridge and not self._keeps_its_weekday(day + _ONE_DAY if after else day - _ONE_DAY):
            return NEXT_TO_HOLIDAY, "a bridge day"  # each is too rare to be learned alone
        return NEXT_TO_HOLIDAY, f"before {after}" if after else f"after {before}"

    def _keeps_its_weekday(self, holiday: date) -> bool:
        last_year = (self._yearly_name(holiday - timedelta(weeks=weeks)) for weeks in (52, 53))
        return self._yearly_name(holiday) in last_year

    def _yearly_name(self, day: date) -> str | None:
        name = self.name_of(day)
        return f"{day:%m-%d}" if name == _OWN_DATE else name

    def _is_off(self, day: date) -> bool:
        return day.weekday() in self._weekend or self.name_of(day) is not None

    def _month_end(self, day: date) -> int:
        following = day + _ONE_DAY
        if day.day == 1:
            return FIRST_DAY
        if following.day == 1:
            return LAST_DAY_OFF if self._is_off(day) else MONTH_END
        while following.month == day.month and self._is_off(following):
            following += _ONE_DAY
        return NO_MONTH_END if following.month == day.month or self._is_off(day) else LAST_WORKING_DAY


@lru_cache(maxsize=16)
def calendar_with(holidays: tuple[str | date, ...]) -> Calendar:
    """Shared, so that each year is worked out once."""
    return Calendar(holidays)


def date_of(wall: int) -> date:
    return _EPOCH + timedelta(days=wall // DAY)


@inline
def facts_of(table: Array, day: int) -> Record:
    return table[min(max(day - _FIRST_DAY, 0), _DAYS - 1)]


@kernel
def _extremes(times: Ints) -> tuple[int, int]:
    """On one row, NumPy takes ten times as long."""
    earliest = latest = times[0] if len(times) else 0
    for time in times:
        earliest = min(earliest, time)
        latest = max(latest, time)
    return earliest, latest


def _public_holidays(code: str) -> "HolidayBase":
    import holidays

    country, _, region = code.partition("-")
    try:
        # The names are state, so they must not follow the locale.
        return holidays.country_holidays(country.upper(), region.upper() or None, language="en_US")
    except NotImplementedError:
        regions = holidays.list_supported_countries().get(country.upper())
    if regions is None:
        advice = "write a country such as DE, a country and a region such as ES-MD, or a date such as 2026-12-24"
    else:
        advice = f"the regions of {country.upper()} are {', '.join(regions) or 'not told apart'}"
    raise ValueError(f"no holidays are known for {code!r}; {advice}")
