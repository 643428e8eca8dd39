"""The features of the `records` preset."""

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.features.inputs import Explain, Features, Finding, Inputs, View, as_given
from monitor.features.slots import NO_SLOT, Keys, Slots

_MEMORY = 50_000  # rows after which a sighting has faded to 1/e
_SIGHTINGS = np.dtype([("weight", np.float64), ("at_row", np.int64)])


class Records(Features):
    """The values as they are, and how rare each category is."""

    learned = ("shares",)

    def __init__(self, config: Config) -> None:
        self.names = config.fields.values
        self.shares = {name: Shares(config.limits.keys) for name in config.fields.categories}

    def extract(self, events: Events, keys: Keys) -> Inputs:
        given = as_given(events.values, self.names)
        if not self.shares:
            return Inputs(given, given)
        columns, explain = [given.values], list(given.explain)
        for name, shares in self.shares.items():
            share = shares.of(events.digests[name])
            columns.append(_rarity(share))
            explain.append(_rarity_explainer(name, events.texts[name], share))
        return Inputs(given, View(np.column_stack(columns), explain))


class Shares(Stateful):
    """The share of recent rows that had each value of a category."""

    learned = ("slots", "sightings", "rows")

    def __init__(self, capacity: int) -> None:
        self.slots = Slots(capacity)
        self.sightings: Array = np.zeros(0, _SIGHTINGS)
        self.rows = 0

    def of(self, digests: Array) -> Floats:
        keys = self.slots.assign(digests)
        self.sightings = grown(self.sightings, keys.slots)
        self.rows += len(digests)
        return _shares(*keys, self.sightings, self.rows - len(digests))


@kernel
def _shares(slots: Ints, fresh: Bools, sightings: Array, rows_before: int) -> Floats:
    shares = np.full(len(slots), np.nan)
    for row in range(len(slots)):
        if slots[row] != NO_SLOT:
            own, now = sightings[slots[row]], rows_before + row + 1
            kept = 0.0 if fresh[row] else own["weight"] * np.exp((own["at_row"] - now) / _MEMORY)
            own["weight"], own["at_row"] = kept + 1, now
            shares[row] = own["weight"] / (np.expm1(-now / _MEMORY) / np.expm1(-1 / _MEMORY))
    return shares


def _rarity(share: Floats) -> Floats:
    """In whole steps of a tenfold, so that chance differences between common values count for nothing."""
    return np.asarray(np.maximum(np.floor(-np.log10(share)) - 1, 0))


def _rarity_explainer(name: str, texts: pa.Array, share: Floats) -> Explain:
    def explain(row: int, expected: float) -> Finding | None:
        if not _rarity(share[row]) > expected:
            return None
        value = texts[row].as_py()
        return Finding(name, value, "a commoner value", f"{name} {value} is rare: 1 row in {1 / share[row]:,.0f}")

    return explain
