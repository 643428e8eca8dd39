"""Guesses a config from a sample. Each kind of data is recognised and drafted by one function."""

import logging
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from detectors.numerics.timestamps import is_steady
from monitor.common.record_masking import holds_codes
from monitor.config.fields import LABEL_SET
from monitor.decode import cells, numerals
from monitor.decode.inference.profile import CURRENCY, ENTITY, ID, STATUS, TIME, VERDICT, Profile
from monitor.decode.inference.roles import MAX_LEVELS, SAMPLE_ROWS, Roles
from monitor.decode.inference.series_keys import series_keys
from monitor.errors import InputError
from monitor.sources.batch import listed
from monitor.sources.opening import Opened

log = logging.getLogger(__name__)

_MONEY = {"amount", "amt", "price", "total", "金额"}
_SECURITY_CODE = re.compile(r"\d{3,}(\.0)?|.*\d{12}[=^].*")  # or track data
_CHECK = {"cvv", "cvv2", "cvc", "cvc2", "avs", "3ds", "ds", "secure", "eci"}  # whose result is not the payment's
_KIND = {"category", "cat", "mcc", "type", "kind", "channel"}
_OF_THE_CARD = {"bin", "issuer", "brand", "scheme", "country"}
_AFTERMATH = {"refund", "refunded", "reported", "review", "reviewed", "verdict"}  # known only after the event
_LATITUDE = {"lat", "latitude"}
_LONGITUDE = {"lon", "long", "lng", "longitude"}
_MAX_NUMBERED = 256  # of things that a whole number tells apart, such as processors
_SELLER = {"merch", "merchant", "terminal", "shop", "store", "pos", "atm"}


@dataclass(frozen=True)
class Inferred:
    config: dict[str, Any]
    unused: list[str]


@dataclass(frozen=True)
class _Draft:
    preset: str
    fields: dict[str, Any]
    """For each of the config's roles, a column, a list of columns, or None."""
    uses_time: bool = True


def infer(source: Opened) -> Inferred:
    """No id, no label and no security code becomes a model's input."""
    sample = source.sample(SAMPLE_ROWS)
    if not len(sample):
        raise InputError(f"{source.name} has no rows")
    sample = sample.drop_columns([name for name in sample.column_names if _has_security_codes(sample, name)])
    roles = Roles(source, sample)
    if not roles.values:
        raise InputError(f"{source.name} has no column of numbers to watch among {listed(sample.column_names)}")
    times = _event_times(roles, sample)
    draft = (
        _draft_labelled_series(roles, times)
        or _draft_several_keys(roles, times, source, sample)
        or _draft_metrics(roles, times)
        or _draft_transactions(roles, times)
        or _draft_records(roles)
    )

    fields = _time_fields(roles) if draft.uses_time else {}
    for role, chosen in {"id": roles.event_id, **draft.fields}.items():
        if isinstance(chosen, list):
            fields[role] = [each.name for each in chosen]
        elif chosen:
            fields[role] = chosen.name
    fields["decimal"] = source.read_options.decimal or _decimal(draft.fields["values"])
    config: dict[str, Any] = {"preset": draft.preset, "fields": {role: each for role, each in fields.items() if each}}

    used = set()
    for names in fields.values():
        used.update(names if isinstance(names, list) else [names])
    if (label := roles.label) and label.name not in used:
        config["labels"] = {"column": label.name}
        used.add(label.name)
    return Inferred(config, [name for name in source.columns if name not in used and name.strip()])


def _has_security_codes(sample: pa.Table, name: str) -> bool:
    """Which may not be stored. A column of that name may instead have the results of checking them."""
    return holds_codes(name) and any(_SECURITY_CODE.fullmatch(str(cell)) for cell in sample[name].to_pylist())


def _draft_labelled_series(roles: Roles, times: Profile | None) -> _Draft | None:
    """Where the file itself says which columns are labels: a reply of Prometheus, or Telegraf's JSON."""
    if times is None:
        return None
    columns = {each.name: each for each in roles.everything}
    if LABEL_SET in columns:
        return _Draft("metrics", {"key": columns[LABEL_SET], "values": roles.values})
    tags = [each for name, each in columns.items() if name.startswith("tags.")]
    values = [each for name, each in columns.items() if name.startswith("fields.") and each.numeric]
    if tags and values and {"name", "timestamp"} <= columns.keys():
        return _Draft("metrics", {"key": [columns["name"], *tags], "values": values, "time": columns["timestamp"]})
    return None


