"""Shewhart, EWMA and moving-range control charts, for a series whose noise is tame enough for plain statistics."""

import numpy as np

from detectors.arrays import Array, Bools, Floats
from detectors.series.features import NAMES, Described

# The most of each feature that Gaussian noise shows, if it is white; and whatever else the series does.
_WHITE = {"burstiness/high": 0.6, "burstiness/mean": 1.25, "persistence": 0.0, "wandering": 0.2}
_LIGHT_TAILED = {"burstiness/high": 1.25, "burstiness/mean": 1.25}
_MIN_MOVING = 0.95
_MAX_HEIGHT = 20.0  # spreads from the level; at a higher peak, a slight error of the season exceeds the noise

# Where each measure lies about six of its own standard deviations out.
_WHITE_LIMITS = {"error/noise": 0.85, "shift/noise": 0.33, "drift/noise": 0.15, "volatility/noise": 0.0}
# These are for a young series, whose past peaks may predate its season. Later they would only add false alerts.
_MAX_AGE = 0.0  # a thousand points
_SPIKE_LIMITS = {"error/recent": 1.9, "step/recent": 1.9}
_FLAT_LIMITS = {"flatness": 1.25}

_AT_LIMIT = 4.0
_SLOPE = 3.5
_MAX_SURPRISE = 5.0  # the model says how grave a fault is

_MOVING = NAMES.index("moving")
_AGE = NAMES.index("age")


def surprises(described: Described, fits: Array) -> Floats:
    """Of each cell; 0 where no chart suits its series."""
    features = described.features
    is_tame = (features[..., _MOVING] >= _MIN_MOVING) & (_beyond(features, _LIGHT_TAILED).max(axis=-1) <= 0)
    is_white = is_tame & (_beyond(features, _WHITE).max(axis=-1) <= 0) & _is_near_the_level(described, fits)

    excess = np.maximum(_beyond(features, _SPIKE_LIMITS).min(axis=-1), _beyond(features, _FLAT_LIMITS).max(axis=-1))
    excess = np.where(is_tame & (features[..., _AGE] <= _MAX_AGE) & (excess > 0), excess, -np.inf)
    excess = np.where(is_white, np.maximum(excess, _beyond(features, _WHITE_LIMITS).max(axis=-1)), excess)
    return np.where(np.isfinite(excess), np.minimum(_AT_LIMIT + _SLOPE * excess, _MAX_SURPRISE), 0.0)


def _beyond(features: Array, limits: dict[str, float]) -> Floats:
    """How far each of these features lies above its limit, in the last axis."""
    return np.asarray(features[..., [NAMES.index(name) for name in limits]] - list(limits.values()))


def _is_near_the_level(described: Described, fits: Array) -> Bools:
    expected = fits["value"] - fits["error"] * fits["leeway"]
    of_late = fits["value"] - described.figures["jump"]
    height = np.maximum(np.abs(expected - fits["level"]), np.abs(of_late - fits["level"]))
    return np.asarray(height <= _MAX_HEIGHT * fits["spread"])
