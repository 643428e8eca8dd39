"""How common each value of a field is."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor.stream.slots import NO_SLOT, Slots

_MEMORY = 50_000  # rows after which a sighting has faded to 1/e
_SIGHTINGS = np.dtype([("weight", np.float64), ("at_row", np.int64)])


class Frequencies(Stateful):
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
            own = sightings[slots[row]]
            now = rows_before + row + 1
            kept = 0.0 if fresh[row] else own["weight"] * np.exp((own["at_row"] - now) / _MEMORY)
            own["weight"] = kept + 1
            own["at_row"] = now
            shares[row] = own["weight"] / (np.expm1(-now / _MEMORY) / np.expm1(-1 / _MEMORY))
    return shares
