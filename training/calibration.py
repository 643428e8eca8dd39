"""Puts log odds on the scale of surprise, by how often the normal points of real series reach them."""

import numpy as np

from detectors.arrays import Floats

_BY_POINTS = 0.0, 0.3, 1.0, 2.0  # surprises that so many normal points reach
_BY_ALERTS = 3.0, 4.0  # and those at which so many open an incident; beyond, they are mostly faults that have no label
_MAX_FLAGGED = 0.005  # of the points, at the first of those
_CALM = 20  # points between two incidents


def knots(log_odds: Floats) -> Floats:
    """From the log odds of normal points, in their order."""
    by_points = np.quantile(log_odds, 1 - 10 ** -np.array(_BY_POINTS))
    limits = np.linspace(np.quantile(log_odds, 1 - _MAX_FLAGGED), log_odds.max(), 400)
    high = np.flatnonzero(log_odds > limits[0])
    alerts = np.array([_incidents(high[log_odds[high] > limit]) for limit in limits])
    surprises = np.maximum.accumulate(-np.log10((alerts + 1) / len(log_odds)))
    by_alerts = np.interp(_BY_ALERTS, surprises, limits)
    return np.array([[*by_points, *by_alerts], [*_BY_POINTS, *_BY_ALERTS]])


def _incidents(flagged: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(flagged, prepend=-_CALM - 1) > _CALM))
