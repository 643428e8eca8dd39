"""Logistic regression that reaches its optimum on columns in any units."""

from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from detectors.arrays import Floats, Ints

_MAX_SPREAD = 100.0  # a column that spreads more needs so small a coefficient that the penalty on it is nothing
_MAX_NEWTON_TERMS = 2000  # the Hessian grows with their square


class Logistic(LogisticRegression):  # type: ignore[misc]
    """Solvers stall, without a word, on columns that are huge or far from 0. The coefficients stay in their units."""

    solver: str

    def fit(self, values: Floats, classes: Ints) -> Self:
        if self.solver == "newton-cholesky" and values.shape[1] * len(np.unique(classes)) > _MAX_NEWTON_TERMS:
            self.solver = "lbfgs"
        penalises_intercept = self.solver == "liblinear"  # so moving the columns would change its fit
        centre = np.zeros(values.shape[1]) if penalises_intercept else values.mean(axis=0)
        shrink = np.maximum(values.std(axis=0) / _MAX_SPREAD, 1)
        super().fit((values - centre) / shrink, classes)
        self.coef_ /= shrink
        self.intercept_ -= self.coef_ @ centre
        return self
