"""A series' plain mean and mean squares over a long time.

They are not robust, on purpose: they count how often and how far the series has strayed, as the eye does on a plot.
"""

import numpy as np

from detectors.arrays import inline
from detectors.series.stage import Record, clip, ewma, numbers

_MEMORY = 4096  # points
_MAX_LESSON = 64.0  # deviations; so one point can double a mean square, and a wild one blinds nothing for long

MOMENTS = np.dtype(numbers("seen", "mean", "variance", "local_square"))


@inline
def learn(moments: Record, value: float, local: float, floor: float) -> None:
    """`local` is the value's distance from its median of late."""
    moments["seen"] += 1
    seen = moments["seen"]
    distance = value - moments["mean"]
    if moments["variance"]:
        limit = _MAX_LESSON * (np.sqrt(moments["variance"]) + floor)
        distance = clip(distance, limit)
        local = min(local, limit)
    moments["mean"] += distance / min(seen, _MEMORY)
    if seen > 1:
        moments["variance"] = ewma(moments["variance"], distance**2, _MEMORY, seen - 1)
        moments["local_square"] = ewma(moments["local_square"], local**2, _MEMORY, seen - 1)
