"""The values at a few ranks, without sorting all the others."""

import math

import numpy as np

from detectors.arrays import Floats, Ints, kernel

_MIN_VALUES = 1024  # fewer are sorted sooner
_VALUES_A_BIN = 4
_MIN_SPAN = 1e-200  # so that the width of a bin has an inverse


def at_ranks(values: Floats, ranks: Ints) -> Floats:
    """Exactly `np.sort(values)[ranks]`, for ascending ranks. A histogram tells which few values need sorting.

    >>> at_ranks(np.arange(5000.0)[::-1], np.array([0, 2500, 4999])).tolist()
    [0.0, 2500.0, 4999.0]
    """
    low = float(values.min())
    span = float(values.max()) - low
    if len(values) >= _MIN_VALUES and _MIN_SPAN < span < math.inf:
        values, ranks = _narrowed(values, ranks, low, span)
    return np.sort(values)[ranks]


@kernel
def _narrowed(values: Floats, ranks: Ints, low: float, span: float) -> tuple[Floats, Ints]:
    """The values of the bins that hold these ranks, and the ranks among those values."""
    last_bin = len(values) // _VALUES_A_BIN
    bins_a_unit = last_bin / span
    bins = np.empty(len(values), np.uint32)
    for row in range(len(values)):
        bins[row] = (values[row] - low) * bins_a_unit
    counts = np.zeros(last_bin + 1, np.uint32)
    for row in range(len(values)):
        counts[bins[row]] += 1

    is_wanted = np.zeros(last_bin + 1, np.bool_)
    new_ranks = np.empty(len(ranks), np.int64)
    found = passed = dropped = 0
    for each in range(last_bin + 1):
        passed += counts[each]
        while found < len(ranks) and ranks[found] < passed:
            is_wanted[each] = True
            new_ranks[found] = ranks[found] - dropped
            found += 1
        if not is_wanted[each]:
            dropped += counts[each]

    kept = np.empty(len(values))
    count = 0
    for row in range(len(values)):
        kept[count] = values[row]
        count += is_wanted[bins[row]]  # branch-free: a value that is not wanted is overwritten by the next
    return kept[:count], new_ranks
