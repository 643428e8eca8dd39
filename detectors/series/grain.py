"""What one event is worth in a series that is often zero. In a ratio, that grows as the requests get fewer."""

import numpy as np

from detectors.arrays import inline
from detectors.series.stage import Record, ewma, numbers

_LATELY, _LONG, _LONGER = 64, 2048, 8192  # memories, in points
_MIN_EVENTS = 16  # points that are not zero; fewer may all be faults
_MARGIN, _MAX_GRAIN = 3.0, 1.5  # times the usual event, and times the largest lone one
_MAX_GROWTH = 2.0  # times, by one event; so that a fault is not taken for the grain

GRAIN = np.dtype(numbers("seen", "events", "zeros", "mean", "share", "lone", "last", "before_last"))


@inline
def size(grain: Record) -> float:
    """The same mean in fewer points makes each larger. Past events that stood between zeros set a limit."""
    if grain["events"] < _MIN_EVENTS:
        return 0.0
    gap = max(grain["zeros"], 1 / max(grain["share"], 1 / _LATELY))
    return float(min(_MARGIN * grain["mean"] * gap, _MAX_GRAIN * grain["lone"]) * (1 - grain["share"]) ** 2)


@inline
def learn(grain: Record, value: float) -> None:
    height = min(abs(value), _MAX_GROWTH * grain["lone"]) if grain["lone"] else abs(value)
    grain["seen"] += 1
    grain["events"] += height > 0
    grain["zeros"] = 0 if height else grain["zeros"] + 1
    grain["mean"] = ewma(grain["mean"], height, _LONG, grain["seen"])
    grain["share"] = ewma(grain["share"], height > 0, _LATELY, grain["seen"])
    grain["lone"] *= 1 - 1 / _LONGER
    if not height and not grain["before_last"]:
        grain["lone"] = max(grain["lone"], grain["last"])
    grain["before_last"] = grain["last"]
    grain["last"] = height
