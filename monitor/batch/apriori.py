"""Frequent itemsets and their rules. After Agrawal and Srikant (1994).

The baskets that hold an itemset are the bits of one integer, so counting them is an `and`.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from detectors.arrays import Array
from monitor.errors import InputError

Itemset = tuple[str, ...]
Places = list[int] | Array
"""Of the baskets that hold an item, in any order. One that names it twice may come twice."""

# Itemsets multiply as the support falls, so a run that would not end is refused.
_MAX_ITEMSETS = 100_000
_MAX_CANDIDATES = 5e6  # of one size
_MAX_BITS_COMPARED = 5e11  # for one size
_MAX_BITS_HELD = 8e9  # a gigabyte
_MAX_RULES = 1_000_000


def min_count_of(support: float, baskets: int) -> int:
    # In floats, 0.7 of 10 baskets is a little more than 7.
    return math.ceil(Fraction(str(support)) * baskets)


def frequent_itemsets(
    baskets_by_item: Mapping[str, Places], baskets: int, min_count: int, max_size: int | None
) -> dict[Itemset, int]:
    """Each sorted itemset that `min_count` baskets hold, with its count."""
    items = sorted(item for item, places in baskets_by_item.items() if len(places) >= min_count)
    _require_at_most(len(items) * baskets, _MAX_BITS_HELD)
    level: dict[Itemset, int] = {(item,): _bits(baskets_by_item[item], baskets) for item in items}
    level = {item: bits for item, bits in level.items() if bits.bit_count() >= min_count}
    counts: dict[Itemset, int] = {}
    while level:
        counts |= {itemset: bits.bit_count() for itemset, bits in level.items()}
        if len(next(iter(level))) == max_size:
            break
        level = _next_level(level, min_count, baskets, _MAX_ITEMSETS - len(counts))
    return counts


def splits(counts: dict[Itemset, int], max_then_size: int | None) -> Iterator[tuple[Itemset, Itemset, int]]:
    """Each way to part an itemset into `if` and `then`, with the count of the whole."""
    if max_then_size == 1:
        rules = sum(len(itemset) for itemset in counts)
    else:
        rules = sum(2 ** len(itemset) - 2 for itemset in counts)
    _require_at_most(rules, _MAX_RULES)
    for itemset, count in counts.items():
        for size in range(1, min(len(itemset) - 1, max_then_size or len(itemset)) + 1):
            for then in itertools.combinations(itemset, size):
                yield tuple(item for item in itemset if item not in then), then, count


def _next_level(level: dict[Itemset, int], min_count: int, baskets: int, room: int) -> dict[Itemset, int]:
    """Two frequent itemsets that differ in their last item make a candidate."""
    families = [list(family) for _, family in itertools.groupby(level, lambda itemset: itemset[:-1])]
    candidates = sum(len(family) * (len(family) - 1) // 2 for family in families)
    _require_at_most(candidates, min(_MAX_CANDIDATES, _MAX_BITS_COMPARED / baskets))
    found = {}
    for family in families:
        for first, second in itertools.combinations(family, 2):
            bits = level[first] & level[second]
            if bits.bit_count() >= min_count:
                found[first + second[-1:]] = bits
                _require_at_most(len(found), min(room, _MAX_BITS_HELD / baskets))
    return found


def _bits(places: Places, baskets: int) -> int:
    held = np.zeros(baskets, np.bool_)
    held[places] = True
    return int.from_bytes(np.packbits(held).tobytes())


def _require_at_most(amount: float, limit: float) -> None:
    if amount > limit:
        raise InputError("too many itemsets are frequent; raise --support, or limit their size with --longest")
