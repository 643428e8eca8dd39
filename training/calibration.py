"""Puts a figure on the scale of surprise, by how often normal points reach it. Each takes them in their order."""

import numpy as np

from detectors.arrays import Array, Floats
from detectors.series.model import COMMON, FAULT, Scale

_CALM = 20  # points between two incidents
_MAX_FLAGGED = 0.05  # of the points; beyond it, incidents run into each other

# Each surprise, and the share of normal points that reach it, or that open an incident there.
_COMMON_POINTS = {1.0: 0.1}
_KEY_INCIDENTS = {2.0: 9e-4, 3.0: 8e-4, FAULT: 2.8e-4}  # each value is another chance
_LONE_INCIDENTS = {2.0: 2e-3, 3.0: 5e-4, FAULT: 1.5e-4}
# The model leaves some of the default rate to the rules and to escalations. Sudden points fill most of a higher one.
_SERIES_INCIDENTS = {2.0: 1e-3, 3.0: 4e-4, FAULT: 7e-5, 5.0: 1e-5}
_SUDDEN_POINTS = {1.0: 0.1, 2.0: 1e-2, 3.0: 1e-3, 3.5: 3e-4}
_DISPLACED_POINTS = {0.0: 0.999, 0.3: 0.5, 1.0: 0.1, 1.5: 0.03, 1.9: 0.003}
_MAX_CONTRAST = 4.0
_CLOSE_CALL = FAULT + 0.2
_GRAVE_SLOPE = 1.5  # Beyond 5, real series have too few false alerts to count. This makes some 10 deviations critical.


def of_series(log_odds: Floats) -> Scale:
    return _scale(_by_points(log_odds, _COMMON_POINTS) | _by_incidents(log_odds, _SERIES_INCIDENTS))


def of_keys(figures: Floats) -> Scale:
    return _scale(_by_points(figures, _COMMON_POINTS) | _by_incidents(figures, _KEY_INCIDENTS))


def of_lone_values(figures: Floats) -> Scale:
    return _scale(_by_points(figures, _COMMON_POINTS) | _by_incidents(figures, _LONE_INCIDENTS))


def of_severity(severities: Floats) -> Scale:
    """It changes nothing until a little past the default threshold, where the other detectors tip a close call."""
    rare = _by_incidents(severities, {5.0: _SERIES_INCIDENTS[5.0]})[5.0]
    return _scale({0.0: 0.0, _CLOSE_CALL: _CLOSE_CALL, 5.0: rare, 5.0 + _GRAVE_SLOPE: rare + 1})


def of_suddenness(suddenness: Array) -> Scale:
    return _scale(_by_points(suddenness, _SUDDEN_POINTS) | {FAULT - 0.1: _MAX_CONTRAST})


def of_displacement(displacements: Array) -> Scale:
    return _scale(_by_points(displacements, _DISPLACED_POINTS) | {COMMON: float(displacements.max())})


def _by_points(figures: Array, shares: dict[float, float]) -> dict[float, float]:
    return {surprise: float(np.quantile(figures, 1 - share)) for surprise, share in shares.items()}


def _by_incidents(figures: Floats, shares: dict[float, float]) -> dict[float, float]:
    limits = np.quantile(figures, 1 - np.geomspace(_MAX_FLAGGED, 1 / len(figures), 400))
    high = np.flatnonzero(figures > limits[0])
    incidents = np.array([_incidents(high[figures[high] > limit]) for limit in limits])
    rarities = np.maximum.accumulate(-np.log10((incidents + 1) / len(figures)))
    return {surprise: float(np.interp(-np.log10(share), rarities, limits)) for surprise, share in shares.items()}


def threshold(scale: Scale) -> float:
    """The figure from which the default rate flags."""
    return float(np.interp(FAULT, scale.surprises, scale.figures))


def _incidents(flagged: Array) -> int:
    return int(np.count_nonzero(np.diff(flagged, prepend=-_CALM - 1) > _CALM))


def _scale(figures: dict[float, float]) -> Scale:
    return Scale(np.array(list(figures.values())), np.array(list(figures)))
