"""Columns of any type as numbers, times and text. What a cell becomes never depends on its neighbours."""

import contextlib
import re
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Floats, Ints
from detectors.contract import LARGEST_VALUE
from monitor.common import zones
from monitor.common.normal_text import NO_BREAK_SPACE, normalised
from monitor.decode import dates, numerals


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
    TOO_LARGE = 17
    TEXT_TOO_LONG = 18
    TOTALS = 19
    UNCLOSED_QUOTE = 20
    INVALID_PROTOBUF = 21


SHORT_COLUMN = 64
"""So few cells are quicker to look at in Python than to hand to Arrow, whose code is not in the processor's caches."""

_TEXT = pa.string()
_FLOAT = pa.float64()
_LOCAL_TIME = pa.timestamp("us")
_EMPTY = pa.scalar("")
_NO_TEXT = pa.scalar(None, _TEXT)
_GAP = pa.scalar("undefined")  # as Grafana exports one
_ISO_TIMES = (_LOCAL_TIME, pa.timestamp("us", "UTC"))
_SHORT_WORD = 64
_MIN_REPEATS = 8
_PLAIN_TEXT = re.compile("[!-~]*")  # ASCII with no blank
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")


def text(column: Any) -> pa.Array:
    """Trimmed text, and null for an empty cell. The number 7 and the text "7" come out alike."""
    column = _plain(column)
    whole = pa.types.is_integer(column.type)
    if len(column) <= SHORT_COLUMN and (whole or is_text(column)):
        given = column.to_pylist()
        if column.type == _TEXT and all(given) and _PLAIN_TEXT.fullmatch("".join(given)):
            return column
        tidy = [None if cell is None else tidied(str(cell)) for cell in given]
        return column if tidy == given and column.type == _TEXT else pa.array(tidy, _TEXT)
    if pa.types.is_floating(column.type):
        # pandas turns whole numbers into floats as soon as one is missing.
        values = column.to_numpy(zero_copy_only=False)
        exact = (np.abs(values) < np.float64(2**63)) & (values == np.floor(values))
        digits = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(_TEXT)
        column = pc.if_else(exact, digits, pa.array(values, from_pandas=True).cast(_TEXT))
    try:
        column = column.cast(_TEXT)
    except pa.ArrowException:
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], _TEXT)
    content = np.frombuffer(column.buffers()[2] or b"", np.int8)
    if content.min(initial=ord("!")) <= ord(" "):  # as signed bytes, all beyond ASCII are below the space
        if pc.string_is_ascii(column).false_count:
            column = pc.replace_substring_regex(pc.utf8_normalize(column, "NFC"), NO_BREAK_SPACE.pattern, " ")
        column = pc.utf8_trim(column, numerals.BLANKS)
    empty = pc.equal(column, _EMPTY)
    return pc.if_else(empty, None, column) if empty.true_count else column


def tidied(cell: str) -> str | None:
    """`text` of one cell."""
    return normalised(cell).strip(numerals.BLANKS) or None


def numbers(column: Any, decimal: str | None = None) -> tuple[Floats, Array]:
    """The values, NaN where unusable, and each cell's `Fault`. `decimal` settles cells such as "1,234"."""
    column = _plain(column)
    if decimal != "comma" and (plain := _few_like(_PLAIN_NUMBER, column)):
        return np.array([float(cell) for cell in plain]), np.zeros(len(plain), np.int8)
    if words := few_words(column):
        values, faults = zip(*(_number_of(word, decimal) for word in words), strict=True)
        return np.array(values), np.array(faults, np.int8)
    return _numbers(column, decimal)


@lru_cache(maxsize=1024)
def _number_of(cell: str | None, decimal: str | None) -> tuple[float, int]:
    """Small batches repeat the same few words, and finding that one is no number takes long."""
    values, faults = _numbers(pa.array([cell], _TEXT), decimal)
    return float(values[0]), int(faults[0])


