"""A number that is looked up once for each key, such as the override that its labels match."""

from collections.abc import Callable

import numpy as np

from detectors.arrays import Bools, Ints, grown, kernel
from monitor.stream.slots import Keys


class SlotMemo:
    """It is no part of the state, so a changed config holds for every key at once. It must see every batch."""

    def __init__(self) -> None:
        self._numbers: Ints = np.zeros(0, np.int64)
        self._is_known: Bools = np.zeros(0, np.bool_)

    def of_rows(self, keys: Keys, look_up: Callable[[int], int]) -> Ints:
        """`look_up` is given a row whose key is new here."""
        self._numbers = grown(self._numbers, keys.slots)
        self._is_known = grown(self._is_known, keys.slots)
        unknown = np.flatnonzero(~self._is_known[keys.slots])
        slots, firsts = np.unique(keys.slots[unknown], return_index=True)
        self._is_known[slots] = True
        is_new = keys.fresh.copy()
        is_new[unknown[firsts]] = True

        numbers = np.empty(len(keys.slots), np.int64)
        for row in np.flatnonzero(is_new).tolist():
            numbers[row] = look_up(row)
        _carry_forward(numbers, keys.slots, is_new, self._numbers)
        return numbers


@kernel
def _carry_forward(numbers: Ints, slots: Ints, is_new: Bools, by_slot: Ints) -> None:
    for row in range(len(slots)):
        if is_new[row]:
            by_slot[slots[row]] = numbers[row]
        numbers[row] = by_slot[slots[row]]
