"""scikit-learn's Gaussian mixture, refit as the stream goes."""

from functools import partial

import numpy as np

from detectors.arrays import Array, Floats
from detectors.contract import at_least
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.rowwise import log_sum_exp, product
from detectors.refit import Refit

_MIN_VARIANCE = 1e-3  # or a component would close in on a few equal rows
_MIN_MEMBERS = 3  # a lighter component is made of outliers, and is no norm
_MIN_SHARE = 0.01  # likewise


class Mixture(ScaledModel):
    """Its raw score is the negative log density."""

    learned = (*ScaledModel.learned, "means", "whiteners", "log_peaks")

    def __init__(self, components: int = 4, seed: int = 0) -> None:
        super().__init__()
        self.components = components
        self.seed = seed
        self.means = np.empty(0)
        self.log_peaks = np.empty(0)  # each component's weighted density at its mean
        self.whiteners: Array = np.empty(0)

    def learn(self, scaled: Floats) -> None:
        from sklearn import mixture

        components = min(self.components, len(np.unique(scaled, axis=0)))
        model = mixture.GaussianMixture(components, reg_covar=_MIN_VARIANCE, random_state=self.seed).fit(scaled)
        min_weight = max(_MIN_MEMBERS / len(scaled), _MIN_SHARE)
        kept = model.weights_ >= min(min_weight, model.weights_.max())  # the heaviest always stays
        self.means = model.means_[kept]
        self.whiteners = np.ascontiguousarray(model.precisions_cholesky_[kept])
        log_determinants = np.log(self.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        log_volumes = scaled.shape[1] * np.log(2 * np.pi) / 2 - log_determinants
        self.log_peaks = np.log(model.weights_[kept]) - log_volumes

    def raw_score(self, scaled: Floats) -> Floats:
        squares = [
            np.square(product(scaled - mean, whitener)).sum(axis=1)
            for mean, whitener in zip(self.means, self.whiteners, strict=True)
        ]
        return -log_sum_exp(self.log_peaks - np.column_stack(squares) / 2)


class GaussianMixture(Refit):
    """How unlikely a row is under a few Gaussians fitted to the recent rows.

    It sees broken correlations, and takes a lasting cluster of anomalies for a component.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(GaussianMixture().process(rows).score))
    299

    Args:
        components: The number of Gaussians.
        window: The recent rows that each fit uses.
        every: The most rows between two fits.
        seed: Seeds the start of the fit.
    """

    def __init__(self, *, components: int = 4, window: int = 4096, every: int = 500_000, seed: int = 0) -> None:
        at_least(1, components=components)
        at_least(0, seed=seed)
        super().__init__(partial(Mixture, components, seed), window=window, every=every)
