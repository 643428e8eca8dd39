"""How far a series lies from the most like moment of its past: in its last few values, and in its regime."""

import numpy as np

from detectors.arrays import Array, inline
from detectors.series.kinds import REGIME, SPANS
from detectors.series.stage import Record, clip, numbers, toward

KEPT = 256  # moments
_MIN_KEPT = 8
_RECENT, _DELAY = 16, 12  # a moment is kept after a delay, so that an anomaly is not compared with its own start
_SHAPE_STRIDE, _REGIME_STRIDE = 7, 19  # points between two that are kept; primes, to meet every phase of a season
_LENGTH = 4  # the values of a shape
_UNREST_MEMORY, _UNREST_WEIGHT = 32, 3.0
_MAX_SPREADS = 12.0  # that one point adds to a regime
_OFF, _MIN_OFF = 2.0, 0.25  # a regime counts in full once this share of points lies so many deviations off
_LEAP, _LEAP_FADING = 3.0, 0.8  # in deviations; and what is left of it after each point


def _memory(size: int) -> np.dtype[np.void]:
    return np.dtype([("count", np.int64), ("recent", np.float32, (size, _RECENT)), ("kept", np.float32, (size, KEPT))])


FIELDS = [
    *numbers("expected", "leap", "last_value", "level", "unrest", "off"),
    ("shapes", _memory(_LENGTH)),
    ("regimes", _memory(2)),
]


@inline
def measure(series: Record, fit: Record, noise: float, distances: Array) -> tuple[float, float]:
    """Of the shape and of the regime, beyond any leap that was foreseen. `distances` is room for one to each moment."""
    seen, expected = int(series["seen"]), fit["value"] - fit["error"] * fit["leeway"]
    leap = abs(expected - series["expected"]) - _LEAP * noise
    series["expected"], series["leap"] = expected, max(leap, _LEAP_FADING * series["leap"])
    series["off"] += ((abs(fit["error"]) > _OFF * noise) - series["off"]) / SPANS[REGIME]
    _note_shape(series["shapes"]["recent"], seen, fit["value"])
    _note_regime(series, seen, fit)
    shape = _distance(series["shapes"], seen, _SHAPE_STRIDE, distances) - 2 * series["leap"]
    regime = _distance(series["regimes"], seen, _REGIME_STRIDE, distances) - 2 * series["leap"]
    # A normal point is not blamed for those before it, and one spike is no regime.
    shape = np.minimum(shape / fit["leeway"] ** 2, 2 * abs(fit["error"]))
    return shape, regime * min(series["off"] / _MIN_OFF, 1.0) ** 2


@inline
def _note_shape(recent: Array, seen: int, value: float) -> None:
    recent[0, seen % _RECENT] = value
    for lag in range(1, _LENGTH):
        recent[lag, seen % _RECENT] = recent[lag - 1, (seen - 1) % _RECENT]


@inline
def _note_regime(series: Record, seen: int, fit: Record) -> None:
    """A regime is a level together with how much the values move about it."""
    value = fit["value"] - fit["error"] + clip(fit["error"], _MAX_SPREADS * fit["spread"])
    series["level"] = toward(series["level"], value, SPANS[REGIME], seen)
    series["unrest"] = toward(series["unrest"], abs(value - series["last_value"]), _UNREST_MEMORY, seen)
    series["last_value"] = value
    recent = series["regimes"]["recent"]
    recent[0, seen % _RECENT], recent[1, seen % _RECENT] = series["level"], _UNREST_WEIGHT * series["unrest"]


@inline
def _distance(memory: Record, seen: int, stride: int, distances: Array) -> float:
    """From the present moment to the nearest that is kept; NaN while few are. Then keeps one, if that is due."""
    recent, kept, count = memory["recent"], memory["kept"], min(memory["count"], KEPT)
    distances[:] = 0
    for axis in range(len(kept)):
        now = recent[axis, seen % _RECENT]
        for moment in range(KEPT):
            distances[moment] += (kept[axis, moment] - now) ** 2
    nearest = np.float32(np.inf)
    for moment in range(count):
        nearest = distances[moment] if distances[moment] < nearest else nearest
    if seen >= _RECENT and (count < KEPT // 2 or not seen % stride):
        for axis in range(len(kept)):
            kept[axis, memory["count"] % KEPT] = recent[axis, (seen - _DELAY) % _RECENT]
        memory["count"] += 1
    return float(np.sqrt(nearest)) if count >= _MIN_KEPT else np.nan
