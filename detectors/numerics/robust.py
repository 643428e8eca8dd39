"""Centre, spread and deviation that outliers, ties and flat history do not break."""

import math
from statistics import NormalDist

import numpy as np

from detectors.arrays import Floats, inline

# The spread is read where this share of values lies nearer the median; where ties make it 0, at the next share.
_SHARES = np.array([0.5, 0.75, 0.9, 0.95, 0.98, 0.995, 0.999])
_NORMAL_RADIUS = np.array([NormalDist().inv_cdf(0.5 + share / 2) for share in _SHARES])
# Where `spread` starts in _SHARES.
MAD = 0  # the median absolute deviation
WIDE = 2  # the middle nine tenths

NORMAL_95 = NormalDist().inv_cdf(0.975)
FLAT_DEVIATION = 30.0  # flat history has no scale, so any change from it counts as at least this
ROUNDING = 1e-14  # a relative difference this small is floating-point noise
_MAX_DEVIATION = 1e15  # its square still fits a float32


@inline
def median(ordered: Floats) -> float:
    return float(0.5 * ordered[(len(ordered) - 1) // 2] + 0.5 * ordered[len(ordered) // 2])


@inline
def _radius(ordered: Floats, centre: float, count: int) -> float:
    """The distance from `centre` within which `count` values lie. They are adjacent, so bisect for the first."""
    first = 0
    choices = len(ordered) - count + 1
    while choices > 1:
        half = choices // 2
        probe = first + half - 1
        # Branch-free: this runs for every value, and a branch would be mispredicted half the time.
        first += half * (centre - ordered[probe] > ordered[probe + count] - centre)
        choices -= half
    return float(max(centre - ordered[first], ordered[first + count - 1] - centre))


@inline
def spread(ordered: Floats, centre: float, start: int) -> float:
    """A robust standard deviation of sorted values; 0 if all but the odd one are equal."""
    for level in range(start, len(_SHARES)):
        rank = (len(ordered) - 1) * _SHARES[level]
        below = int(rank)
        radius = _radius(ordered, centre, below + 1)
        if radius > ROUNDING * abs(centre):
            if rank > below:
                radius += (rank - below) * (_radius(ordered, centre, below + 2) - radius)
            return float(radius / _NORMAL_RADIUS[level])
    return 0.0


@inline
def deviation(value: float, centre: float, scale: float) -> float:
    """The signed distance from `centre` in units of `scale`: always finite, even where `scale` is 0."""
    distance = abs(value - centre)
    if distance <= ROUNDING * abs(centre):
        return 0.0
    if scale > 0:
        size = distance / scale
    elif centre:
        size = FLAT_DEVIATION + distance / abs(centre)
    else:
        size = FLAT_DEVIATION
    return math.copysign(min(size, _MAX_DEVIATION), value - centre)


@inline
def spend_outlier_budget(budget: float, is_outlier: bool, refill: float, capacity: float) -> tuple[float, bool]:
    """A token bucket. Returns the budget left after a row, and whether to keep the row out of what is learned.

    Each row earns `refill` and each outlier costs 1. So a burst of up to `capacity` outliers, or a steady share
    below `refill`, never becomes normal, and anything more lasting does.
    """
    budget = min(budget + refill, capacity)
    if is_outlier and budget >= 1:
        return budget - 1, True
    return budget, False
