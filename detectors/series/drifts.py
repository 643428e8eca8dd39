"""Follows a slow drift once it is flagged. Its score dips now and then, which would end its incident while it lasts."""

import numpy as np

from detectors.arrays import Array, inline
from detectors.series.features import NAMES
from detectors.series.measures import DRIFT_MEMORY
from detectors.series.model import FAULT
from detectors.series.stage import Record, numbers

DRIFT = np.dtype(numbers("steady", "is_drifting"))

_FEATURE = NAMES.index("drift/typical")
_BEGINS, _ENDS = 1.0, 0.0  # the errors' long mean is about three times its usual peak, and is back at that peak
_OUTLIER = 3.5  # spreads


@inline
def follow(drift: Record, fit: Record, leak: Record, features: Array, surprise: float) -> None:
    is_outlier = abs(fit["error"]) > _OUTLIER * fit["spread"]
    drift["steady"] = 0 if is_outlier else drift["steady"] + 1
    is_steady = drift["steady"] > DRIFT_MEMORY  # sooner, the long mean may only recall a passed fault
    if features[_FEATURE] <= _ENDS or leak["size"]:  # a leak tells its own end more promptly
        drift["is_drifting"] = False
    elif surprise > FAULT and features[_FEATURE] > _BEGINS and is_steady:
        drift["is_drifting"] = True
