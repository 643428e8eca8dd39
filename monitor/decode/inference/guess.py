"""Guesses a config from a sample."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from detectors.numerics.timestamps import is_steady
from monitor.decode import cells, numerals
from monitor.decode.inference.profile import ENTITY, ID, TIME, Profile
from monitor.decode.inference.roles import SAMPLE_ROWS, Roles
from monitor.errors import InputError
from monitor.sources.batch import listed
from monitor.sources.opening import Opened

log = logging.getLogger(__name__)

_MONEY = {"amount", "amt", "price", "total", "金额"}
_CURRENCY = {"currency", "ccy"}
_STATUS = {"status", "result", "outcome", "response", "approved", "declined"}
_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "long", "lng", "longitude"}
_SELLER = {"merch", "merchant", "terminal", "shop", "store", "pos", "atm"}
_MAX_CATEGORIES = 50


@dataclass(frozen=True)
class Inferred:
    config: dict[str, Any]
    unused: list[str]


def infer(source: Opened) -> Inferred:
    """No id and no label becomes a model's input."""
    sample = source.sample(SAMPLE_ROWS)
    if not len(sample):
        raise InputError(f"{source.name} has no rows")
    roles = Roles(source, sample)
    if not roles.values:
        raise InputError(f"{source.name} has no column of numbers to watch among {listed(sample.column_names)}")
    time, groups = roles.time, roles.groups
    if not time and (unread := [each.name for each in roles.names if each.words & TIME]):
        log.warning("%r cannot be read as times, so the rows have none. --time-format gives its form", unread[0])
    clock = roles.time_of_day(time.name) if time else None
    moments = Profile("time", cells.at_time_of_day(sample[time.name], sample[clock])) if time and clock else time
    preset = _preset(moments, groups, len(roles.values))
    named: dict[str, Any] = {"time": time, "id": roles.event_id}
    if preset == "transactions":
        named |= _of_transactions(roles)
    elif preset == "metrics":
        named |= {"key": groups[0] if groups else None, "values": roles.values}
    else:
        named |= {"values": roles.values, "categories": [each for each in groups if _is_category(each)]}

    fields: dict[str, Any] = {}
    for role, chosen in named.items():
        fields[role] = [each.name for each in chosen] if isinstance(chosen, list) else chosen and chosen.name
        if role == "time" and time:
            fields |= {"time_of_day": clock, "time_format": roles.time_format(time.name)}
    fields["decimal"] = source.reading.decimal or _decimal(named["values"])
    config: dict[str, Any] = {"preset": preset, "fields": {role: each for role, each in fields.items() if each}}
    used = {name for each in fields.values() for name in (each if isinstance(each, list) else [each])}
    if label := roles.label:
        config["labels"] = {"column": label.name}
        used.add(label.name)
    return Inferred(config, [name for name in source.columns if name not in used and name.strip()])


def _of_transactions(roles: Roles) -> dict[str, Any]:
    key, *groups = roles.groups
    currency = next((each for each in groups if each.words & _CURRENCY), None)
    groups = [each for each in groups if each is not currency and not _describes(each, key)]
    statuses = (each for each in groups + roles.values if each.words & _STATUS and 1 < each.distinct <= _MAX_CATEGORIES)
    status = next(statuses, None)
    others = [each for each in groups if each is not status and (not _is_category(each) or each.parts[-1] in ENTITY)]
    latitude, longitude = _place(roles.values)
    values = [each for each in roles.values if each is not status and not each.words & (_LATITUDE | _LONGITUDE)]
    if not values:
        values, latitude, longitude, status = roles.values, None, None, None
    flows = [each for each in values if "balance" not in each.words]
    return {
        "key": key,
        "entities": [each for each in others if each in roles.entities or each.words & ID],
        "values": [each for each in values if each.words & _MONEY] or flows or values,
        "categories": [each for each in groups if each not in others and each is not status],
        "currency": currency,
        "status": status,
        "latitude": latitude,
        "longitude": longitude,
    }


def _is_category(column: Profile) -> bool:
    return column.distinct <= _MAX_CATEGORIES and column.parts[-1] not in ID


def _describes(column: Profile, key: Profile) -> bool:
    """As a holder's name or sex does: it is the same in all of a key's events, and so says nothing of any one."""
    if column.words & ENTITY or key.filled < 2 * key.distinct:
        return False
    return len(np.unique(key.codes * (column.distinct + 1) + column.codes)) <= len(np.unique(key.codes))


def _place(values: list[Profile]) -> tuple[Profile | None, Profile | None]:
    """Where the event took place, which is the merchant's place rather than the holder's home."""

    def best(words: set[str], most: float) -> Profile | None:
        named = (each for each in values if each.words & words and np.median(np.abs(each.known)) <= most)
        return max(named, key=lambda each: (bool(each.words & _SELLER), each.distinct), default=None)

    latitude, longitude = best(_LATITUDE, 90), best(_LONGITUDE, 180)
    return (latitude, longitude) if latitude and longitude and latitude is not longitude else (None, None)


def _decimal(values: list[Profile]) -> str | None:
    """For a stream like the sample, which cannot be looked through as a file is."""
    shown = sum((numerals.marks_shown(each.text) for each in values if each.has_commas), Counter[str]())
    if shown["comma"] and not shown["point"] and all(each.has_commas or each.is_whole for each in values):
        return "comma"
    return "point" if shown["point"] and not shown["comma"] else None


def _preset(time: Profile | None, groups: list[Profile], values: int) -> str:
    """Series tick at a steady step; transactions come when they come."""
    if not time or (not groups and time.repeats and values > 1):  # one series would not share its times
        return "records"
    if not groups or (groups[0].distinct == 1 and not groups[0].words & ENTITY):
        return "metrics"
    times, read = time.times
    keys, times = groups[0].codes[read], times[read]
    order = np.lexsort((times, keys))
    gaps = np.diff(times[order])[np.diff(keys[order]) == 0]
    steady = len(gaps) > len(times) / 2 and is_steady(gaps)
    return "metrics" if steady else "transactions"
