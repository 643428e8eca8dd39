"""Stability selection, which scikit-learn no longer has. After Meinshausen and Bühlmann (2010)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression

from detectors.arrays import Bools, Floats, Ints

_ROUNDS, _ROW_SHARE, _MAX_ROWS, _WEAKENED, _KEPT_FROM = 100, 0.75, 5000, 0.5, 0.25


class Stability(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that sparse fits often use, each on a part of the rows and with half the columns weakened."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, values: Floats, classes: Ints) -> Self:
        random, self.n_features_in_ = np.random.default_rng(self.seed), values.shape[1]
        size, names = min(int(_ROW_SHARE * len(values)), _MAX_ROWS), np.unique(classes)
        scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0) * np.sqrt(size / _ROW_SHARE), 1e-300)
        sparse = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-3, random_state=self.seed)
        self.scores_ = np.zeros(values.shape[1])
        for _ in range(_ROUNDS):
            rows, used = random.choice(len(values), size, replace=False), np.zeros(values.shape[1], np.bool_)
            weakened = scaled[rows] * random.choice([_WEAKENED, 1], values.shape[1])
            for name in names[1:] if len(names) == 2 else names:
                if 0 < np.sum(classes[rows] == name) < size:
                    used |= sparse.fit(weakened, classes[rows] == name).coef_[0] != 0
            self.scores_ += used / _ROUNDS
        return self

    def _get_support_mask(self) -> Bools:
        return np.asarray(self.scores_ >= min(_KEPT_FROM - 1e-9, self.scores_.max()))