def _numbers(column: pa.Array, decimal: str | None) -> tuple[Floats, Array]:
    parsed = column
    if column.type != _FLOAT and not pa.types.is_integer(column.type):
        if not is_text(column):
            decimal = None
            if not pa.types.is_boolean(column.type):
                # Through text, a decimal or a float32 becomes the same number as it does from a CSV file.
                column = text(column)
        parsed = None if decimal == "comma" else cast(column, _FLOAT)
        if parsed is None:
            column = text(column)
            column = pc.if_else(pc.equal(column, _GAP), _NO_TEXT, column)
            parsed = numerals.parse(column, decimal)
    values = parsed.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    usable = np.abs(values) <= LARGEST_VALUE
    faults = np.zeros(len(values), np.int8)
    if np.count_nonzero(usable) == len(usable):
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
        if getattr(column.type, "unit", None) != "us":
            column = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        values = dates.microseconds(column)
    elif time_format and "%" in time_format:
        column = text(column)
        values = dates.by_pattern(column, time_format)
    elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = dates.from_count(column.to_numpy(zero_copy_only=False).astype(np.float64), time_format)
    else:
        column = text(column)
        values = _parse_times(column, time_format)
    faults = np.zeros(len(values), np.int8)
    faults[(values < dates.EARLIEST) | (values > dates.LATEST)] = Fault.BAD_TIME
    if column.null_count:
        faults[_nulls(column)] = Fault.MISSING_TIME
    if zone != "UTC":
        is_local = _name_no_zone(column, time_format) & (faults == Fault.NONE)
        local_times = np.where(is_local, values, 0)  # a bad time could not be converted
        values = np.where(is_local, zones.from_wall_clock(local_times, zone), values)
    return values, faults


def at_time_of_day(days: Any, clock: Any) -> pa.Array:
    """Two columns as one, for `times`."""
    midnight = r"[T ]00:00(:00(\.0+)?)?$"
    return pc.binary_join_element_wise(pc.replace_substring_regex(text(days), midnight, ""), text(clock), " ")


def few_words(column: Any) -> list[str | None]:
    """The cells of a short column that repeats a few short texts, whose readings are worth keeping. Else none."""
    if len(column) > 2 * SHORT_COLUMN or column.type != _TEXT:
        return []
    words: list[str | None] = column.to_pylist()
    distinct = set(words)
    if len(distinct) > 1 + len(words) // _MIN_REPEATS or any(word and len(word) > _SHORT_WORD for word in distinct):
        return []
    return words


def is_text(column: Any) -> bool:
    kind = getattr(column.type, "value_type", None) if pa.types.is_dictionary(column.type) else column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def cast(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The fast way, if it works for every cell. A cast that fails is slow, so a few cells are tried first."""
    try:
        if len(column) > 64:
            column[:16].cast(kind, safe=False)
        return column.cast(kind, safe=False)
    except pa.ArrowInvalid:
        return None


def _few_like(pattern: re.Pattern[str], column: pa.Array) -> list[str]:
    """The cells of a short column, if all are of a plain form that Python reads as Arrow does. Else none."""
    if len(column) > SHORT_COLUMN or column.type != _TEXT or column.null_count:
        return []
    cells: list[str] = column.to_pylist()
    return cells if all(map(pattern.fullmatch, cells)) else []


def _name_no_zone(column: pa.Array, time_format: str | None) -> Array | bool:
    if pa.types.is_temporal(column.type):
        return not getattr(column.type, "tz", None)
    if not is_text(column):
        return time_format == "excel"
    if time_format == "excel" or (time_format and "%" in time_format):
        return "%z" not in time_format.lower()
    return _nulls(pc.if_else(pc.match_substring_regex(column, dates.ZONED), column, None))


def _plain(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column


def _nulls(column: pa.Array) -> Array:
    return np.asarray(column.is_null().to_numpy(zero_copy_only=False))


def _parse_times(column: pa.Array, time_format: str | None) -> Ints:
    if plain := _few_like(dates.PLAIN_ISO, column):
        with contextlib.suppress(ValueError):  # as for February 30
            return np.array([dates.from_plain_iso(cell) for cell in plain])
    for kind in _ISO_TIMES:
        if (stamps := cast(column, kind)) is not None:
            return dates.microseconds(stamps)
    counts = cast(column, _FLOAT) or numerals.parse_counts(column)
    values = dates.from_count(counts.to_numpy(zero_copy_only=False), time_format)
    words = np.flatnonzero(_nulls(counts) & ~_nulls(column))
    if len(words):
        values[words] = dates.from_words(column.take(words), time_format)
    return values
