"""Sliding windows kept twice: in arrival order, to know what leaves, and sorted, to read medians."""

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.numerics import robust

# The rows of a window.
ARRIVED = 0
SORTED = 1


@inline
def push(window: Floats, added: int, value: float) -> None:
    """Add a value to a window that has taken `added` so far, in place of the oldest if it is full."""
    push_apart(window[ARRIVED], window[SORTED], added, value)


@inline
def push_apart(arrived: Floats, ordered: Floats, added: int, value: float) -> None:
    """Likewise, given the window's two rows."""
    size = len(arrived)
    count = min(added, size)
    place = added % size
    hole = _rank(ordered, arrived[place]) if count == size else count
    arrived[place] = value
    target = _rank(ordered[:count], arrived[place])
    # Shift the values between the hole and the target. Unsigned indices spare Numba's check for negative ones.
    if target > hole:
        target -= 1
        for index in range(np.uint64(hole), np.uint64(target)):
            ordered[index] = ordered[index + np.uint64(1)]
    else:
        for step in range(np.uint64(hole - target)):
            moved = np.uint64(hole) - step
            ordered[moved] = ordered[moved - np.uint64(1)]
    ordered[target] = value


@inline
def sort_into(ordered: Floats, values: Floats) -> None:
    """Insertion sort with no branch, for a window so short that its sorted row is not worth keeping."""
    for count in range(len(values)):
        larger = values[count]
        for index in range(count):
            other = ordered[index]
            ordered[index] = other if other < larger else larger
            larger = other if other > larger else larger
        ordered[count] = larger


@inline
def baseline(ordered: Floats, by_median: bool) -> tuple[float, float]:
    """The centre and standard deviation of sorted values, computed afresh so that no rounding error builds up."""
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


@inline
def push_front(newest_first: Array, value: float) -> None:
    """For a history so short that shifting it beats a ring."""
    for place in range(len(newest_first) - 1, 0, -1):
        newest_first[place] = newest_first[place - 1]
    newest_first[0] = value
