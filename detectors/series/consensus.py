"""What several past cycles agree on, so that an incident in one of them leaves no echo."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, inline
from detectors.series.stage import clip

MAX_CYCLES = 5
_AGREEMENT = 2.0  # spreads from the median
_ORDINARY = 3.0  # swings from the level


class Scale(NamedTuple):
    level: float
    swing: float
    """The standard deviation about the level."""
    spread: float
    """The standard deviation about what was expected."""


@inline
def consensus(past: Floats, cycles: int, scale: Scale) -> float:
    """A mean of the first `cycles` values, each held near their median; NaN if all are. It sorts them in place.

    A tied vote goes to the side nearer the level, and a lone cycle is believed only if it is ordinary.
    """
    count = 0
    for cycle in range(cycles):
        value, place = past[cycle], count
        if not np.isnan(value):
            while place and past[place - 1] > value:
                past[place] = past[place - 1]
                place -= 1
            past[place] = value
            count += 1
    if count < 2:
        return float(past[0]) if count and abs(past[0] - scale.level) <= _ORDINARY * scale.swing else np.nan
    centre = min(max(scale.level, past[(count - 1) // 2]), past[count // 2])
    total = 0.0
    for cycle in range(count):
        total += clip(past[cycle] - centre, _AGREEMENT * scale.spread)
    return float(centre + total / count)
