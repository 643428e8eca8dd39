"""Guesses a config from a sample: by the cells' types, and by the words in the columns' names."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.decode import cells
from monitor.decode.cells import Fault
from monitor.errors import InputError

SAMPLE_ROWS = 20_000

_TIME = {"time", "timestamp", "ts", "date", "datetime", "epoch", "ds", "created", "日期", "时间"}
_ELAPSED = _TIME | {"second", "seconds", "minute", "minutes", "hour", "hours", "day", "days", "step"}
_ID = {"id", "uuid", "guid", "no", "nr", "num", "number", "ref", "reference", "index", "idx", "unnamed", "序号", "编号"}
_LABEL = {"label", "labels", "fraud", "fraudulent", "anomaly", "anomalous", "outlier", "target", "class", "chargeback"}
# Best first.
_KEY = ("card", "cc", "pan", "customer", "account", "user", "client", "series", "metric", "host", "sensor", "key")
_ENTITY = {*_KEY, "merchant", "terminal", "device", "shop", "store", "ip", "instance", "server"}
_CODE = {"zip", "postcode", "mcc", "code", "category", "type", "phone"}
_MONEY = {"amount", "amt", "price", "total", "金额"}
_CURRENCY = {"currency", "ccy"}
_MOSTLY = 0.8
_MOST_CATEGORIES = 50


@dataclass(frozen=True)
class Inferred:
    config: dict[str, Any]
    unused: list[str]


class _Column:
    def __init__(self, name: str, cells_as_read: pa.ChunkedArray) -> None:
        self.name = name
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
        self.parts = re.findall(r"[^\W_]+", spaced) or ["unnamed"]
        self.words = set(self.parts)
        self.text = cells.text(cells_as_read)
        self.filled = len(self.text) - self.text.null_count
        self.distinct = pc.count_distinct(self.text).as_py()
        self.values, faults = cells.numbers(cells_as_read)
        self.numeric = np.count_nonzero(faults == Fault.NONE) > _MOSTLY * (self.filled - np.sum(faults == Fault.NAN))
        self.known = self.values[faults == Fault.NONE]
        self.times, time_faults = cells.times(cells_as_read)
        self.has_time = time_faults == Fault.NONE
        steps = np.diff(self.known)
        self.monotonic = self.numeric and self.distinct > 1 and bool((steps >= 0).all() or (steps <= 0).all())

    @property
    def is_time(self) -> bool:
        if not self.numeric:
            return bool(np.count_nonzero(self.has_time) > _MOSTLY * self.filled)
        return bool(self.words & _TIME) and (self.monotonic or np.median(self.known) > 1e8)

    @property
    def is_label(self) -> bool:
        return bool(self.words & _LABEL) and self.distinct <= 10

    @property
    def is_name(self) -> bool:
        """It tells things apart, and measures nothing, even if it is all digits."""
        if not self.numeric:
            return True
        named = self.parts[-1] in _ID | _CODE | _ENTITY or self.parts[0] == "unnamed"
        return named and bool((self.known == np.floor(self.known)).all())

    @property
    def repeats(self) -> bool:
        return bool(1 < self.distinct < _MOSTLY * self.filled)

    @property
    def key_rank(self) -> tuple[int, int]:
        """Lowest for the likeliest key."""
        if self.words & _CODE:
            return len(_KEY) + 1, -self.distinct
        return next((rank for rank, word in enumerate(_KEY) if word in self.words), len(_KEY)), -self.distinct


def infer(sample: pa.Table, source: str) -> Inferred:
    """No id and no label becomes a model's input."""
    everything = [_Column(name, sample[name]) for name in sample.column_names if name.strip()]
    columns = [column for column in everything if column.filled and not column.is_label]
    time = min((each for each in columns if each.is_time), key=_time_rank, default=None)
    columns = [each for each in columns if not each.is_time and not (each.monotonic and each.words & _ELAPSED)]
    if not time:
        _refuse_unread_times(columns, source)
    values = [each for each in columns if not each.is_name]
    if not values:
        raise InputError(
            f"{source} has no column of numbers to watch among {', '.join(map(repr, sample.column_names))}"
        )
    names = [each for each in columns if each.is_name]
    entities = [each for each in names if each.words & _ENTITY]
    event_id = next((each for each in names if each.words & _ID and each not in entities and not each.repeats), None)
    groups = sorted((each for each in names if each.repeats or each in entities), key=lambda each: each.key_rank)

    fields: dict[str, Any] = {"time": time and time.name, "id": None}
    if event_id and event_id.distinct > 0.99 * event_id.filled:
        fields["id"] = event_id.name
    preset = _preset(time, groups)
    if preset != "records" and groups:
        fields["key"] = groups.pop(0).name
    if preset == "transactions":
        currency = next((each for each in groups if each.words & _CURRENCY), None)
        groups = [each for each in groups if each is not currency]
        others = [each for each in groups if each.distinct > _MOST_CATEGORIES or each.parts[-1] in _ENTITY]
        fields["entities"] = [each.name for each in others if each in entities or each.words & _ID]
        fields["currency"] = currency and currency.name
        groups = [each for each in groups if each not in others]
        values = [each for each in values if each.words & _MONEY] or values
    fields["values"] = [each.name for each in values]
    if preset != "metrics":
        fields["categories"] = [each.name for each in groups if each.distinct <= _MOST_CATEGORIES]

    fields = {role: named for role, named in fields.items() if named}
    used = {name for named in fields.values() for name in ([named] if isinstance(named, str) else named)}
    return Inferred({"preset": preset, "fields": fields}, [each.name for each in everything if each.name not in used])


def _time_rank(column: _Column) -> tuple[bool, bool, int]:
    return column.numeric, not column.words & _TIME, -column.distinct


def _refuse_unread_times(columns: list[_Column], source: str) -> None:
    for column in columns:
        dated = pc.match_substring_regex(column.text, r"^\d{1,2}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4}\b")
        if dated.true_count > _MOSTLY * column.filled:
            raise InputError(
                f"{source}: {column.name!r} holds times such as {column.text.drop_null()[0].as_py()!r}, which are not "
                "ISO 8601; write a config that gives their form in fields.time_format, such as '%d/%m/%Y %H:%M'"
            )


def _preset(time: _Column | None, groups: list[_Column]) -> str:
    """Series tick at a steady step; transactions come when they come."""
    if not time:
        return "records"
    if not groups:
        return "metrics"
    keys = groups[0].text.dictionary_encode().indices.fill_null(-1).to_numpy()[time.has_time]
    times = time.times[time.has_time]
    order = np.lexsort((times, keys))
    gaps = np.diff(times[order])[np.diff(keys[order]) == 0]
    steady = len(gaps) > len(times) / 2 and np.mean(np.abs(gaps - np.median(gaps)) < 0.1 * np.median(gaps)) > 0.6
    return "metrics" if steady else "transactions"
