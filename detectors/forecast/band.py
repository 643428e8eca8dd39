"""The 95% band, from the errors that the forecaster made on held-out history."""

import numpy as np

from detectors.arrays import Floats
from detectors.numerics.robust import NORMAL_95

COVERAGE = 0.95
_NORMAL_OVER_MEAN = 2.46  # the same reach, in mean absolute errors
_TAIL_WEIGHT = 0.7  # the quantile sees heavy tails, and the mean is steadier
_MARGIN = 1.07  # held-out errors flatter a combination that was weighted on them
_TRIALS_FOR_SIZE = 5  # with so many, past errors count as much as the models
_TRIALS_FOR_GROWTH = 15  # the same for the band's growth, which is harder to see
# These three were chosen so that M1, M3, tourism and generated series each hold 93 to 97%: benchmarks/short_series.py.
_SHORT = 80  # points, at which the two corrections below have half their weight
_STEADY_VARIANCE = -0.5  # the margins above are too generous to a short series that keeps to its level
_WANDERING_VARIANCE = 4.0  # and too mean to one that wanders, whose trend may turn


def half_widths(errors: Floats, usual: Floats, held: int, points: int) -> Floats:
    """`errors` has a row for each origin among the `held` last of so many `points`, and a column for each step ahead.

    The models' own standard errors, `usual`, give the band its shape. Past errors correct its size and its growth,
    as far as there are enough of them to trust.
    """
    horizon = errors.shape[1]
    ratios = np.abs(errors) / usual[:horizon]
    known = ~np.isnan(ratios)
    counts = known.sum(axis=0)
    trials = held / np.sqrt(min(horizon, held))  # errors from neighbouring origins repeat each other
    # The models know nothing of their own estimation error, which grows with the horizon and fades with the history.
    steps = np.arange(1, horizon + 1)
    modelled = NORMAL_95 * np.sqrt(1 + 2 * (2 + steps) / points)

    distance = np.log(np.minimum(steps, np.flatnonzero(counts)[-1] + 1))
    distance -= counts @ distance / counts.sum()
    sizes = np.log(np.where(known, ratios, 0).sum(axis=0) / np.maximum(counts, 1) + 0.01)
    growth = (counts * distance) @ sizes / max(counts @ distance**2, 1e-9)
    tilt = np.exp(np.clip(growth, -0.5, 0.5) * trials / (trials + _TRIALS_FOR_GROWTH) * distance)
    sorted_ratios = np.sort((ratios / tilt)[known])
    tail = sorted_ratios[min(int(COVERAGE * len(sorted_ratios)), len(sorted_ratios) - 1)]
    body = _NORMAL_OVER_MEAN * np.minimum(sorted_ratios, 3 * tail).mean()
    empirical = (_TAIL_WEIGHT * tail + (1 - _TAIL_WEIGHT) * body) * tilt * (_MARGIN + 1 / trials)
    empirical_weight = trials / (trials + _TRIALS_FOR_SIZE)
    reach = empirical_weight * empirical + (1 - empirical_weight) * modelled
    return np.asarray(reach * usual[:horizon] * _allowance_for_brevity(usual, points)[:horizon])


def _allowance_for_brevity(usual: Floats, points: int) -> Floats:
    """A short past shows few of the turns that a trend takes, in the held-out part as in the rest."""
    steps = np.arange(1, len(usual) + 1)
    wandering = np.clip(((usual / usual[0]) ** 2 - 1) / steps, 0, 1)  # 0 for noise, and near 1 for a random walk
    brevity = _SHORT / (_SHORT + points)
    steadiness = 1 - wandering.max()
    return np.asarray(np.sqrt(1 + brevity * (_STEADY_VARIANCE * steadiness + _WANDERING_VARIANCE * wandering)))
