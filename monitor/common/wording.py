"""Numbers, durations, times and users' text as people read them."""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

SECOND = 1_000_000  # times are microseconds since 1970, in UTC
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def timestamp(time: int, zone: str = "UTC") -> str:
    """RFC 3339.

    >>> timestamp(0), timestamp(0, "Asia/Shanghai")
    ('1970-01-01T00:00:00Z', '1970-01-01T08:00:00+08:00')
    """
    moment = _EPOCH + timedelta(microseconds=time)
    if zone == "UTC":
        return moment.isoformat() + "Z"
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).isoformat()


def clock_time(time: int, zone: str) -> str:
    """As the zone's clocks showed it, to the second."""
    return timestamp(time, zone)[:19].replace("T", " ")


def time_of(stamp: str | None) -> int:
    """The inverse of `timestamp`; 0 for none."""
    if not stamp:
        return 0
    return (datetime.fromisoformat(stamp.removesuffix("Z")) - _EPOCH) // timedelta(microseconds=1)


def duration(seconds: float) -> str:
    """
    >>> duration(0.25), duration(5400)
    ('0.25 s', '1.5 h')
    """
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{rounded(seconds / size, 2):g} {unit}"
    return f"{rounded(float(seconds), 2):g} s"


def decimals_of(value: float, digits: int, distance: float = 0.0) -> int:
    """For so many significant digits, or as many more as show a distance to two digits fewer."""
    sizes = abs(value), distance * 100
    size = min(sizes) or max(sizes) or 1
    return max(digits - 1 - math.floor(math.log10(size)), 0)


def rounded(value: float, digits: int, apart_from: float | None = None) -> float:
    """To so many significant digits, or as many more as keep it apart from another value."""
    return round(value, decimals_of(value, digits, 0.0 if apart_from is None else abs(value - apart_from)))


def number(value: float, apart_from: float | None = None) -> str:
    """
    >>> number(1234.567), number(0.000012345678), number(1e12 + 0.5, apart_from=1e12)
    ('1,235', '1.235e-05', '1,000,000,000,000.5')
    """
    return f"{rounded(value, 4, apart_from):,.15g}"


def as_given(value: float, apart_from: float) -> str:
    """In full if a person may have typed it, and else rounded.

    >>> as_given(12243.21, 30), as_given(5.1185579685821, 2)
    ('12,243.21', '5.119')
    """
    return f"{value:,.15g}" if round(value, 4) == value else number(value, apart_from)


def money(amount: float) -> str:
    """
    >>> money(9.403), money(1234.5), money(900.0)
    ('9.40', '1,234.50', '900')
    """
    return f"{amount:,.2f}".removesuffix(".00")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
