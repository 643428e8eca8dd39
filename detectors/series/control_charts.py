"""Shewhart and EWMA control charts, for a series whose errors are white noise. There, plain statistics are exact."""

import numpy as np

from detectors.arrays import Array, Floats
from detectors.series.features import NAMES, Described

# The most of each feature that Gaussian white noise shows.
_WHITE = {"burstiness/high": 0.6, "burstiness/mean": 1.25, "persistence": 0.0, "wandering": 0.2}
_MIN_MOVING = 0.95
_MAX_HEIGHT = 20.0  # spreads from the level; at a higher peak, a slight error of the season exceeds the noise

# Where each measure lies about six of its own standard deviations out.
_LIMITS = {"error/noise": 0.85, "shift/noise": 0.33, "drift/noise": 0.15, "volatility/noise": 0.0}
_AT_LIMIT, _SLOPE, _MAX_SURPRISE = 4.0, 3.5, 5.0  # the model says how grave a fault is

_WHITE_FEATURES = [NAMES.index(name) for name in _WHITE]
_CHARTED_FEATURES = [NAMES.index(name) for name in _LIMITS]
_MOVING = NAMES.index("moving")


def surprises(described: Described, fits: Array) -> Floats:
    """Of each cell; 0 where its series is not white noise."""
    features = described.features
    is_white = (features[..., _WHITE_FEATURES] <= list(_WHITE.values())).all(axis=-1)
    is_white &= features[..., _MOVING] >= _MIN_MOVING
    expected, of_late = fits["value"] - fits["error"] * fits["leeway"], fits["value"] - described.figures["jump"]
    for height in (expected, of_late):
        is_white &= np.abs(height - fits["level"]) <= _MAX_HEIGHT * fits["spread"]
    excess = (features[..., _CHARTED_FEATURES] - list(_LIMITS.values())).max(axis=-1)
    return np.where(is_white, np.minimum(_AT_LIMIT + _SLOPE * excess, _MAX_SURPRISE), 0.0)
