"""From a score to its surprise: -log10 of the share of normal scores that are at least as high.

The curve is a row of knots, of which knot i is the score whose surprise is i steps. A line continues it.

>>> knots = tail_knots(np.arange(10_000.0), step=0.5, min_support=5)
>>> surprises(np.array([0.0, 9000.0, 9900.0, knots[-1] + 20]), knots, 0.5, 10.0)
array([0., 1., 2., 5.])
"""

import numpy as np

from detectors.arrays import Floats, inline, kernel
from detectors.numerics.order_statistics import at_ranks


def tail_knots(scores: Floats, step: float, min_support: int) -> Floats:
    """For as far as `min_support` of the scores lie beyond."""
    levels = np.arange(0, np.log10(len(scores) / min_support), step)
    ranks = (1 - 10**-levels) * len(scores)
    return at_ranks(scores, ranks.astype(int))


def weighted_tail_knots(scores: Floats, weights: Floats, step: float, min_support: int) -> Floats:
    """As `tail_knots`, of a sample in which each score stands for `weights` of them."""
    order = np.argsort(scores)
    weight_from_here_up = np.cumsum(weights[order][::-1])[::-1]
    own_levels = -np.log10(weight_from_here_up / weights.sum())
    last_level = own_levels[-min(min_support, len(scores))]
    ranks = own_levels.searchsorted(np.arange(0, last_level + step / 2, step))
    knots = scores[order][np.minimum(ranks, len(scores) - 1)]
    # A heavy score spans several steps. It keeps the first, and the rest are spread out up to the next score.
    distinct, first_steps = np.unique(knots, return_index=True)
    return np.asarray(np.interp(np.arange(first_steps[-1] + 1), first_steps, distinct))


@inline
def surprise_of(score: float, knots: Floats, step: float, slope: float) -> float:
    """Beyond the last knot, each further `slope` of score is one more of surprise."""
    below = 0
    for knot in range(len(knots)):
        below += knots[knot] < score  # branch-free, so that it is vectorised
    if below == 0:
        return 0.0
    if below == len(knots):
        return float((below - 1) * step + (score - knots[-1]) / slope)
    short_of_the_next = (knots[below] - score) / (knots[below] - knots[below - 1])
    return float((below - short_of_the_next) * step)


@kernel
def surprises(scores: Floats, knots: Floats, step: float, slope: float) -> Floats:
    result = np.empty(len(scores))
    for row in range(len(scores)):
        result[row] = surprise_of(scores[row], knots, step, slope)
    return result
