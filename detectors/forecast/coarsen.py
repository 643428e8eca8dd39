"""Averages a fine series into longer steps, so that a horizon of days takes no more state than one of minutes."""

import numpy as np

from detectors.arrays import inline
from detectors.numerics.timestamps import DAY, HOUR, MINUTE, SECOND
from detectors.series.stage import Record

MAX_STEPS = 384
"""In a horizon that is given as a duration."""
OPEN_STEP = np.dtype([("time", "i8"), ("number", "i8"), ("centre", "i8"), ("count", "i8"), ("total", "f8")])

# Each divides a day, so that the seasons survive.
_WIDTHS = (
    *(count * SECOND for count in (1, 5, 15)),
    *(count * MINUTE for count in (1, 5, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    DAY,
)
MAX_SPAN = MAX_STEPS * DAY


def width_for(span: int) -> int:
    """
    >>> width_for(7 * DAY) // MINUTE
    30
    """
    return next(width for width in _WIDTHS if MAX_STEPS * width >= span)


@inline
def merge(step: Record, width: int, time: int, wall: int, value: float) -> tuple[int, int, float, int]:
    """Take a point. Returns the time, wall time, mean and count of a step that has ended; a count of 0 if none has.

    A step ends with the point after which no other is expected in it, or else with the first point of another.
    """
    gap = time - step["time"] if step["time"] else 0
    step["time"] = time
    ended = 0, 0, 0.0, 0
    if step["count"] and wall // width != step["number"]:
        ended = _end(step, width)
    if not step["count"]:
        step["number"] = wall // width
        step["centre"] = time - wall % width + width // 2
        step["total"] = 0
    step["count"] += 1
    step["total"] += value
    if gap >= width and step["count"] == 1:  # the series' own step is long enough
        step["count"] = 0
        return time, wall, value, 1
    if wall % width + gap >= width and not ended[3]:
        ended = _end(step, width)
    return ended


@inline
def _end(step: Record, width: int) -> tuple[int, int, float, int]:
    count = step["count"]
    step["count"] = 0
    return step["centre"], step["number"] * width + width // 2, step["total"] / count, count
