"""How the noise grows with the season's height, as that of traffic and counts does: a night is quieter than a noon."""

import numpy as np

from detectors.arrays import inline
from detectors.series.stage import Record, ewma, numbers

_MEMORY = 2048
_MIN_SEEN = 48
_DOUBT = 2.0  # standard errors that are taken off the slope, so that even noise stays even
_MIN_SHARE = 0.7

REGRESSION = np.dtype(numbers("seen", "size", "height", "variance", "covariance"))


@inline
def share_at(noise: Record, height: float) -> float:
    """The usual error at this height above the level, as a share of that at all heights."""
    if noise["seen"] < _MIN_SEEN or not noise["variance"] or not noise["size"]:
        return 1.0
    slope = noise["covariance"] / noise["variance"] / noise["size"]
    slope -= _DOUBT / np.sqrt(min(noise["seen"], _MEMORY) * noise["variance"])
    return float(max(1 + max(slope, 0.0) * (height - noise["height"]), _MIN_SHARE))


@inline
def learn(noise: Record, height: float, size: float) -> None:
    """Regress the errors' size on the height."""
    noise["seen"] += 1
    seen = noise["seen"]
    noise["size"] = ewma(noise["size"], size, _MEMORY, seen)
    noise["height"] = ewma(noise["height"], height, _MEMORY, seen)
    above = height - noise["height"]
    noise["variance"] = ewma(noise["variance"], above**2, _MEMORY, seen)
    noise["covariance"] = ewma(noise["covariance"], above * (size - noise["size"]), _MEMORY, seen)
