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
from detectors.numerics.timestamps import SECOND
from monitor.config.fields import Fields
from monitor.decode import cells
from monitor.decode.inference.profile import MIN_EPOCH, Profile
from monitor.decode.inference.roles import SAMPLE_ROWS, Roles
from monitor.errors import InputError
from monitor.sources.batch import listed, match_columns
from monitor.sources.opening import Opened

_MAX_DISTINCT = 0.8
_NAMES_SERIES = re.compile(r"(?i)(^|[\W_])(id|key|series|metric|host|sensor|device|name)$")
_COUNTS_TIME = re.compile(r"(?i)year|quarter|month|week|day|hour|period|step|t")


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
    source: Opened, time: str | None, value: str | None, key: str | None, time_zone: str | None
) -> Columns:
    """Those that are not named are inferred."""
    if not len(sample := source.sample(SAMPLE_ROWS)):
        raise InputError(f"{source.name} has no rows")
    time, value, key = (name and match_columns([name], source.columns, source.name)[0] for name in (time, value, key))
    match_columns([name for name in (time, value, key) if name], sample.column_names, source.name)
    roles = Roles(source, sample)
    time = time or _time(roles, source.name, [value, key])
    value = value or _value(roles, source.name, [time, key])
    time_of_day, clock = roles.time_of_day(time), sample[time]
    key = key or _key(roles, sample.select([time, *filter(None, [time_of_day])]), [time, value])
    time_format, profile = roles.time_format(time), Profile(time, clock)
    counted = not time_format and profile.numeric and bool(np.median(profile.known) < MIN_EPOCH)
    named: dict[str, Any] = {
        "time": time,
        "time_of_day": time_of_day,
        "time_format": time_format,
        "time_zone": time_zone or "UTC",
    }
    named |= {"values": [value], "key": key}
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


def _time(roles: Roles, source: str, taken: list[str | None]) -> str:
    if roles.time and roles.time.name not in taken:
        return roles.time.name
    others = [each.name for each in roles.everything if each.name not in taken]
    if counting := next(filter(_COUNTS_TIME.fullmatch, others), None):
        return counting
    raise InputError(f"{source} has no column that plainly holds times; name one of {listed(others)} as the time")


def _value(roles: Roles, source: str, taken: list[str | None]) -> str:
    values = [each.name for each in roles.values if each.name not in taken]
    values = values or [each.name for each in roles.numbers if each.name not in taken]
    if not values:
        raise InputError(f"{source} has no column of numbers among {listed([each.name for each in roles.everything])}")
    if len(values) > 1:
        raise InputError(f"{source} has numbers in {listed(values)}; name one of them as the value")
    return values[0]


def _key(roles: Roles, times: pa.Table, taken: list[str]) -> str | None:
    """A weekday or a remark splits a table too, but series share their times or have a telling name."""
    found = next((each for each in roles.groups if each.name not in taken), None)
    shared = len(times.group_by(times.column_names, use_threads=False).aggregate([])) < _MAX_DISTINCT * len(times)
    return found.name if found and (shared or found.distinct == 1 or _NAMES_SERIES.search(found.name)) else None
