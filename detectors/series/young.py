"""Control charts for a young series, whose past peaks may date from before its season was known."""

import numpy as np

from detectors.arrays import Array, Floats
from detectors.series.features import NAMES

_MAX_AGE = 0.0  # a thousand points
_MIN_MOVING = 0.95
_LIGHT_TAILED = {"burstiness/high": 1.25, "burstiness/mean": 1.25}  # the most that Gaussian noise shows

_SPIKE_LIMITS = {"error/recent": 1.9, "step/recent": 1.9}  # some eight times those of late
_FLAT_LIMITS = {"flatness": 1.25}

_AT_LIMIT = 4.0
_SLOPE = 3.5
_MAX_SURPRISE = 5.0  # the model says how grave a fault is

_MOVING = NAMES.index("moving")
_AGE = NAMES.index("age")


def surprises(features: Array) -> Floats:
    """Of each cell; 0 where it is within the limits, or no chart suits its series."""
    is_young = features[..., _AGE] <= _MAX_AGE
    found = np.zeros(is_young.shape)
    found[is_young] = _by_charts(features[is_young])
    return found


def _by_charts(features: Array) -> Floats:
    of_spike = _beyond(features, _SPIKE_LIMITS).min(axis=-1)
    excess = np.maximum(of_spike, _beyond(features, _FLAT_LIMITS).max(axis=-1))
    is_tame = (features[..., _MOVING] >= _MIN_MOVING) & (_beyond(features, _LIGHT_TAILED).max(axis=-1) <= 0)
    is_out = is_tame & (excess > 0)
    return np.where(is_out, np.minimum(_AT_LIMIT + _SLOPE * excess, _MAX_SURPRISE), 0.0)


def _beyond(features: Array, limits: dict[str, float]) -> Floats:
    """How far each of these features lies above its limit, in the last axis."""
    return np.asarray(features[..., [NAMES.index(name) for name in limits]] - list(limits.values()))
