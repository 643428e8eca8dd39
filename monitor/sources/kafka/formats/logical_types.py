"""Decimals, dates and times, which Avro, Kafka Connect and Debezium store as bytes and counts."""

import base64
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

Convert = Callable[[Any], Any]

_MAX_HEX_BYTES = 16  # a number or a UUID
_NANOSECOND = 1
_MICROSECOND = 10**3
_MILLISECOND = 10**6
_DAY = 86_400 * 10**9
_LOCAL_1970 = datetime(1970, 1, 1)
_UTC_1970 = _LOCAL_1970.replace(tzinfo=UTC)


def decimal(unscaled: bytes | str | float, scale: int) -> Decimal | float:
    """From two's complement, which JSON has in base64 unless it has the number itself.

    >>> decimal("BNI=", 2), decimal(b"\\xff", 0)
    (Decimal('12.34'), Decimal('-1'))
    """
    if isinstance(unscaled, str):
        unscaled = base64.b64decode(unscaled, validate=True)
    if not isinstance(unscaled, bytes):
        return unscaled
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}E{-scale}")


def text_of_bytes(content: bytes) -> str:
    """Longer binary content keeps its letters and digits as they are, so that masking still finds a card in it.

    >>> text_of_bytes(b"card-7"), text_of_bytes((7).to_bytes(4))
    ('card-7', '00000007')
    """
    text = content.decode(errors="backslashreplace")
    is_text = text.isprintable() and text.encode() == content
    return text if is_text or len(content) > _MAX_HEX_BYTES else content.hex()


def _moment(start: datetime, unit_nanoseconds: int, count: int) -> datetime:
    return start + timedelta(microseconds=count * unit_nanoseconds // _MICROSECOND)


def _date(days: int) -> Any:
    return _moment(_LOCAL_1970, _DAY, days).date()


def _time_of_day(unit_nanoseconds: int, count: int) -> Any:
    return _moment(_LOCAL_1970, unit_nanoseconds, count).time()


def _variable_scale_decimal(parts: dict[str, Any]) -> Decimal | float:
    return decimal(parts["value"], parts["scale"])


_DECIMALS = ("decimal", "org.apache.kafka.connect.data.Decimal")
_CONVERTERS: dict[str, Convert] = {
    "date": _date,
    "time-millis": partial(_time_of_day, _MILLISECOND),
    "time-micros": partial(_time_of_day, _MICROSECOND),
    "timestamp-millis": partial(_moment, _UTC_1970, _MILLISECOND),
    "timestamp-micros": partial(_moment, _UTC_1970, _MICROSECOND),
    "timestamp-nanos": partial(_moment, _UTC_1970, _NANOSECOND),
    "local-timestamp-millis": partial(_moment, _LOCAL_1970, _MILLISECOND),
    "local-timestamp-micros": partial(_moment, _LOCAL_1970, _MICROSECOND),
    "local-timestamp-nanos": partial(_moment, _LOCAL_1970, _NANOSECOND),
    "org.apache.kafka.connect.data.Date": _date,
    "org.apache.kafka.connect.data.Time": partial(_time_of_day, _MILLISECOND),
    "org.apache.kafka.connect.data.Timestamp": partial(_moment, _UTC_1970, _MILLISECOND),
    "io.debezium.data.VariableScaleDecimal": _variable_scale_decimal,
    "io.debezium.time.Date": _date,
    "io.debezium.time.Time": partial(_time_of_day, _MILLISECOND),
    "io.debezium.time.MicroTime": partial(_time_of_day, _MICROSECOND),
    "io.debezium.time.NanoTime": partial(_time_of_day, _NANOSECOND),
    # These are of columns without a zone, so `fields.time_zone` says which they are in.
    "io.debezium.time.Timestamp": partial(_moment, _LOCAL_1970, _MILLISECOND),
    "io.debezium.time.MicroTimestamp": partial(_moment, _LOCAL_1970, _MICROSECOND),
    "io.debezium.time.NanoTimestamp": partial(_moment, _LOCAL_1970, _NANOSECOND),
}


def converter(name: str | None, scale: int | str = 0) -> Convert | None:
    """For the logical type of this name, if there is one. It never raises: a bad value spoils only its own field."""
    if name in _DECIMALS:
        return partial(leniently, partial(decimal, scale=int(scale)))
    return partial(leniently, _CONVERTERS[name]) if name in _CONVERTERS else None


def leniently(convert: Convert, value: Any) -> Any:
    try:
        return convert(value)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        return f"invalid: {value!r}"
