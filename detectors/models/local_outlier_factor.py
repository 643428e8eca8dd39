"""The local outlier factor, refit as the stream goes."""

from functools import partial

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.contract import at_least
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.neighbours import Neighbours
from detectors.refit import Refit


class LocalDensity(ScaledModel):
    """Its raw score is the factor: 1 for a row that lies as densely as its neighbours do."""

    learned = (*ScaledModel.learned, "known", "radii", "densities")

    def __init__(self, neighbours: int = 20) -> None:
        super().__init__()
        self.count = neighbours
        self.known = Neighbours()
        self.radii = np.empty(0)  # the paper's k-distances
        self.densities = np.empty(0)

    def learn(self, scaled: Floats) -> None:
        self.known = Neighbours(scaled)
        distances, points = self.known.others(scaled, self.count)
        self.radii = np.where(distances[:, -1] > 0, distances[:, -1], _radius_of_ties(scaled, distances))
        self.densities = 1 / self._mean_reachability(distances, points)

    def raw_score(self, scaled: Floats) -> Floats:
        distances, points = self.known.others(scaled, self.count)
        return np.asarray(self.densities[points].mean(axis=1) * self._mean_reachability(distances, points))

    def _mean_reachability(self, distances: Floats, points: Ints) -> Floats:
        return np.asarray(np.maximum(distances, self.radii[points]).mean(axis=1))


def _radius_of_ties(scaled: Floats, distances: Floats) -> float:
    """Equal rows would have no radius, and every row beside them an endless factor."""
    if not distances.any():
        return 1.0
    return float(min(np.median(distances[distances > 0]), scaled.std(axis=0).max() / 2))


class LocalOutlierFactor(Refit):
    """How much more thinly a row's surroundings are filled than its neighbours' are. After Breunig et al. (2000).

    It copes with clusters of unlike density, and misses a group of anomalies that outnumbers `neighbours`.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(LocalOutlierFactor().process(rows).score))
    299

    Args:
        neighbours: The rows that make up a neighbourhood.
        window: The recent rows that each fit remembers. Scoring slows as it grows.
        every: The most rows between two fits.
    """

    def __init__(self, *, neighbours: int = 20, window: int = 2048, every: int = 500_000) -> None:
        at_least(1, neighbours=neighbours)
        super().__init__(partial(LocalDensity, neighbours), window=window, every=every)
