"""What the fitted models that measure distances have in common."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from detectors.arrays import Floats
from detectors.contract import Fitted, Verdict
from detectors.numerics.scaler import Scaler

_MAX_LEARNED_DEVIATION = 8.0  # deviations
_MIN_SPREAD = 1e-6  # raw scores that differ by less are ties


class ScaledModel(Fitted):
    """Learns from rows that are complete and on one scale, and has a `raw_score` in units of its own.

    `fit` and `score` take raw rows: they scale them robustly, put the raw score on about the scale of a z-score,
    and add the distance beyond the usual ranges.
    """

    learned: ClassVar[tuple[str, ...]] = ("scaler", "median", "spread")

    def __init__(self) -> None:
        self.scaler = Scaler()
        self.median = 0.0  # of the training rows' raw scores
        self.spread = 1.0  # the way from there to their 95th percentile

    @abstractmethod
    def learn(self, scaled: Floats) -> None: ...

    @abstractmethod
    def raw_score(self, scaled: Floats) -> Floats:
        """Higher is more anomalous. A row's result depends on that row alone."""

    def fit(self, values: Floats) -> None:
        self.scaler.fit_for_a_model(values)
        scaled = without_extremes(self.scaler.scaled(values))
        self.learn(scaled)
        median, high = np.quantile(self.raw_score(scaled), [0.5, 0.95])
        self.median = float(median)
        self.spread = float(high - median) if high - median > _MIN_SPREAD else 1.0

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.scaler.score_excess(values, verdict)
        standardised = 2 * (self.raw_score(verdict.deviation) - self.median) / self.spread
        softplus = np.logaddexp(0, standardised)
        verdict.score[:] += softplus**0.5


def without_extremes(scaled: Floats) -> Floats:
    """All but the rows so far out that one of them would bend a model to itself, unless most are."""
    kept = scaled[(np.abs(scaled) <= _MAX_LEARNED_DEVIATION).all(axis=1)]
    return np.asarray(kept) if len(kept) > len(scaled) / 2 else scaled
