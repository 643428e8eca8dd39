"""scikit-learn's one-class SVM, refit as the stream goes."""

from functools import partial

import numpy as np

from detectors.arrays import Floats
from detectors.contract import at_least
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.rowwise import log_sum_exp, squared_distances
from detectors.refit import Refit

_BLOCK = 1024  # rows whose distances to every support vector are held at once


class OneClassSvmModel(ScaledModel):
    """Its raw score is above 0 outside the boundary. It is a logarithm, so it keeps rising further out."""

    learned = (*ScaledModel.learned, "support", "log_weights", "fitted_gamma")

    def __init__(self, nu: float = 0.05, gamma: float | None = None) -> None:
        super().__init__()
        self.nu = nu
        self.gamma = gamma
        self.support = np.empty(0)
        self.log_weights = np.empty(0)
        self.fitted_gamma = 0.0

    def learn(self, scaled: Floats) -> None:
        from sklearn import svm

        self.fitted_gamma = self.gamma if self.gamma else _default_gamma(scaled)
        model = svm.OneClassSVM(nu=self.nu, gamma=self.fitted_gamma).fit(scaled)
        self.support = model.support_vectors_
        self.log_weights = np.log(model.dual_coef_[0] / model.offset_[0])

    def raw_score(self, scaled: Floats) -> Floats:
        log_sums = []
        for block in np.split(scaled, range(_BLOCK, len(scaled), _BLOCK)):
            log_kernels = self.log_weights - self.fitted_gamma * squared_distances(block, self.support)
            log_sums.append(log_sum_exp(log_kernels))
        return -np.concatenate(log_sums)


def _default_gamma(scaled: Floats) -> float:
    """As scikit-learn's `gamma="scale"`."""
    total_variance = float(scaled.shape[1] * scaled.var())
    return 1 / total_variance if total_variance else 1.0


class OneClassSvm(Refit):
    """How far a row lies outside a smooth boundary round the recent rows. After Schölkopf et al. (2001).

    Anomalies among those rows become support vectors, and draw the boundary towards themselves.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(OneClassSvm().process(rows).score))
    299

    Args:
        nu: The share of rows left outside the boundary.
        gamma: How closely the boundary follows the rows. At 0 it is set by their number of columns and variance.
        window: The recent rows that each fit uses.
        every: The most rows between two fits.
    """

    def __init__(self, *, nu: float = 0.05, gamma: float = 0.0, window: int = 2048, every: int = 500_000) -> None:
        at_least(0, gamma=gamma)
        if not 0 < nu < 1:
            raise ValueError(f"nu must lie between 0 and 1, not {nu}")
        super().__init__(partial(OneClassSvmModel, nu, gamma), window=window, every=every)
