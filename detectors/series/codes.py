"""Companding: a value in 16 bits, to a thousandth of its size, so that weeks of a series take little room."""

import numpy as np

from detectors.arrays import inline

MISSING = -32768
MAX_CODE = 32767
_STEPS = 1024  # codes for each factor of e
_KNEE = 2.0**-13  # below it the steps are even; the largest value is then about 1e10


@inline
def encode(value: float) -> int:
    if np.isnan(value):
        return MISSING
    return round(_position(value))


@inline
def encode_upwards(value: float) -> int:
    """The code of the nearest value that is no smaller."""
    return int(np.ceil(_position(value)))


@inline
def decode(code: int) -> float:
    if code == MISSING:
        return np.nan
    return float(np.copysign(_KNEE * (np.exp(abs(code) / _STEPS) - 1), code))


@inline
def _position(value: float) -> float:
    return float(np.copysign(min(_STEPS * np.log(1 + abs(value) / _KNEE), MAX_CODE), value))