def _draft_several_keys(roles: Roles, times: Profile | None, source: Opened, sample: pa.Table) -> _Draft | None:
    """A series for each combination of some columns, such as a host and a disk, which ticks at a steady step."""
    if times is None or roles.time is None or not roles.groups:
        return None
    first = roles.groups[0]
    others = [each for each in roles.nominals if each is not first and (each.repeats or each.distinct == 1)]
    numbered = [each for each in roles.values[:-1] if each.is_whole and each.repeats and each.distinct <= _MAX_NUMBERED]
    if _ticks_steadily(times, [first, *others, *numbered]):
        others += numbered
    elif not _ticks_steadily(times, [first, *others]):
        return None
    time_columns = [name for name in (roles.time.name, roles.time_of_day(roles.time.name)) if name]
    names = series_keys(source, sample, time_columns, first.name, [each.name for each in others])
    keys = [each for each in roles.everything if each.name in names]
    if len(keys) == 1:
        return None
    return _Draft("metrics", {"key": keys, "values": [each for each in roles.values if each not in keys]})


def _draft_metrics(roles: Roles, times: Profile | None) -> _Draft | None:
    """One series, or a series for each key that ticks at a steady step."""
    if times is None:
        return None
    key = roles.groups[0] if roles.groups else None
    if key is None:
        if len(roles.values) > 1 and (times.repeats or _are_labelled_events(roles, times)):
            return None  # one series would not share its times
    elif not (_names_one_series(key) or _ticks_steadily(times, [key])):
        return None
    return _Draft("metrics", {"key": key, "values": roles.values})


def _draft_transactions(roles: Roles, times: Profile | None) -> _Draft | None:
    """Events of some key, which come when they come."""
    if times is None or not roles.groups:
        return None
    key, *groups = roles.groups
    currency = next((each for each in groups if each.words & CURRENCY), None)
    groups = [each for each in groups if each is not currency and not _describes(each, key)]
    status = next(filter(_is_status, groups + roles.values), None)
    latitude, longitude = _place(roles.values)
    values = [each for each in roles.values if each is not status and not each.words & (_LATITUDE | _LONGITUDE)]

    entities = []
    categories = []
    for column in groups:
        if column is status and values:
            continue
        # With labels, the classifier makes more of a column than the amounts' baselines do.
        is_feature = column.words & _CHECK or (roles.label and not column.words & _KIND)
        if column is status or (_has_few_levels(column) and column.parts[-1] not in ENTITY and not is_feature):
            categories.append(column)
        elif _names_entities(column):
            entities.append(column)
    if not values:  # a config needs some, so the status and the place give theirs up
        values = roles.values
        status = latitude = longitude = None
    amounts = [each for each in values if each.words & _MONEY]
    flows = [each for each in values if "balance" not in each.words]
    fields = {
        "key": key,
        "entities": entities,
        "values": amounts or flows or values,
        "categories": categories,
        "currency": currency,
        "status": status,
        "latitude": latitude,
        "longitude": longitude,
    }
    fields["features"] = _features(roles, fields)
    return _Draft("transactions", fields)


def _draft_records(roles: Roles) -> _Draft:
    """Any other table of numbers."""
    fields = {"values": roles.values, "categories": list(filter(_has_few_levels, roles.groups))}
    if roles.label:
        fields["features"] = _features(roles, fields)
    # Seconds since a table's start have no calendar, and no delay of labels could be guessed for them.
    counts_from_start = roles.label and roles.time and _counts_from_start(roles.time)
    return _Draft("records", fields, uses_time=not counts_from_start)


