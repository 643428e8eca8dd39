"""Tells a redelivery from another event that only shares its id."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.stream.digests import ABSENT, paired
from monitor.stream.slots import NO_SLOT, Slots

_FIRST = np.dtype([("key", "u4"), ("event", "u4")])  # some bits of each digest
_UNKNOWN = 0  # the key of an id that an earlier release stored
_SEVERAL = 1
_HIGH_BITS = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_NEW, _REPEATED, _SHARED = range(3)


class Deliveries(NamedTuple):
    is_new: Bools
    slots: Ints
    """That each shares with its redeliveries; `NO_SLOT` where it has no id."""


class Redeliveries(Stateful):
    """An id that has come with several keys is a placeholder such as `N/A`, or is unique only within a key.

    Such an event is a redelivery only if its key, its time and its first value have come with that id too.
    """

    learned = ("ids", "firsts", "shared")

    def __init__(self, config: Config) -> None:
        self.key = config.fields.key
        self.ids = Slots(config.limits.ids, keeps_regulars=False)
        self.firsts: Array = np.zeros(0, _FIRST)  # the event that first had each id
        self.shared = Slots(config.limits.ids, keeps_regulars=False)

    def find(self, events: Events, field: str) -> Deliveries:
        """Among the usable records, since an unusable one does not use up its id."""
        usable = slice(None) if events.usable.all() else events.usable
        ids = events.digests[field][usable]
        keys = events.digests_of(self.key)[usable]
        slots, fresh = self.ids.assign(ids)
        if not self.key:
            return Deliveries(fresh | (slots == NO_SLOT), slots)
        self.firsts = grown(self.firsts, slots)
        values = np.ascontiguousarray(events.values[usable, 0]).view(np.uint64)
        kinds, contents = _compare(slots, fresh, keys, events.time[usable], values, self.firsts)
        is_new = kinds == _NEW
        if np.count_nonzero(is_shared := kinds == _SHARED):
            shared = self.shared.assign(np.where(is_shared, paired(ids, contents), ABSENT))
            is_new |= shared.fresh
            slots[is_shared] = self.ids.capacity + shared.slots[is_shared]
        return Deliveries(is_new, slots)


@inline
def _mixed(bits: np.uint64) -> np.uint64:
    return (bits ^ bits >> _HIGH_BITS) * _ODD


@kernel
def _compare(slots: Ints, fresh: Bools, keys: Array, times: Ints, values: Array, firsts: Array) -> tuple[Array, Array]:
    """Each record's kind, and a digest of its key, time and value."""
    kinds = np.full(len(slots), _NEW, np.int8)
    contents = np.empty(len(slots), np.uint64)
    for row in range(len(slots)):
        contents[row] = _mixed(_mixed(keys[row] ^ np.uint64(times[row])) ^ values[row])
        if slots[row] == NO_SLOT:
            continue
        first = firsts[slots[row]]
        key = max(np.int64(keys[row] >> _HIGH_BITS), _SEVERAL + 1)
        event = np.int64(contents[row] >> _HIGH_BITS)
        if fresh[row]:
            first["key"] = key
            first["event"] = event
        elif first["key"] == key or first["key"] == _UNKNOWN or first["event"] == event:
            kinds[row] = _REPEATED
        else:
            first["key"] = _SEVERAL
            kinds[row] = _SHARED
    return kinds, contents
