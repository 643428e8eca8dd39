"""The currency of an event that names none."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, kernel
from detectors.state import Stateful
from monitor.stream.digests import ABSENT
from monitor.stream.slots import Keys


class LastCurrency(Stateful):
    """It is taken to be its key's last, or for a new key the stream's."""

    learned = ("of_keys", "of_stream")

    def __init__(self) -> None:
        self.of_keys: Array = np.zeros(0, np.uint64)
        self.of_stream = np.ones(1, np.uint64)

    def fill(self, digests: Array, keys: Keys) -> Array:
        self.of_keys = grown(self.of_keys, keys.slots)
        return _fill(digests.copy(), *keys, self.of_keys, self.of_stream)


@kernel
def _fill(digests: Array, slots: Ints, fresh: Bools, of_keys: Array, of_stream: Array) -> Array:
    for row in range(len(digests)):
        if digests[row] == ABSENT:
            digests[row] = of_stream[0] if fresh[row] else of_keys[slots[row]]
        of_keys[slots[row]] = of_stream[0] = digests[row]
    return digests
