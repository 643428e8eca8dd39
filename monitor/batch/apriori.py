"""Frequent itemsets and their rules. After Agrawal and Srikant (1994).

The baskets that hold an itemset are the bits of one integer, so counting them is an `and`.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from monitor.errors import InputError

Itemset = tuple[str, ...]

_MAX_ITEMSETS, _MAX_CANDIDATES, _MAX_BITS_COMPARED, _MAX_BITS_HELD = 100_000, 5e6, 5e11, 8e9
_MAX_RULES = 1_000_000


def frequent_itemsets(
    holders: dict[str, list[int]], baskets: int, least: int, longest: int | None
) -> dict[Itemset, int]:
    """Each sorted itemset that `least` baskets hold, with its count. `holders` has each item's baskets."""
    items = sorted(item for item, places in holders.items() if len(places) >= least)
    _within(len(items) * baskets, _MAX_BITS_HELD)
    level: dict[Itemset, int] = {(item,): _bits(holders[item], baskets) for item in items}
    counts: dict[Itemset, int] = {}
    while level:
        counts |= {itemset: bits.bit_count() for itemset, bits in level.items()}
        if len(next(iter(level))) == longest:
            break
        level = _next_level(level, least, baskets, _MAX_ITEMSETS - len(counts))
    return counts


def splits(counts: dict[Itemset, int], longest_then: int | None) -> Iterator[tuple[Itemset, Itemset, int]]:
    """Each way to part an itemset into `if` and `then`, with the count of the whole."""
    _within(sum(len(each) if longest_then == 1 else 2 ** len(each) - 2 for each in counts), _MAX_RULES)
    for itemset, count in counts.items():
        for size in range(1, min(len(itemset) - 1, longest_then or len(itemset)) + 1):
            for then in itertools.combinations(itemset, size):
                yield tuple(item for item in itemset if item not in then), then, count


def _next_level(level: dict[Itemset, int], least: int, baskets: int, room: int) -> dict[Itemset, int]:
    """Two frequent itemsets that differ in their last item make a candidate."""
    families = [list(family) for _, family in itertools.groupby(level, lambda itemset: itemset[:-1])]
    candidates = sum(len(family) * (len(family) - 1) // 2 for family in families)
    _within(candidates, min(_MAX_CANDIDATES, _MAX_BITS_COMPARED / baskets))
    found = {}
    for family in families:
        for first, second in itertools.combinations(family, 2):
            if (bits := level[first] & level[second]).bit_count() >= least:
                found[first + second[-1:]] = bits
                _within(len(found), min(room, _MAX_BITS_HELD / baskets))
    return found


def _bits(places: list[int], baskets: int) -> int:
    held = np.zeros(baskets, np.bool_)
    held[places] = True
    return int.from_bytes(np.packbits(held).tobytes())


def _within(amount: float, most: float) -> None:
    if amount > most:
        raise InputError("too many itemsets are frequent; raise --support, or limit their size with --longest")
