"""Classifiers that scikit-learn fits, kept as plain arrays and scored by compiled loops."""

import bisect
from abc import ABC, abstractmethod
from types import SimpleNamespace

import numpy as np

from detectors.arrays import Array, Bools, Floats, kernel
from detectors.numerics.trees import Trees
from detectors.state import Stateful

_TREES = 130
_MORE_ROWS = (1000, 2500)  # of the rarer class. With each step trees can afford
_DEPTHS = (3, 4, 5)  # another level,
_COLUMN_SHARES = (0.2, 0.2, 0.3)  # and in the end a wider choice of columns at each split
_BINS = 255  # the most that scikit-learn takes


class Classifier(Stateful, ABC):
    @abstractmethod
    def fit(self, values: Array, positive: Bools, weight: Floats) -> None: ...

    @abstractmethod
    def log_odds(self, values: Array) -> Floats:
        """A row's result depends on that row alone."""


class GradientBoosting(Classifier):
    """scikit-learn's histogram gradient boosting."""

    learned = ("trees", "baseline")

    def __init__(self) -> None:
        self.trees = Trees()
        self.baseline = 0.0

    def fit(self, values: Array, positive: Bools, weight: Floats) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits

        # The library would cut its bins by weight, and so lump together the rare values that matter most.
        edges = [_edges(column) for column in values.T]
        bins = np.column_stack([each.searchsorted(column) for each, column in zip(edges, values.T, strict=True)])
        step = bisect.bisect(_MORE_ROWS, min(positive.sum(), (~positive).sum()))
        depth = _DEPTHS[step]
        model = HistGradientBoostingClassifier(
            max_iter=_TREES,
            max_depth=depth,
            learning_rate=0.07,
            l2_regularization=10.0,
            max_features=_COLUMN_SHARES[step],
            early_stopping=False,
            random_state=0,
        )
        with threadpool_limits(1, "openmp"):  # scoring goes on beside it
            model.fit(bins, positive, sample_weight=weight)
        # scikit-learn has no public way to these trees, so pyproject.toml bounds its version.
        self.baseline = model._baseline_prediction.item()
        self.trees = Trees(_TREES, depth)
        for index, (predictor,) in enumerate(model._predictors):
            self.trees.copy_fitted(index, _as_tree(predictor.nodes, edges), predictor.nodes["value"].copy())

    def log_odds(self, values: Array) -> Floats:
        return self.baseline + self.trees.total(values)


class Logistic(Classifier):
    """On each column's signed logarithm, standardised, so that a long tail does not decide alone."""

    learned = ("weights", "baseline")

    def __init__(self) -> None:
        self.weights = np.empty(0)
        self.baseline = 0.0

    def fit(self, values: Array, positive: Bools, weight: Floats) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler()
        scaled = scaler.fit_transform(np.arcsinh(values.astype(np.float64)))
        model = LogisticRegression(C=0.1, solver="newton-cholesky").fit(scaled, positive, sample_weight=weight)
        self.weights = model.coef_[0] / scaler.scale_
        self.baseline = float(model.intercept_[0] - self.weights @ scaler.mean_)

    def log_odds(self, values: Array) -> Floats:
        return self.baseline + _weighted_sum(values, self.weights)


def _edges(column: Floats) -> Floats:
    """Bin i holds the values above edge i - 1 and up to edge i."""
    ordered = np.sort(column)
    tops = np.unique(ordered[np.linspace(0, len(ordered) - 1, _BINS).astype(int)])
    above = ordered[np.minimum(ordered.searchsorted(tops, "right"), len(ordered) - 1)]
    return np.asarray((tops.astype(np.float64) + above) / 2)


def _as_tree(nodes: Array, edges: list[Floats]) -> SimpleNamespace:
    """A boosted tree in the form of a plain one's `tree_`, with its thresholds back in the values' units."""
    features = nodes["feature_idx"].astype(np.int64)
    bins = np.minimum(nodes["num_threshold"], _BINS).astype(int)
    thresholds = np.empty(len(nodes))
    for node, feature in enumerate(features):
        last_bin = len(edges[feature]) - 1
        thresholds[node] = edges[feature][min(bins[node], last_bin)]
    return SimpleNamespace(
        children_left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        children_right=np.where(nodes["is_leaf"], -1, nodes["right"].astype(np.int64)),
        feature=features,
        threshold=thresholds,
    )


@kernel
def _weighted_sum(values: Array, weights: Floats) -> Floats:
    totals = np.zeros(len(values))
    for row in range(len(values)):
        for column in range(len(weights)):
            totals[row] += weights[column] * np.arcsinh(values[row, column])
    return totals
