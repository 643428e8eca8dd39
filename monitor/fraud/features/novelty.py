"""A merchant, device or category that this key has not had before."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.fraud.features.feature import Feature, Transactions
from monitor.stream.digests import ABSENT

_MEMORY = 200  # events, over which a key's taste for new things is measured
_MAX_KNOWN = 60  # values; a fuller filter would take most new ones for known, so it starts again
_STARTED_AGAIN = 128  # is added to `known`, since a value may then be one that was forgotten

_HABIT = np.dtype([("low", "u8"), ("high", "u8"), ("share", "f4"), ("events", "u1"), ("known", "u1")], align=True)


class Novelty(Stateful):
    """A 128-bit Bloom filter for each key. A first time is the stranger, the more rarely the key has one."""

    learned = ("entities",)

    def __init__(self, key: str, field: str) -> None:
        self.key, self.field = key, field
        self.entities: Array = np.zeros(0, _HABIT)
        self.first_times = np.zeros(0, np.bool_)  # of the last batch: the values that are surely new to their key

    def extract(self, batch: Transactions) -> Feature:
        keys = batch.groups[self.key]
        texts = batch.events.texts[self.field]
        self.entities = grown(self.entities, keys.slots)
        rarity, self.first_times = _novelty_rarity(
            batch.events.digests[self.field], *keys, batch.ignored, self.entities
        )
        first_times = self.first_times

        def explain(row: int) -> Finding | None:
            if not first_times[row]:
                return None
            value = texts[row].as_py()
            return Finding(
                self.field, value, "one that it has had before", f"{self.field} {value} is new to this {self.key}"
            )

        return Feature(self.key, explain, (rarity,)).showing("novelty", rarity)


@kernel
def _novelty_rarity(digests: Array, slots: Ints, fresh: Bools, ignored: Bools, entities: Array) -> tuple[Floats, Bools]:
    rarity, one = np.zeros(len(slots)), np.uint64(1)
    first_times = np.zeros(len(slots), np.bool_)
    for row in range(len(slots)):
        prefetch_ahead(entities, slots, row)
        own = entities[slots[row]]
        if fresh[row] or own["known"] % _STARTED_AGAIN == _MAX_KNOWN:
            own["low"] = own["high"] = own["events"] = own["share"] = 0
            own["known"] = 0 if fresh[row] else _STARTED_AGAIN
        if digests[row] == ABSENT or ignored[row]:
            continue
        low = one << (digests[row] >> np.uint64(58))
        high = one << (digests[row] >> np.uint64(52) & np.uint64(63))
        new = not (own["low"] & low and own["high"] & high)
        if new:
            first_times[row] = own["known"] < _STARTED_AGAIN
            rarity[row] = -np.log10((own["share"] * own["events"] + 0.5) / (own["events"] + 1))
            own["low"], own["high"], own["known"] = own["low"] | low, own["high"] | high, own["known"] + 1
        own["events"] = min(own["events"] + 1, _MEMORY)
        own["share"] += (new - own["share"]) / own["events"]
    return rarity, first_times
