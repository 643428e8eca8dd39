"""DBSCAN's noise, as a score, refit as the stream goes."""

from functools import partial

import numpy as np

from detectors.arrays import Floats
from detectors.contract import InsufficientData, at_least
from detectors.models.scaled_model import ScaledModel
from detectors.numerics.neighbours import Neighbours
from detectors.refit import Refit

_CORE_SHARE = 0.9  # of the rows, where no radius is given
_RADIUS_OF_TIES = 0.5  # deviations, where that many rows are duplicates


class DbscanModel(ScaledModel):
    """Its raw score is the distance to the nearest core row, in radii: above 1, DBSCAN calls a row noise."""

    learned = (*ScaledModel.learned, "cores", "radius")

    def __init__(self, eps: float | None = None, min_points: int = 5) -> None:
        super().__init__()
        self.eps = eps
        self.min_points = min_points
        self.cores = Neighbours()
        self.radius = 0.0

    def learn(self, scaled: Floats) -> None:
        if len(scaled) < self.min_points:
            raise InsufficientData(f"a core needs {self.min_points} rows, and there are {len(scaled)}")
        distances, _ = Neighbours(scaled).nearest(scaled, self.min_points)
        core_distances = distances[:, -1]
        self.radius = self.eps if self.eps else _default_radius(core_distances)
        if core_distances.min() > self.radius:
            raise ValueError(f"no row has {self.min_points} rows within {self.radius:g}; raise eps")
        self.cores = Neighbours(scaled[core_distances <= self.radius])

    def raw_score(self, scaled: Floats) -> Floats:
        # At 0 for the core rows themselves, every new row would look like a drift.
        distances = self.cores.nearest(scaled, 2)[0] / self.radius
        return np.where(distances[:, 0] > 0, distances[:, 0], np.minimum(distances[:, -1], 1))


def _default_radius(core_distances: Floats) -> float:
    radius = float(np.quantile(core_distances, _CORE_SHARE))
    return radius if radius > 0 else _RADIUS_OF_TIES


class Dbscan(Refit):
    """How far a row lies from the dense regions of the recent rows. After Ester, Kriegel, Sander and Xu (1996).

    The regions may have any shape, but one radius has to suit them all.

    >>> rows = np.random.default_rng(0).normal(size=(300, 3))
    >>> rows[-1] = 6
    >>> int(np.nanargmax(Dbscan().process(rows).score))
    299

    Args:
        eps: The radius, in deviations. At 0 it is chosen so that nine rows in ten are core rows.
        min_points: The rows within that radius, itself included, that make a row a core row.
        window: The recent rows that each fit uses. Scoring slows as it grows.
        every: The most rows between two fits.
    """

    def __init__(self, *, eps: float = 0.0, min_points: int = 5, window: int = 2048, every: int = 500_000) -> None:
        at_least(0, eps=eps)
        at_least(2, min_points=min_points)
        super().__init__(partial(DbscanModel, eps, min_points), window=window, every=every)
