"""Gives each key a slot: its row in every per-key array."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, in_place, inline, kernel, lengthened
from detectors.state import State, Stateful
from monitor.stream.digests import ABSENT

NO_SLOT = -1
_ENTRY = np.dtype([("digest", np.uint64), ("next", np.int32), ("seen_again", np.int32)])
_MIN_CHAINS = 1024


class Keys(NamedTuple):
    slots: Ints
    """`NO_SLOT` where the cell is empty."""
    fresh: Bools
    """The key is new, so whatever its slot holds is another's and must be forgotten."""


class Slots(Stateful):
    """A hash table of at most `capacity` keys.

    It evicts by the CLOCK algorithm: when it is full, a hand goes round the slots to the first key that has not been
    seen again since the hand last passed. So one-off keys leave in the order they came, and never push out a regular.
    """

    learned = ("entries", "used", "evictions", "hand")

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.entries: Array = np.zeros(0, _ENTRY)
        self.used = self.evictions = self.hand = 0
        self._chains = np.zeros(0, np.int32)

    def restore(self, state: State) -> None:
        super().restore(state)
        self._chains = np.zeros(0, np.int32)

    def assign(self, digests: Array) -> Keys:
        needed = min(self.used + len(digests), max(self.capacity, self.used))
        self.entries = lengthened(self.entries, needed)
        if len(self._chains) < 2 * needed:
            self._chains = np.full(max(_MIN_CHAINS, 1 << (2 * needed - 1).bit_length()), NO_SLOT, np.int32)
            _relink(self.entries[: self.used], self._chains)
        keys = Keys(np.empty(len(digests), np.int64), np.zeros(len(digests), np.bool_))
        table = self.entries, self._chains, self.capacity, self.used, self.hand
        self.used, self.hand, evicted = _assign(digests, *table, keys.slots, keys.fresh)
        self.evictions += evicted
        return keys


@inline
def _chain_of(digest: np.uint64, chains: Array) -> int:
    return int(digest >> np.uint64(32)) & (len(chains) - 1)


@inline
def _link(slot: int, entries: Array, chains: Array) -> None:
    chain = _chain_of(entries[slot]["digest"], chains)
    entries[slot]["next"] = chains[chain]
    chains[chain] = slot


@inline
def _unlink(slot: int, entries: Array, chains: Array) -> None:
    chain = _chain_of(entries[slot]["digest"], chains)
    before = chains[chain]
    if before == slot:
        chains[chain] = entries[slot]["next"]
        return
    while entries[before]["next"] != slot:
        before = entries[before]["next"]
    entries[before]["next"] = entries[slot]["next"]


@kernel
def _relink(entries: Array, chains: Array) -> None:
    for slot in range(len(entries)):
        _link(slot, entries, chains)


@in_place
def _assign(
    digests: Array, entries: Array, chains: Array, capacity: int, used: int, hand: int, slots: Ints, fresh: Bools
) -> tuple[int, int, int]:
    evicted = 0
    for row in range(len(digests)):
        if digests[row] == ABSENT:
            slots[row] = NO_SLOT
            continue
        slot = int(chains[_chain_of(digests[row], chains)])
        while slot != NO_SLOT and entries[slot]["digest"] != digests[row]:
            slot = entries[slot]["next"]
        if slot == NO_SLOT:
            if used < capacity:
                slot = used
                used += 1
            else:
                while entries[hand]["seen_again"]:
                    entries[hand]["seen_again"] = False
                    hand = (hand + 1) % used
                slot = hand
                hand = (hand + 1) % used
                evicted += 1
                _unlink(slot, entries, chains)
            entries[slot]["digest"] = digests[row]
            _link(slot, entries, chains)
            fresh[row] = True
        entries[slot]["seen_again"] = not fresh[row]
        slots[row] = slot
    return used, hand, evicted
