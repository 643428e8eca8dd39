"""What the fitted models that measure distances have in common."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from detectors.arrays import Floats
from detectors.contract import Fitted, Verdict
from detectors.numerics.scaler import Scaler

_FURTHEST_LEARNED = 8.0  # deviations


class ScaledModel(Fitted):
    """Learns from rows that are complete and on one scale, and has a `strangeness` in units of its own.

    `fit` and `score` take raw rows: they scale them robustly, put the strangeness on about the scale of a z-score,
    and add the distance beyond the usual ranges.
    """

    learned: ClassVar[tuple[str, ...]] = ("scaler", "usual", "spread")

    def __init__(self) -> None:
        self.scaler = Scaler()
        self.usual, self.spread = 0.0, 1.0

    @abstractmethod
    def learn(self, scaled: Floats) -> None: ...

    @abstractmethod
    def strangeness(self, scaled: Floats) -> Floats:
        """Higher is stranger. A row's result depends on that row alone."""

    def fit(self, values: Floats) -> None:
        self.scaler.fit_for_a_model(values)
        scaled = near(self.scaler.scaled(values))
        self.learn(scaled)
        usual, high = np.quantile(self.strangeness(scaled), [0.5, 0.95])
        self.usual, self.spread = float(usual), float(high - usual) if high - usual > 1e-6 else 1.0

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.scaler.score_excess(values, verdict)
        verdict.score[:] += np.logaddexp(0, 2 * (self.strangeness(verdict.deviation) - self.usual) / self.spread) ** 0.5


def near(scaled: Floats) -> Floats:
    """All but the rows so far out that one of them would bend a model to itself, unless most are."""
    kept = scaled[(np.abs(scaled) <= _FURTHEST_LEARNED).all(axis=1)]
    return np.asarray(kept) if len(kept) > len(scaled) / 2 else scaled