def _features(roles: Roles, fields: dict[str, Any]) -> list[Profile]:
    """What has no other role, unless it describes the holder, is a place, or may give the answer away."""
    taken = []
    for chosen in fields.values():
        taken += chosen if isinstance(chosen, list) else [chosen]
    key = fields.get("key")
    features = []
    for column in roles.everything:
        if column in taken or column.words & (VERDICT | _AFTERMATH | _LATITUDE | _LONGITUDE):
            continue
        is_there_or_not = column.distinct == 1 and column.filled < len(column.text)
        is_text = column in roles.nominals and (column.repeats or is_there_or_not)
        is_number = column in roles.values and (column.distinct > 1 or is_there_or_not)
        describes_holder = key and not column.words & _OF_THE_CARD and _describes(column, key)
        if (is_text or is_number) and not describes_holder:
            features.append(column)
    return features


def _names_entities(column: Profile) -> bool:
    """As `device_id` does; `ip_country` and `card_type` only say something of one."""
    is_attribute = _has_few_levels(column) and column.parts[-1] not in ENTITY
    return bool(column.words & (ENTITY | ID)) and not is_attribute


def _are_labelled_events(roles: Roles, times: Profile) -> bool:
    """They are payments, or come when they come."""
    if not roles.label:
        return False
    stamps, read = times.times
    are_payments = any(each.words & {"amount", "amt"} for each in roles.values)
    return are_payments or not is_steady(np.diff(np.sort(stamps[read])).astype(np.int64))


def _event_times(roles: Roles, sample: pa.Table) -> Profile | None:
    """The time column, joined with the time of day if that has a column of its own."""
    if roles.time is None:
        unread = [each.name for each in roles.nominals if each.words & TIME]
        if unread:
            log.warning("%r cannot be read as times, so the rows have none. --time-format gives its form", unread[0])
        return None
    clock = roles.time_of_day(roles.time.name)
    return Profile("time", cells.at_time_of_day(sample[roles.time.name], sample[clock])) if clock else roles.time


def _time_fields(roles: Roles) -> dict[str, Any]:
    if roles.time is None:
        return {}
    name = roles.time.name
    return {"time": name, "time_of_day": roles.time_of_day(name), "time_format": roles.time_format(name)}


def _counts_from_start(time: Profile) -> bool:
    return time.is_below_epoch and time.words == {"time"}


def _names_one_series(key: Profile) -> bool:
    return key.distinct == 1 and not key.words & ENTITY


def _ticks_steadily(time: Profile, key: list[Profile]) -> bool:
    times, read = time.times
    times = times[read]
    _, keys = np.unique(np.column_stack([each.codes[read] for each in key]), axis=0, return_inverse=True)
    order = np.lexsort((times, keys))
    gaps_within_keys = np.diff(times[order])[np.diff(keys[order]) == 0]
    return len(gaps_within_keys) > len(times) / 2 and is_steady(gaps_within_keys)


def _is_status(column: Profile) -> bool:
    return bool(column.words & STATUS) and not column.words & _CHECK and 1 < column.distinct <= MAX_LEVELS


def _has_few_levels(column: Profile) -> bool:
    return column.distinct <= MAX_LEVELS and column.parts[-1] not in ID


def _describes(column: Profile, key: Profile) -> bool:
    """As a holder's name or sex does: it is the same in all of a key's events, and so says nothing of any one."""
    if column.words & ENTITY or key.filled < 2 * key.distinct:
        return False
    pairs = key.codes * (column.distinct + 1) + column.codes
    return len(np.unique(pairs)) <= len(np.unique(key.codes))


def _place(values: list[Profile]) -> tuple[Profile | None, Profile | None]:
    """Where the event took place, which is the merchant's place rather than the holder's home."""

    def best(words: set[str], max_degrees: float) -> Profile | None:
        named = (each for each in values if each.words & words and np.median(np.abs(each.known)) <= max_degrees)
        return max(named, key=lambda each: (bool(each.words & _SELLER), each.distinct), default=None)

    latitude = best(_LATITUDE, 90)
    longitude = best(_LONGITUDE, 180)
    if latitude and longitude and latitude is not longitude:
        return latitude, longitude
    return None, None


def _decimal(values: list[Profile]) -> str | None:
    """For a stream like the sample, which cannot be looked through as a file is."""
    votes = sum((numerals.count_marks(each.text) for each in values if each.has_commas), Counter[str]())
    if votes["comma"] and not votes["point"] and all(each.has_commas or each.is_whole for each in values):
        return "comma"
    return "point" if votes["point"] and not votes["comma"] else None
