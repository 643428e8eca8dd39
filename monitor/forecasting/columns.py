"""Which columns hold the time, the value and the key, and the form in which times and keys go back to the user."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from detectors.arrays import Ints
from detectors.forecast.steps import SECOND
from monitor.config.fields import Fields
from monitor.decode import cells
from monitor.errors import InputError
from monitor.infer.guess import infer
from monitor.sources.batch import match_columns

_DIGIT_DATES = {"%Y%m%d": (1900_01_01, 2200_01_01), "%Y%m": (1900_01, 2200_01)}
_MOST_DISTINCT = 0.8
_NAMES_SERIES = re.compile(r"(?i)(^|[\W_])(id|key|series|metric|host|sensor|device|name)$")
_COUNTS_TIME = re.compile(r"(?i)year|quarter|month|week|day|hour|period|step|t")
_LEAST_EPOCH = 1e8  # smaller numbers count something, such as years or steps


@dataclass(frozen=True)
class Columns:
    time: str
    value: str
    key: str | None
    fields: Fields
    counted: bool
    """Times are plain numbers. They are read as seconds, and have no calendar."""
    zoned: bool
    key_type: pa.DataType | None

    def times_as_given(self, times: Ints) -> Any:
        if self.counted:
            return times / SECOND if (times % SECOND).any() else times // SECOND
        stamps = pd.DatetimeIndex(times.astype("M8[us]"))
        return stamps.tz_localize("UTC").tz_convert(self.fields.time_zone) if self.zoned else stamps

    def keys_as_given(self, keys: list[str | None]) -> Any:
        texts = pa.array(keys, pa.string())
        with contextlib.suppress(pa.ArrowInvalid):  # the sample's keys were numbers, and a later one is not
            texts = texts.cast(self.key_type or texts.type)
        return texts.to_pandas().array


def choose_columns(
    sample: pa.Table, source: str, time: str | None, value: str | None, key: str | None,
    time_format: str | None, time_zone: str | None,
) -> Columns:  # fmt: skip
    """Those that are not named are inferred."""
    time, value, key = (name and match_columns([name], sample.column_names, source)[0] for name in (time, value, key))
    if not (time and value and key):
        time, value, key = _inferred(sample, source, time, value, key, time_format)
    clock = sample[time]
    numbers, faults = cells.numbers(clock)
    numbers = numbers[faults == cells.Fault.NONE] if np.mean(faults == cells.Fault.NONE) > 0.5 else numbers[:0]
    time_format = time_format or _digit_date(numbers)
    counted = not time_format and len(numbers) > 0 and bool(np.median(numbers) < _LEAST_EPOCH)
    named = {"time": time, "values": [value], "key": key, "time_format": time_format, "time_zone": time_zone or "UTC"}
    fields = _validated(named)
    # The column's own zone may be a bare offset, which a config could not name.
    zone = "UTC" if counted else time_zone or getattr(clock.type, "tz", None) or "UTC"
    fields = fields.model_copy(update={"time_zone": zone})
    # A time that names its zone comes out the same in any other.
    readings = (cells.times(clock[:100], time_format, each) for each in ("UTC", "Etc/GMT-1"))
    (here, faults), (there, _) = readings
    zoned = zone != "UTC" or bool(time_zone) or bool((here == there)[faults == cells.Fault.NONE].any())
    whole = key and pa.types.is_integer(sample[key].type)
    return Columns(time, value, key, fields, counted, zoned, sample[key].type if whole else None)


def _validated(named: dict[str, Any]) -> Fields:
    try:
        return Fields.model_validate(named)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _digit_date(numbers: Any) -> str | None:
    """The format of dates that are written as one number, such as 20240131."""
    for form, (first, last) in _DIGIT_DATES.items():
        dated = len(numbers) and first <= numbers.min() and numbers.max() < last
        if dated and not cells.times(pa.array(numbers), form)[1].any():
            return form
    return None


def _inferred(
    sample: pa.Table, source: str, time: str | None, value: str | None, key: str | None, time_format: str | None
) -> tuple[str, str, str | None]:
    """Columns that are named take names that leave the inference no doubt, or are hidden from it."""
    others = [name for name in sample.column_names if name not in (time, value, key)]
    if time and value and not others:
        return time, value, key
    shown = {name: sample[name] for name in others if sample.column_names.count(name) == 1}
    if time:
        times, faults = cells.times(sample[time], time_format)
        shown = {"time\0": pa.chunked_array([pa.array(times, pa.timestamp("us"), mask=faults != 0)]), **shown}
    if value:
        shown["value\0"] = pa.chunked_array([np.arange(len(sample)) % 2 + 0.5])
    try:
        config = infer(pa.table(shown), source).config
    except InputError as error:
        advice = str(error).partition("; write a config")
        hint = "; name that column as the time, and give a time format such as '%d/%m/%Y %H:%M'" * bool(advice[1])
        raise InputError(advice[0] + hint) from None
    fields = config["fields"]
    if not (time := time or fields.get("time")):
        if counting := next(filter(_COUNTS_TIME.fullmatch, others), None):
            return _inferred(sample, source, counting, value, key, time_format)
        raise InputError(f"{source} has no column that plainly holds times; name one of {_listed(others)} as the time")
    if not value and len(fields["values"]) > 1:
        raise InputError(f"{source} has numbers in {_listed(fields['values'])}; name one of them as the value")
    # A column such as a weekday or a remark splits a table too, but series share their times or have a telling name.
    found = fields.get("key")
    if not key and found and (len(sample[time].unique()) < _MOST_DISTINCT * len(sample) or _NAMES_SERIES.search(found)):
        key = found
    return time, value or fields["values"][0], key


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
