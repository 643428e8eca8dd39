"""Times as people and programs write them, as microseconds since 1970."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats, Ints
from detectors.numerics.timestamps import HOUR
from monitor.errors import InputError

EARLIEST = int(np.datetime64("1000-01-01", "us").astype(np.int64))
LATEST = int(np.datetime64("9999-01-01", "us").astype(np.int64))
ZONED = (  # an epoch number, or a time with an offset
    r"(?i)^[-+]?\d*[.,]?\d+(e\+?\d+)?$|(T\d\d|[ :]\d\d?:\d\d)[\d:.,]* ?([ap]m ?)?(z|utc|gmt|[-+]\d\d(:?\d\d)?)+$"
)
NUMERIC_DATE = r"^(?P<first>\d\d?)(?P<mark>[-/. ]) ?(?P<second>\d\d?)[-/. ] ?(?P<year>\d{4}|\d\d)(?:$|[ T,])"
TIME_OF_DAY = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)?\s?([ap]m)?$"
PLAIN_ISO = re.compile(r"[1-8]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?Z?", re.ASCII)

_EPOCH = datetime.fromisoformat("1970-01-01")
_MICROSECOND = timedelta(microseconds=1)
_NO_TIME = np.iinfo(np.int64).min
_EPOCH_LIMITS = np.array([1e11, 1e14, 1e17])  # the largest counts of seconds, milliseconds and microseconds
_EPOCH_UNITS = np.array([1e6, 1e3, 1, 1e-3])  # those units and the nanosecond, in microseconds
_EXCEL_1970 = 25_569  # a spreadsheet's number for 1 January 1970
_DATE_AND_CLOCK = r"^(?P<date>.*?)(?:(?:[t ,:_]| at )+(?P<clock>\d\d?:\d\d.*))?$"
_DATE_TO_WORDS = (
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[-/.,年月日]", " "),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", r" \1 "),
    (r"\s+", " "),
)
_CLOCK_TO_ISO = (
    (r" ?([ap]\.?m\.?|utc|gmt|z$)", ""),
    ("^$", "00:00"),
    (",", "."),
    (r"^(\d:)", r"0\1"),
)
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b")
_FORMS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
_MONTH_FORMS = ("%Y %m", "%m %Y")


def microseconds(stamps: pa.Array) -> Ints:
    """Of timestamps in that unit."""
    counts = stamps.view(pa.int64())
    return np.asarray((counts.fill_null(_NO_TIME) if counts.null_count else counts).to_numpy())


def from_plain_iso(cell: str) -> int:
    """Of one that matches `PLAIN_ISO`."""
    return (datetime.fromisoformat(cell.removesuffix("Z")) - _EPOCH) // _MICROSECOND


def from_count(counts: Floats, time_format: str | None) -> Ints:
    """Epoch numbers, whose size tells their unit; or a spreadsheet's days, which are exact to a millisecond."""
    if time_format == "excel":
        values = ((counts - _EXCEL_1970) * (24 * HOUR // 1000)).round() * 1000
    else:
        values = counts * _EPOCH_UNITS[_EPOCH_LIMITS.searchsorted(np.abs(counts))]
    return np.where(np.abs(values) < LATEST, values.round(), _NO_TIME).astype(np.int64)


def by_pattern(text: pa.Array, pattern: str) -> Ints:
    # One cell with nanoseconds would narrow the range of years for all, and pandas reads "now" off the wall clock.
    text = pc.replace_substring_regex(text, r"(:\d\d[.,]\d{6})\d+|^(?:now|today)$", r"\1")
    try:
        stamps = pd.to_datetime(text.to_numpy(zero_copy_only=False), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"{pattern!r} is no time format: {error}") from None
    return np.array(stamps.as_unit("us").tz_localize(None).to_numpy().view(np.int64))


def from_words(text: pa.Array, order: str | None) -> Ints:
    """Dates that can be read in only one way; and, given their `order`, those such as 01/02/2024.

    >>> from_words(pa.array(["2 Jan 1970", "1/2/1970 12:00 AM", "1970/01/02 00:00 UTC"]), "month-first") // HOUR
    array([24, 24, 24])
    """
    values = np.full(len(text), _NO_TIME)
    iso = np.asarray(pc.match_substring_regex(text, r"^\d{4}(-\d\d-\d\d|\d{4}T)"))
    values[iso] = by_pattern(text.filter(iso), "ISO8601")
    others = np.flatnonzero(values == _NO_TIME)
    if len(others):
        text = pc.ascii_lower(pc.utf8_normalize(text.take(others), "NFKC"))
        parts = pc.extract_regex(pc.replace_substring(text, "\n", " "), _DATE_AND_CLOCK)
        dates = parts.field("date").dictionary_encode()
        clocks = parts.field("clock").dictionary_encode()
        days = _days(dates.dictionary, order)[dates.indices]
        since_midnight = _clocks(clocks.dictionary)[clocks.indices]
        values[others] = np.where((days == _NO_TIME) | (since_midnight == _NO_TIME), _NO_TIME, days + since_midnight)
    return values


def _days(dates: pa.Array, order: str | None) -> Ints:
    for pattern, replacement in _DATE_TO_WORDS:
        dates = pc.replace_substring_regex(dates, pattern, replacement)
    dates = pc.ascii_trim_whitespace(dates)
    values = np.full(len(dates), _NO_TIME)
    unread = np.flatnonzero(pc.match_substring_regex(dates, r"^(\d{1,4}|[a-z]{3})( (\d{1,4}|[a-z]{3})){1,2}$"))
    for form in (*_FORMS.get(order or "", ()), *_PLAIN_FORMS, *_MONTH_FORMS):
        if len(unread):
            values[unread] = by_pattern(dates.take(unread), form)
            unread = unread[values[unread] == _NO_TIME]
    return values


def _clocks(clocks: pa.Array) -> Ints:
    """From midnight in UTC. No clock at all is midnight."""
    morning = np.asarray(pc.match_substring_regex(clocks, r"a\.?m"))
    afternoon = np.asarray(pc.match_substring_regex(clocks, r"p\.?m"))
    twelve = np.asarray(pc.starts_with(clocks, "12:"))
    early = np.asarray(pc.match_substring_regex(clocks, r"^(0?\d|1[01]):"))
    for pattern, replacement in _CLOCK_TO_ISO:
        clocks = pc.replace_substring_regex(clocks, pattern, replacement)
    values = by_pattern(pc.binary_join_element_wise("1970-01-01", clocks, " "), "ISO8601")
    shift = np.zeros(len(values), np.int64)
    shift[afternoon & early] += 12 * HOUR
    shift[morning & twelve] -= 12 * HOUR
    return np.where(values == _NO_TIME, _NO_TIME, values + shift)
