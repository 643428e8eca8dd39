"""Which columns hold the time, the value and the key, and the form in which times and keys go back to the user."""

import contextlib
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from detectors.arrays import Ints
from detectors.numerics.timestamps import SECOND
from monitor.config.fields import Fields
from monitor.decode import cells
from monitor.decode.inference.profile import Profile
from monitor.decode.inference.roles import SAMPLE_ROWS, Roles
from monitor.errors import InputError
from monitor.sources.batch import listed, match_columns
from monitor.sources.opening import Opened

_TIMES_TO_INSPECT = 100  # for a zone of their own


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
    sample = source.sample(SAMPLE_ROWS)
    if not len(sample):
        raise InputError(f"{source.name} has no rows")
    time = _matched(time, source, sample)
    value = _matched(value, source, sample)
    key = _matched(key, source, sample)
    roles = Roles(source, sample)
    time = time or _infer_time(roles, source.name, taken=[value, key])
    value = value or _infer_value(roles, source.name, taken=[time, key])
    key = key or roles.series_key(time, value)

    time_cells = sample[time]
    time_format = roles.time_format(time)
    counted = not time_format and Profile(time, time_cells).is_below_epoch
    fields = _validated(
        time=time,
        time_of_day=roles.time_of_day(time),
        time_format=time_format,
        time_zone=time_zone or "UTC",
        values=[value],
        key=key,
    )
    # The column's own zone may be a bare offset, which a config could not name.
    zone = "UTC" if counted else time_zone or getattr(time_cells.type, "tz", None) or "UTC"
    fields = fields.model_copy(update={"time_zone": zone})
    zoned = zone != "UTC" or bool(time_zone) or _name_their_zone(time_cells[:_TIMES_TO_INSPECT], time_format)
    key_type = sample[key].type if key and pa.types.is_integer(sample[key].type) else None
    return Columns(time, value, key, fields, counted, zoned, key_type)


def _matched(name: str | None, source: Opened, sample: pa.Table) -> str | None:
    """The source's own name for a column, which each of its files must have."""
    if not name:
        return name
    matched = match_columns([name], source.columns, source.name)
    match_columns(matched, sample.column_names, source.name)
    return matched[0]


def _name_their_zone(times: pa.ChunkedArray, time_format: str | None) -> bool:
    """A time that names its zone comes out the same in any other."""
    in_utc, faults = cells.times(times, time_format, "UTC")
    elsewhere, _ = cells.times(times, time_format, "Etc/GMT-1")
    return bool((in_utc == elsewhere)[faults == cells.Fault.NONE].any())


def _validated(**named: Any) -> Fields:
    try:
        return Fields.model_validate(named)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _infer_time(roles: Roles, source: str, taken: list[str | None]) -> str:
    if time := roles.series_time(taken):
        return time
    others = [each.name for each in roles.everything if each.name not in taken]
    raise InputError(f"{source} has no column that plainly holds times; name one of {listed(others)} as the time")


def _infer_value(roles: Roles, source: str, taken: list[str | None]) -> str:
    values = roles.series_values(taken)
    if not values:
        raise InputError(f"{source} has no column of numbers among {listed([each.name for each in roles.everything])}")
    if len(values) > 1:
        raise InputError(f"{source} has numbers in {listed(values)}; name one of them as the value")
    return values[0]
