"""How the noise grows with the season's height, as that of traffic and counts does: a night is quieter than a noon."""

import numpy as np

from detectors.arrays import inline
from detectors.series.stage import Record, clip, numbers, toward

_MEMORY, _MIN_SEEN = 1024, 48
_HIGHEST = 2.0  # swings
_MIN_SEASON = 0.25  # of the series' variance
_DOUBT = 2.0  # standard errors that are taken off the slope, so that even noise stays even
_QUIETEST = 0.7

LOUDNESS = np.dtype(numbers("seen", "size", "height_squared", "height_by_size"))


@inline
def height(above_level: float, swing: float) -> float:
    return clip(above_level / swing, _HIGHEST) if swing else 0.0


@inline
def share_at(noise: Record, height: float) -> float:
    """The usual error at this height, as a share of that at all heights. Above the level it stays 1: a wider band at
    the peak would lower the limit, which all times share, for the shoulders too."""
    variance = noise["height_squared"]
    if noise["seen"] < _MIN_SEEN or variance < _MIN_SEASON or not noise["size"]:
        return 1.0
    slope = noise["height_by_size"] / variance / noise["size"]
    slope -= _DOUBT / np.sqrt(min(noise["seen"], _MEMORY) * variance)
    return float(max(1 + max(slope, 0.0) * min(height, 0.0), _QUIETEST))


@inline
def learn(noise: Record, height: float, size: float) -> None:
    """Regress the errors' size on the height."""
    noise["seen"] += 1
    seen = noise["seen"]
    noise["size"] = toward(noise["size"], size, _MEMORY, seen)
    noise["height_squared"] = toward(noise["height_squared"], height**2, _MEMORY, seen)
    noise["height_by_size"] = toward(noise["height_by_size"], height * (size - noise["size"]), _MEMORY, seen)
