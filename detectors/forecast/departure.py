"""Notices that a series has left its forecast, and whether along a straight ramp, as a disk that starts to fill does.

No model that was chosen on a calm past projects such a ramp, so it is looked for at each projection.
"""

import math

import numpy as np

from detectors.arrays import Floats, inline

WATCHED = 32  # the latest points, which are compared with the forecast from before them

_OUTSIDE = 2.0  # standard errors, for each point of a run
_FAR_OUTSIDE = 4.0  # for its latest point
_MIN_RUN = 8  # points; fewer may be a spike
_MIN_SLOPE_Z = 4.0  # standard errors of the slope


@inline
def ramp(errors: Floats, z_scores: Floats) -> tuple[float, float, float]:
    """The side to which the latest points have departed, or 0; how far; and the slope, if they do so in a line.

    `errors` are in the series' units, and `z_scores` are the same in standard errors.
    """
    if not len(errors) or not abs(z_scores[-1]) > _FAR_OUTSIDE:
        return 0.0, 0.0, 0.0
    side = math.copysign(1.0, z_scores[-1])
    first = len(errors)
    while first and not z_scores[first - 1] * side <= _OUTSIDE:
        first -= 1
    count = middle = mean = 0.0
    for at in range(first, len(errors)):
        if not np.isnan(errors[at]):
            count += 1
            middle += at
            mean += errors[at]
    if count < _MIN_RUN:
        return 0.0, 0.0, 0.0
    middle /= count
    mean /= count
    spread = rise = 0.0
    for at in range(first, len(errors)):
        if not np.isnan(errors[at]):
            spread += (at - middle) ** 2
            rise += (at - middle) * (errors[at] - mean)
    slope = rise / spread
    squares = lagged = last = 0.0
    for at in range(first, len(errors)):
        if not np.isnan(errors[at]):
            residual = errors[at] - mean - slope * (at - middle)
            squares += residual**2
            lagged += residual * last
            last = residual
    # A curve or a wander lies on one side of the line for long, which makes its slope less sure.
    autocorrelation = max(lagged / squares, 0.0) if squares else 0.0
    slope_error = math.sqrt(squares / (count - 2) / spread) * (1 + autocorrelation) / (1 - autocorrelation)
    if not slope * side > _MIN_SLOPE_Z * slope_error:
        return side, side * min(side * mean, side * errors[-1]), 0.0
    return side, mean + slope * (len(errors) - 1 - middle), slope
