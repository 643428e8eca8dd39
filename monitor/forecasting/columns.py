"""Which columns hold the time, the value and the key, and the form in which times and keys go back to the user."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from detectors.arrays import Ints
from detectors.numerics.timestamps import SECOND
from monitor.common.label_sets import parse_labels
from monitor.config.fields import Fields
from monitor.decode import cells
from monitor.decode.inference.profile import Profile
from monitor.decode.inference.roles import SAMPLE_ROWS, Roles
from monitor.decode.inference.series_keys import series_keys
from monitor.errors import InputError, plain_message
from monitor.sources.batch import listed, match_columns
from monitor.sources.opening import Opened

_TIMES_TO_INSPECT = 100  # for a zone of their own
_OWN_COLUMNS = ("key", "time", "forecast", "lower", "upper")  # of the forecasts


@dataclass(frozen=True)
class Columns:
    time: str
    value: str
    fields: Fields
    counted: bool
    """Times are plain numbers. They are read as seconds, and have no calendar."""
    zoned: bool
    key_types: dict[str, pa.DataType]
    """Of each key column."""

    @property
    def key(self) -> str | None:
        return self.fields.key

    def times_as_given(self, times: Ints) -> Any:
        if self.counted:
            return times / SECOND if (times % SECOND).any() else times // SECOND
        stamps = pd.DatetimeIndex(times.astype("M8[us]"))
        return stamps.tz_localize("UTC").tz_convert(self.fields.time_zone) if self.zoned else stamps

    def keys_as_given(self, keys: list[str | None]) -> dict[str, Any]:
        """The column `key`; and where the key has several parts, a column for each."""
        if len(self.key_types) < 2:
            return {"key": _typed(keys, *self.key_types.values())}
        labels = [parse_labels(key or "") for key in keys]
        columns = {"key": _typed(keys)}
        for name, kind in self.key_types.items():
            heading = f"key_{name}" if name in _OWN_COLUMNS else name
            columns[heading] = _typed([each.get(name) for each in labels], kind)
        return columns


def _typed(cells: list[str | None], kind: pa.DataType | None = None) -> Any:
    texts = pa.array(cells, pa.string())
    if kind and pa.types.is_integer(kind):
        with contextlib.suppress(pa.ArrowInvalid):  # the sample's keys were numbers, and a later one is not
            texts = texts.cast(kind)
    return texts.to_pandas().array


def choose_columns(
    source: Opened, time: str | None, value: str | None, key: str | Sequence[str] | None, time_zone: str | None
) -> Columns:
    """Those that are not named are inferred."""
    sample = source.sample(SAMPLE_ROWS)
    if not len(sample):
        raise InputError(f"{source.name} has no rows")
    time = _matched(time, source, sample)
    value = _matched(value, source, sample)
    keys = [str(_matched(name, source, sample)) for name in ([key] if isinstance(key, str) else key or ()) if name]
    roles = Roles(source, sample)
    time = time or _infer_time(roles, source.name, taken=[value, *keys])
    value = value or _infer_value(roles, source.name, taken=[time, *keys])
    keys = keys or _infer_keys(roles, source, sample, time, value)

    time_cells = sample[time]
    time_format = roles.time_format(time)
    counted = not time_format and Profile(time, time_cells).is_below_epoch
    fields = _validated(
        time=time,
        time_of_day=roles.time_of_day(time),
        time_format=time_format,
        time_zone=time_zone or "UTC",
        values=[value],
        key=keys,
    )
    # The column's own zone may be a bare offset, which a config could not name.
    zone = "UTC" if counted else time_zone or getattr(time_cells.type, "tz", None) or "UTC"
    fields = fields.model_copy(update={"time_zone": zone})
    zoned = zone != "UTC" or bool(time_zone) or _name_their_zone(time_cells[:_TIMES_TO_INSPECT], time_format)
    return Columns(time, value, fields, counted, zoned, {name: sample[name].type for name in keys})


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
        raise InputError(plain_message(error.errors()[0])) from None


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


def _infer_keys(roles: Roles, source: Opened, sample: pa.Table, time: str, value: str) -> list[str]:
    """The likeliest key; and with it the further columns that leave one row for each time, if there are such."""
    first = roles.series_key(time, value)
    if first is None:
        return []
    times = [name for name in (time, roles.time_of_day(time)) if name]
    candidates = [each.name for each in roles.nominals if each.repeats or each.distinct == 1]
    return series_keys(
        source, sample, times, first, [name for name in candidates if name not in (first, value, *times)]
    )
