"""Stability selection, which scikit-learn no longer has. After Meinshausen and Bühlmann (2010)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression

from detectors.arrays import Bools, Floats, Ints

_ROUNDS = 100
_ROW_SHARE = 0.75  # that each round draws
_MAX_ROWS = 5000  # in a round
_WEAKENED = 0.5  # the factor on a weakened column
_MIN_SHARE_OF_ROUNDS = 0.25  # that must use a column for it to be kept


class Stability(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns that sparse fits often use, each on a part of the rows and with half the columns weakened."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, values: Floats, classes: Ints) -> Self:
        random = np.random.default_rng(self.seed)
        self.n_features_in_ = values.shape[1]
        size = min(int(_ROW_SHARE * len(values)), _MAX_ROWS)
        names = np.unique(classes)
        if len(names) == 2:  # one against the rest is then the same fit for both
            names = names[1:]
        scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0) * np.sqrt(size / _ROW_SHARE), 1e-300)
        sparse = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-3, random_state=self.seed)
        self.scores_ = np.zeros(values.shape[1])
        for _ in range(_ROUNDS):
            rows = random.choice(len(values), size, replace=False)
            used = np.zeros(values.shape[1], np.bool_)
            weakened = scaled[rows] * random.choice([_WEAKENED, 1], values.shape[1])
            for name in names:
                if 0 < np.sum(classes[rows] == name) < size:
                    used |= sparse.fit(weakened, classes[rows] == name).coef_[0] != 0
            self.scores_ += used / _ROUNDS
        return self

    def _get_support_mask(self) -> Bools:
        return np.asarray(self.scores_ >= min(_MIN_SHARE_OF_ROUNDS - 1e-9, self.scores_.max()))
