"""Columns of any type as numbers, times and text. What a cell becomes never depends on its neighbours."""

from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Floats, Ints
from detectors.contract import LARGEST_VALUE
from monitor import zones


class Fault(IntEnum):
    """Why a record or a cell is unusable. In lower case, these are the reasons that users see."""

    NONE = 0
    MISSING = 1
    NOT_A_NUMBER = 2
    NAN = 3
    INFINITE = 4
    BAD_TIME = 5
    MISSING_TIME = 6
    MISSING_KEY = 7
    DUPLICATE = 8
    WRONG_CELL_COUNT = 9
    INVALID_JSON = 10
    INVALID_UTF8 = 11
    NOT_AN_OBJECT = 12
    TOMBSTONE = 13
    UNKNOWN_SCHEMA = 14
    INVALID_AVRO = 15
    FUTURE_TIME = 16


_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
# Spellings that can mean only one number: a pattern, and the replacements that make it plain. "1,234" is not one.
_SPELLINGS = (
    (r"^[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$", ((",", ""),)),
    (r"^[+-]?(\d{1,3}(\.\d{3})+,\d+|\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)$", ((".", ""), (",", "."))),
    (r"^true$", (("true", "1"),)),
    (r"^false$", (("false", "0"),)),
)
_ZONED = r"(?i)^[-+]?[\d.]+(e\+?\d+)?$|[T ]\d\d[\d:.,]* ?(Z|[-+]\d\d(:?\d\d)?)$"  # an epoch number, or an offset
_EPOCH_LIMITS, _EPOCH_UNITS = np.array([1e11, 1e14, 1e17]), np.array([1e6, 1e3, 1, 1e-3])  # s, ms, us, ns
_EARLIEST, _LATEST = (np.datetime64(day, "us").astype(np.int64) for day in ("1000-01-01", "9999-01-01"))
_NO_TIME = np.iinfo(np.int64).min


def text(column: Any) -> pa.Array:
    """Trimmed text, and null for an empty cell. The number 7 and the text "7" come out alike."""
    column = _plain(column)
    if pa.types.is_floating(column.type):
        # pandas turns whole numbers into floats as soon as one is missing.
        values = column.to_numpy(zero_copy_only=False)
        whole = (np.abs(values) < 2**63) & (values == np.floor(values))
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        column = pc.if_else(whole, digits, pa.array(values, from_pandas=True).cast(pa.string()))
    try:
        column = column.cast(pa.string())
    except pa.ArrowException:
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    column = pc.ascii_trim_whitespace(column)
    empty = pc.equal(column, "")
    return pc.if_else(empty, None, column) if empty.true_count else column


def numbers(column: Any) -> tuple[Floats, Array]:
    """The values, NaN where unusable, and each cell's `Fault`."""
    column = _plain(column)
    # Through text, a decimal or a float32 becomes the same number as it does from a CSV file.
    exact = pa.types.is_integer(column.type) or column.type in (pa.float64(), pa.bool_())
    column = column if exact or _is_text(column) else text(column)
    parsed = _cast(column, pa.float64())
    if parsed is None:
        column = text(column)
        parsed = _spelt_numbers(column)
    values = parsed.to_numpy(zero_copy_only=False)
    usable = np.abs(values) <= LARGEST_VALUE
    faults = np.zeros(len(values), np.int8)
    if usable.all():
        return values, faults
    faults[~usable] = Fault.INFINITE
    faults[np.isnan(values)] = Fault.NAN
    faults[_nulls(parsed)] = Fault.NOT_A_NUMBER
    faults[_nulls(column)] = Fault.MISSING
    return np.where(usable, values, np.nan), faults


def times(column: Any, time_format: str | None = None, zone: str = "UTC") -> tuple[Ints, Array]:
    """Microseconds since 1970, and each cell's `Fault`. A time that names no zone is in `zone`."""
    column = _plain(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        values = _microseconds(column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False))
    elif not time_format and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        values = _from_epoch(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    else:
        column = text(column)
        values = _parsed_times(column, time_format) if time_format else _spelt_times(column)
    faults = np.where((values >= _EARLIEST) & (values <= _LATEST), Fault.NONE, Fault.BAD_TIME).astype(np.int8)
    if column.null_count:
        faults[_nulls(column)] = Fault.MISSING_TIME
    if zone != "UTC":
        on_the_wall = _name_no_zone(column, time_format) & (faults == Fault.NONE)
        values = np.where(on_the_wall, zones.from_wall_clock(values * on_the_wall, zone), values)
    return values, faults


def _name_no_zone(column: pa.Array, time_format: str | None) -> Array | bool:
    if time_format and _is_text(column):
        return "%z" not in time_format.lower()
    if _is_text(column):
        return _nulls(pc.if_else(pc.match_substring_regex(column, _ZONED), column, None))
    return bool(pa.types.is_temporal(column.type) and not getattr(column.type, "tz", None))


def _plain(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _nulls(column: pa.Array) -> Array:
    return np.asarray(column.is_null().to_numpy(zero_copy_only=False))


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The fast way, if it works for every cell. A cast that fails is slow, so a few cells are tried first."""
    try:
        if len(column) > 64:
            column[:16].cast(kind, safe=False)
        return column.cast(kind, safe=False)
    except pa.ArrowInvalid:
        return None


def _spelt_numbers(column: pa.Array) -> pa.Array:
    plain = pc.match_substring_regex(column, _NUMBER)
    if plain.false_count:
        odd = pc.ascii_lower(column.filter(pc.invert(plain)))
        for pattern, replacements in _SPELLINGS:
            respelt = odd
            for old, new in replacements:
                respelt = pc.replace_substring(respelt, old, new)
            odd = pc.if_else(pc.match_substring_regex(odd, pattern), respelt, odd)
        odd = pc.if_else(pc.match_substring_regex(odd, _NUMBER), odd, None)
        column = pc.replace_with_mask(column, pc.invert(plain), odd)
    return column.cast(pa.float64())


def _microseconds(stamps: pa.Array) -> Ints:
    return np.asarray(stamps.cast(pa.int64()).fill_null(_NO_TIME).to_numpy())


def _from_epoch(counts: Floats) -> Ints:
    """The size of each number tells its unit."""
    values = counts * _EPOCH_UNITS[np.searchsorted(_EPOCH_LIMITS, np.abs(counts))]
    return np.where(np.abs(values) < _LATEST, values.round(), _NO_TIME).astype(np.int64)


def _spelt_times(column: pa.Array) -> Ints:
    for zone in (None, "UTC"):
        if (stamps := _cast(column, pa.timestamp("us", zone))) is not None:
            return _microseconds(stamps)
    counts, faults = numbers(column)
    values = _from_epoch(counts)
    words = np.flatnonzero(faults == Fault.NOT_A_NUMBER)
    if len(words):
        # pandas reads "now" and "today" off the wall clock, so a time has to start with its year.
        spelt = column.take(words)
        values[words] = _parsed_times(pc.if_else(pc.match_substring_regex(spelt, r"^\d{4}"), spelt, None), "ISO8601")
    return values


def _parsed_times(column: pa.Array, time_format: str) -> Ints:
    # One cell with nanoseconds would narrow the range of years for all.
    column = pc.replace_substring_regex(column, r"(:\d\d[.,]\d{6})\d+", r"\1")
    stamps = pd.to_datetime(column.to_numpy(zero_copy_only=False), format=time_format, errors="coerce", utc=True)
    return np.asarray(stamps.as_unit("us").tz_localize(None).to_numpy().view(np.int64))
