"""scikit-learn's IsolationForest, refit as the stream goes and scored by the tree kernel."""

import math
from functools import partial

import numpy as np

from detectors.arrays import Array, Floats
from detectors.contract import Fitted, InsufficientData, Verdict, at_least
from detectors.numerics.scaler import MIN_ROWS, Scaler
from detectors.numerics.trees import Trees
from detectors.refit import Refit

_SAMPLE = 256  # rows a tree, as in the paper
_TO_DEVIATIONS = 20.0  # isolation scores of normal rows spread by about 0.05
_MIN_ISOLATION = 0.3  # even the most central rows have about this much
_TRIMMED_SHARE = 0.1  # more than anomalies usually have


class Forest(Fitted):
    """One fitted forest. Isolation levels off at the edge of the data, so the distance beyond it is added."""

    learned = ("scaler", "trees")

    def __init__(self, trees: int = 100, seed: int = 0) -> None:
        self.tree_count = trees
        self.seed = seed
        self.scaler = Scaler()
        self.trees = Trees()

    def fit(self, values: Floats) -> None:
        from sklearn import ensemble

        self.scaler.fit_for_a_model(values)
        sample = min(_SAMPLE, len(values))
        forest = ensemble.IsolationForest(n_estimators=self.tree_count, max_samples=sample, random_state=self.seed)
        # Scaling first keeps the digits that float32 would lose of values far from 0.
        forest.fit(self.scaler.scaled(values))
        self.trees = Trees(self.tree_count, math.ceil(math.log2(sample)))
        usual_total = self.tree_count * _mean_path(np.array(sample))
        for index, estimator in enumerate(forest.estimators_):
            tree = estimator.tree_
            paths = tree.compute_node_depths() - 1 + _mean_path(tree.n_node_samples)
            self.trees.copy_fitted(index, tree, paths / usual_total)

    def isolation(self, scaled: Floats) -> Floats:
        """The paper's score, from 0 to 1: scikit-learn's `score_samples`, negated."""
        return np.exp2(-self.trees.total(scaled))

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.scaler.score_excess(values, verdict)
        isolation = np.maximum(self.isolation(verdict.deviation) - _MIN_ISOLATION, 0)
        # No cut parts equal rows, so where most are alike, the commonest row would look isolated.
        is_central = ~verdict.deviation.any(axis=1)
        verdict.score[:] += _TO_DEVIATIONS * np.where(is_central, 0, isolation)


class IsolationForest(Refit):
    """How few random cuts set a row apart from the recent rows. After Liu, Ting and Zhou (2008).

    It sees odd combinations of values as well as extremes, and is diluted by columns that are only noise.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(IsolationForest().process(rows).score))
    299

    Args:
        trees: The number of trees.
        window: The recent rows that each fit samples from.
        every: The most rows between two fits.
        seed: Seeds the forest.
    """

    def __init__(self, *, trees: int = 100, window: int = 8192, every: int = 500_000, seed: int = 0) -> None:
        at_least(1, trees=trees)
        at_least(0, seed=seed)
        super().__init__(partial(Forest, trees, seed), window=window, every=every)


def without_isolated(values: Floats, seed: int) -> Floats:
    """All but the most isolated tenth of the rows: what a model that anomalies would bend can learn from."""
    if len(values) < MIN_ROWS:
        return values
    forest = Forest(seed=seed)
    try:
        forest.fit(values)
    except InsufficientData:
        return values
    isolation = forest.isolation(forest.scaler.scaled(values))
    return values[isolation <= np.quantile(isolation, 1 - _TRIMMED_SHARE)]


def _mean_path(rows: Array) -> Floats:
    """The mean depth at which a random tree would have isolated each of so many rows."""
    many = np.maximum(rows, 2)
    return np.where(rows > 2, 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many, rows - 1.0)
