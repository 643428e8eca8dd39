"""Notices that a series has left its forecast, and whether along a straight ramp, as a disk that starts to fill does.

No model that was chosen on a calm past projects such a ramp, so it is looked for at each projection.
"""

import math

import numpy as np

from detectors.arrays import Floats, inline

WATCHED = 32  # the latest points, which are compared with the forecast from before them

_OUTSIDE, _FAR_OUTSIDE = 2.0, 4.0  # standard errors
_SHORTEST_RUN = 8
_STEEP = 4.0  # standard errors of the slope


@inline
def ramp(misses: Floats, strays: Floats) -> tuple[float, float, float]:
    """The side to which the latest points have departed, or 0; how far; and the slope, if they do so in a line.

    `misses` are in the series' units, and `strays` are the same in standard errors.
    """
    if not len(misses) or not abs(strays[-1]) > _FAR_OUTSIDE:
        return 0.0, 0.0, 0.0
    side, first = math.copysign(1.0, strays[-1]), len(misses)
    while first and not strays[first - 1] * side <= _OUTSIDE:
        first -= 1
    count = middle = mean = 0.0
    for at in range(first, len(misses)):
        if not np.isnan(misses[at]):
            count, middle, mean = count + 1, middle + at, mean + misses[at]
    if count < _SHORTEST_RUN:
        return 0.0, 0.0, 0.0
    middle, mean = middle / count, mean / count
    spread = rise = 0.0
    for at in range(first, len(misses)):
        if not np.isnan(misses[at]):
            spread, rise = spread + (at - middle) ** 2, rise + (at - middle) * (misses[at] - mean)
    slope = rise / spread
    squares = lagged = last = 0.0
    for at in range(first, len(misses)):
        if not np.isnan(misses[at]):
            off = misses[at] - mean - slope * (at - middle)
            squares, lagged, last = squares + off**2, lagged + off * last, off
    # A curve or a wander lies on one side of the line for long, which makes its slope less sure.
    memory = max(lagged / squares, 0.0) if squares else 0.0
    doubt = math.sqrt(squares / (count - 2) / spread) * (1 + memory) / (1 - memory)
    if not slope * side > _STEEP * doubt:
        return side, side * min(side * mean, side * misses[-1]), 0.0
    return side, mean + slope * (len(misses) - 1 - middle), slope
