"""Centre, spread and deviation that outliers, ties and flat history do not break."""

import math
from statistics import NormalDist

import numpy as np

from detectors.arrays import Floats, inline

# The spread is read where this share of values lies nearer the median; where ties make it 0, at the next share.
_SHARES = np.array([0.5, 0.75, 0.9, 0.95, 0.98, 0.995, 0.999])
_NORMAL_REACH = np.array([NormalDist().inv_cdf(0.5 + share / 2) for share in _SHARES])
MAD, WIDE = 0, 2  # where to start in _SHARES: the median absolute deviation, or the middle nine tenths

NORMAL_95 = NormalDist().inv_cdf(0.975)
FLAT_DEVIATION = 30.0  # flat history has no scale, so any change from it counts as at least this
ROUNDING = 1e-14  # a relative difference this small is floating-point noise
_LARGEST_DEVIATION = 1e15


@inline
def median(ordered: Floats) -> float:
    return float(0.5 * ordered[(len(ordered) - 1) // 2] + 0.5 * ordered[len(ordered) // 2])


@inline
def _reach(ordered: Floats, centre: float, count: int) -> float:
    """The distance from `centre` within which `count` values lie. They are adjacent, so bisect for the first."""
    first, choices = 0, len(ordered) - count + 1
    while choices > 1:
        half = choices // 2
        probe = first + half - 1
        first += half * (centre - ordered[probe] > ordered[probe + count] - centre)
        choices -= half
    return float(max(centre - ordered[first], ordered[first + count - 1] - centre))


@inline
def spread(ordered: Floats, centre: float, start: int) -> float:
    """A robust standard deviation of sorted values; 0 if all but the odd one are equal."""
    for level in range(start, len(_SHARES)):
        rank = (len(ordered) - 1) * _SHARES[level]
        below = int(rank)
        reach = _reach(ordered, centre, below + 1)
        if reach > ROUNDING * abs(centre):
            if rank > below:
                reach += (rank - below) * (_reach(ordered, centre, below + 2) - reach)
            return float(reach / _NORMAL_REACH[level])
    return 0.0


@inline
def deviation(value: float, centre: float, scale: float) -> float:
    """The signed distance from `centre` in units of `scale`: always finite, even where `scale` is 0."""
    distance = abs(value - centre)
    if distance <= ROUNDING * abs(centre):
        return 0.0
    size = distance / scale if scale > 0 else FLAT_DEVIATION + (distance / abs(centre) if centre else 0.0)
    return math.copysign(min(size, _LARGEST_DEVIATION), value - centre)


@inline
def spend_patience(patience: float, outlier: bool, refill: float, most: float) -> tuple[float, bool]:
    """The patience left after a row, and whether to keep the row out of what is learned.

    Each row earns `refill` and each outlier costs 1. So a burst of up to `most` outliers, or a steady share
    below `refill`, never becomes normal, and anything more lasting does.
    """
    patience = min(patience + refill, most)
    if outlier and patience >= 1:
        return patience - 1, True
    return patience, False
