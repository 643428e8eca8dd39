"""When each key first came."""

import numpy as np

from detectors.arrays import Bools, Ints, grown, kernel
from detectors.state import Stateful
from monitor.stream.slots import Keys


class FirstSeen(Stateful):
    learned = ("firsts", "events")

    def __init__(self) -> None:
        self.firsts: Ints = np.zeros(0, np.int64)
        self.events = 0

    def numbers(self, keys: Keys) -> Ints:
        """For each event, the number in the stream of its key's first event. No two keys share one."""
        self.firsts = grown(self.firsts, keys.slots)
        self.events += len(keys.slots)
        return _first_seen(*keys, self.firsts, self.events - len(keys.slots))


@kernel
def _first_seen(slots: Ints, fresh: Bools, firsts: Ints, events_before: int) -> Ints:
    numbers = np.empty(len(slots), np.int64)
    for row in range(len(slots)):
        if fresh[row]:
            firsts[slots[row]] = events_before + row
        numbers[row] = firsts[slots[row]]
    return numbers
