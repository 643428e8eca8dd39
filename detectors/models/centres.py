"""K-Means fitted on a whole table."""

from typing import Any

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.models.isolation_forest import without_isolated
from detectors.models.scaled_model import ScaledModel, without_extremes
from detectors.numerics.rowwise import squared_distances

_ROWS_TIMES_STARTS = 100_000  # the work that a fit may take
_MIN_STARTS = 10
_MAX_STARTS = 100
_MIN_MEMBERS = 3  # a smaller cluster is made of outliers
_MIN_RADIUS = 1e-9  # equal rows have none
_ROWS_A_CENTRE = 32  # of the trimmed model, which chooses how many it has
_MAX_CENTRES = 16


def best_kmeans(scaled: Floats, clusters: int, seed: int, starts: int | None = None) -> Any:
    """scikit-learn's model. A single start often ends in a poor optimum, so a small table gets a hundred."""
    from sklearn.cluster import KMeans

    if starts is None:
        starts = min(max(_ROWS_TIMES_STARTS // len(scaled), _MIN_STARTS), _MAX_STARTS)
    return KMeans(clusters, n_init=starts, max_iter=500, random_state=seed).fit(scaled)


class Centres(ScaledModel):
    """Its raw score is the distance to the nearest centre, over the median distance of that centre's rows.

    A cluster with under `min_share` of the rows is dropped, or outliers would hide behind a centre of their own.
    """

    learned = (*ScaledModel.learned, "centres", "radii")

    def __init__(self, clusters: int = 3, seed: int = 0, min_share: float = 0.01, starts: int | None = None) -> None:
        super().__init__()
        self.clusters = clusters
        self.seed = seed
        self.min_share = min_share
        self.starts = starts
        self.centres = np.empty(0)
        self.radii = np.empty(0)

    def learn(self, scaled: Floats) -> None:
        distinct_rows = len(np.unique(scaled, axis=0))
        model = best_kmeans(scaled, min(self.clusters, distinct_rows), self.seed, self.starts)
        sizes = np.bincount(model.labels_, minlength=model.n_clusters)
        min_size = max(_MIN_MEMBERS, self.min_share * len(scaled))
        kept = np.flatnonzero(sizes >= min(min_size, sizes.max()))  # the largest always stays
        self.centres = model.cluster_centers_[kept]
        distance = self.nearest(scaled)[1]
        radii = np.array([np.median(distance[model.labels_ == cluster]) for cluster in kept])
        self.radii = np.where(radii > _MIN_RADIUS, radii, max(distance.mean(), _MIN_RADIUS))

    def nearest(self, scaled: Floats) -> tuple[Ints, Floats]:
        """Each row's centre, and its distance from it."""
        squares = squared_distances(scaled, self.centres)
        centre = squares.argmin(axis=1)
        return centre, np.sqrt(squares[np.arange(len(scaled)), centre])

    def raw_score(self, scaled: Floats) -> Floats:
        centre, distance = self.nearest(scaled)
        return distance / self.radii[centre]


class TrimmedCentres(Centres):
    """Centres of the rows that an isolation forest finds normal. Its raw score is the distance to the nearest.

    The forest keeps even a sizeable group of anomalies from owning a centre, and the distance keeps rising where
    isolation levels off.
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed=seed, min_share=0.02, starts=3)

    def learn(self, scaled: Floats) -> None:
        normal = without_isolated(scaled, self.seed)
        self.clusters = min(max(len(normal) // _ROWS_A_CENTRE, 1), _MAX_CENTRES)
        super().learn(without_extremes(normal))

    def raw_score(self, scaled: Floats) -> Floats:
        return self.nearest(scaled)[1]
