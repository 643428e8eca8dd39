"""How far the last few values lie from the most like stretch of the past."""

import numpy as np

from detectors.arrays import Array, inline
from detectors.series.stage import Record

KEPT = 256
_LENGTH = 4
_RECENT = 16  # a stretch is kept once it is this old, so that an anomaly is not compared with its own start
_STRIDE = 7  # points between two that are kept, once half the room is taken; a prime, to meet every phase of a season
_LEAST_KEPT = 8

SHAPES = [("kept", np.int64), ("recent", np.float32, (_RECENT,)), ("shapes", np.float32, (_LENGTH, KEPT))]


@inline
def novelty(series: Record, value: float, distances: Array) -> float:
    """NaN while too few stretches are known. `distances` is room for one to each."""
    seen, recent, shapes = int(series["seen"]), series["recent"], series["shapes"]
    recent[seen % _RECENT] = value
    count = min(series["kept"], KEPT)
    distances[:] = 0
    for lag in range(_LENGTH):
        now = recent[(seen - lag) % _RECENT]
        for shape in range(KEPT):
            distances[shape] += (shapes[lag, shape] - now) ** 2
    nearest = np.float32(np.inf)
    for shape in range(count):
        nearest = distances[shape] if distances[shape] < nearest else nearest
    if seen >= _RECENT and (count < KEPT // 2 or not seen % _STRIDE):
        for lag in range(_LENGTH):
            shapes[lag, series["kept"] % KEPT] = recent[(seen + _LENGTH - lag) % _RECENT]
        series["kept"] += 1
    return float(np.sqrt(nearest)) if count >= _LEAST_KEPT else np.nan
