"""Sliding windows kept twice: in arrival order, to know what leaves, and sorted, to read medians."""

import numpy as np

from detectors.arrays import Floats, inline
from detectors.numerics import robust

# The rows of a window.
ARRIVED = 0
SORTED = 1


@inline
def push(window: Floats, added: int, value: float) -> None:
    """Add a value to a window that has taken `added` so far, in place of the oldest if it is full."""
    size = window.shape[1]
    count = min(added, size)
    place = added % size
    hole = _rank(window[SORTED], window[ARRIVED, place]) if count == size else count
    window[ARRIVED, place] = value
    target = _rank(window[SORTED, :count], window[ARRIVED, place])
    # Shift the values between the hole and the target. Unsigned indices spare Numba's check for negative ones.
    if target > hole:
        target -= 1
        for index in range(np.uint64(hole), np.uint64(target)):
            window[SORTED, index] = window[SORTED, index + np.uint64(1)]
    else:
        for step in range(np.uint64(hole - target)):
            moved = np.uint64(hole) - step
            window[SORTED, moved] = window[SORTED, moved - np.uint64(1)]
    window[SORTED, target] = value


@inline
def baseline(window: Floats, added: int, by_median: bool) -> tuple[float, float]:
    """The window's centre and standard deviation, computed afresh so that no rounding error builds up."""
    ordered = window[SORTED, : min(added, window.shape[1])]
    middle = robust.median(ordered)
    if by_median:
        return middle, robust.spread(ordered, middle, robust.MAD)
    offset = squares = 0.0
    for index in range(len(ordered)):
        offset += ordered[index] - middle
    mean = middle + offset / len(ordered)
    for index in range(len(ordered)):
        squares += (ordered[index] - mean) ** 2
    return mean, np.sqrt(squares / max(len(ordered) - 1, 1))


@inline
def _rank(ordered: Floats, value: float) -> int:
    """How many values lie below `value`, by bisection. It is branch-free, since half would be mispredicted."""
    first = 0
    choices = len(ordered) + 1
    while choices > 1:
        half = choices // 2
        first += half * (ordered[first + half - 1] < value)
        choices -= half
    return first
