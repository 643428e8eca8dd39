"""Gives each key a slot: its row in every per-key array."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Ints, in_place, inline, kernel, lengthened
from detectors.numerics.prefetch import AHEAD, prefetch
from detectors.state import State, Stateful
from monitor.stream.digests import ABSENT

NO_SLOT = -1
_ENTRY = np.dtype([("digest", np.uint64), ("next", np.int32), ("seen_again", np.int32)])
_MIN_CHAINS = 1024
_MAX_REGULARS = 0.9  # of the slots; the rest are for new keys to show whether they come back
_MIN_GHOSTS = 65_536
_HIGH_BITS = np.uint64(32)


class Keys(NamedTuple):
    slots: Ints
    """`NO_SLOT` where the cell is empty."""
    fresh: Bools
    """The key is new, so whatever its slot holds is another's and must be forgotten."""


class Slots(Stateful):
    """A hash table of at most `capacity` keys.

    When it is full, a hand goes round the slots to the first key that has not been seen again, as in CLOCK. The hand
    ages the regulars only while they are too many, so one-off keys leave in the order they came and push out none.
    As in 2Q, an evicted key leaves a ghost, and is a regular at once if it comes back. So a new population of keys
    displaces one that has gone.
    """

    learned = ("entries", "used", "evictions", "hand", "ghosts")

    def __init__(self, capacity: int, keeps_regulars: bool = True) -> None:
        """Without `keeps_regulars` it is plain CLOCK, which keeps about the latest keys."""
        self.capacity, self.keeps_regulars = capacity, keeps_regulars
        self.ghosts: Array = np.zeros(0, np.uint32)  # some bits of an evicted digest, at a place that others give
        self.returned: Bools = np.zeros(0, np.bool_)
        """For each of the last digests, whether it had been evicted."""
        self._regulars = 0
        self.entries: Array = np.zeros(0, _ENTRY)
        self.used = self.evictions = self.hand = 0
        self._chains = np.zeros(0, np.int32)

    def restore(self, state: State) -> None:
        super().restore(state)
        self._reindex()

    def assign(self, digests: Array) -> Keys:
        needed = min(self.used + len(digests), max(self.capacity, self.used))
        self.entries = lengthened(self.entries, needed)
        if len(self._chains) < 2 * needed:
            self._chains = np.full(max(_MIN_CHAINS, 1 << (2 * needed - 1).bit_length()), NO_SLOT, np.int32)
            _relink(self.entries[: self.used], self._chains)
        if self.keeps_regulars and not len(self.ghosts) and self.used + len(digests) > self.capacity:
            self.ghosts = np.zeros(max(self.capacity, _MIN_GHOSTS), np.uint32)
        keys = Keys(np.empty(len(digests), np.int64), np.zeros(len(digests), np.bool_))
        self.returned = np.zeros(len(digests), np.bool_)
        table = self.entries, self._chains, self.ghosts, self.capacity, self.keeps_regulars
        counts = self.used, self.hand, self._regulars
        self.used, self.hand, self._regulars, evicted = _assign(digests, *table, *counts, *keys, self.returned)
        self.evictions += evicted
        return keys

    def find(self, digests: Array) -> Ints:
        """`NO_SLOT` for a key that has none. Unlike `assign` it changes nothing, and takes time for every slot."""
        known = self.entries["digest"][: self.used].tolist()
        slot_of = {digest: slot for slot, digest in enumerate(known)}
        distinct, places = np.unique(digests, return_inverse=True)
        return np.array([slot_of.get(digest, NO_SLOT) for digest in distinct.tolist()], np.int64)[places]

    def forget(self, slots: Ints) -> None:
        """Their keys are new if they come again, and the slots are the first to be given away."""
        self.entries["digest"][slots] += np.uint64(1)  # which is no key's
        self.entries["seen_again"][slots] = 0
        self._reindex()

    def _reindex(self) -> None:
        self._regulars = int(np.count_nonzero(self.entries["seen_again"]))
        self._chains = np.zeros(0, np.int32)


@inline
def _chain_of(digest: np.uint64, chains: Array) -> int:
    return int(digest >> _HIGH_BITS) & (len(chains) - 1)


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


@inline
def _prefetch_chains(digests: Array, row: int, entries: Array, chains: Array) -> None:
    """For the digests that follow `row`: first where a chain starts, and some rows later its first entry."""
    if row + 2 * AHEAD < len(digests):
        prefetch(chains, _chain_of(digests[row + 2 * AHEAD], chains))
        prefetch(entries, chains[_chain_of(digests[row + AHEAD], chains)])


@kernel
def _relink(entries: Array, chains: Array) -> None:
    for slot in range(len(entries)):
        _link(slot, entries, chains)


@inline
def _ghost_of(digest: np.uint64, ghosts: Array) -> tuple[int, np.uint32]:
    return int(np.int64(digest >> _HIGH_BITS)) % len(ghosts), np.uint32(digest | np.uint64(1))


@inline
def _find_victim(entries: Array, used: int, hand: int, regulars: int, max_regulars: int) -> tuple[int, int]:
    """Its slot, and the regulars that are left."""
    while entries[hand]["seen_again"]:
        if regulars > max_regulars:
            entries[hand]["seen_again"] -= 1
            regulars -= not entries[hand]["seen_again"]
        hand = (hand + 1) % used
    return hand, regulars


@in_place
def _assign(
    digests: Array,
    entries: Array,
    chains: Array,
    ghosts: Array,
    capacity: int,
    keeps_regulars: bool,
    used: int,
    hand: int,
    regulars: int,
    slots: Ints,
    fresh: Bools,
    returned: Bools,
) -> tuple[int, int, int, int]:
    evicted = 0
    lives = 2 if keeps_regulars else 1  # passes of the hand; with two, a regular that has gone leaves first
    for row in range(len(digests)):
        _prefetch_chains(digests, row, entries, chains)
        if digests[row] == ABSENT:
            slots[row] = NO_SLOT
            continue
        slot = int(chains[_chain_of(digests[row], chains)])
        while slot != NO_SLOT and entries[slot]["digest"] != digests[row]:
            slot = entries[slot]["next"]
        if slot == NO_SLOT:
            if len(ghosts):
                place, ghost = _ghost_of(digests[row], ghosts)
                returned[row] = ghosts[place] == ghost
            if used < capacity:
                slot = used
                used += 1
            else:
                max_regulars = int(_MAX_REGULARS * used) if keeps_regulars else 0
                slot, regulars = _find_victim(entries, used, hand, regulars, max_regulars)
                hand = (slot + 1) % used
                _prefetch_chains(entries["digest"], hand, entries, chains)
                evicted += 1
                _unlink(slot, entries, chains)
                if len(ghosts):
                    place, ghost = _ghost_of(entries[slot]["digest"], ghosts)
                    ghosts[place] = ghost
            entries[slot]["digest"] = digests[row]
            _link(slot, entries, chains)
            fresh[row] = True
        if returned[row] or not fresh[row]:
            regulars += not entries[slot]["seen_again"]
            entries[slot]["seen_again"] = lives
        slots[row] = slot
    return used, hand, regulars, evicted
