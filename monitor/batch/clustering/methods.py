"""The clustering methods. Each labels the rows of a sample that it can cope with; -1 is noise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import cluster
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from detectors.arrays import Floats, Ints
from detectors.models.centres import best_kmeans
from monitor.batch.run import one_of

NOISE = -1
_MIN_RADIUS = 1e-9  # where most rows are equal, an estimate of 0 would be refused


def kmeans(rows: Floats, distance: str, seed: int, *, k: int) -> Ints:
    one_of("the distance of kmeans", distance, "euclidean", "cosine")
    return _labels(best_kmeans(rows, k, seed))


def hierarchical(rows: Floats, distance: str, seed: int, *, k: int, linkage: str | None = None) -> Ints:
    linkages = ["average", "complete", "single"]
    if distance != "manhattan":
        linkages.insert(0, "ward")  # the default, where distances are Euclidean
    linkage = one_of(f"the linkage with {distance} distance", linkage or linkages[0], *linkages)
    return _labels(cluster.AgglomerativeClustering(k, metric=metric(distance), linkage=linkage).fit(rows))


def dbscan(rows: Floats, distance: str, seed: int, *, eps: float | None = None, min_points: int = 5) -> Ints:
    if eps is None:
        distances, _ = NearestNeighbors(n_neighbors=min_points, metric=metric(distance)).fit(rows).kneighbors(rows)
        eps = float(np.quantile(distances[:, -1], 0.9)) or _MIN_RADIUS
    elif distance == "cosine":
        eps = float(np.sqrt(2 * eps))
    return _labels(cluster.DBSCAN(eps, min_samples=min_points, metric=metric(distance)).fit(rows))


def mean_shift(rows: Floats, distance: str, seed: int, *, bandwidth: float | None = None) -> Ints:
    one_of("the distance of mean_shift", distance, "euclidean", "cosine")
    if not bandwidth:
        bandwidth = cluster.estimate_bandwidth(rows, quantile=0.2, n_samples=1000, random_state=seed) or _MIN_RADIUS
    starts = np.random.default_rng(seed).permutation(rows)[:200]
    return _labels(cluster.MeanShift(bandwidth=bandwidth, seeds=starts).fit(rows))


def spectral(rows: Floats, distance: str, seed: int, *, k: int, neighbours: int = 10) -> Ints:
    graph = kneighbors_graph(rows, min(neighbours, len(rows)), metric=metric(distance), include_self=True)
    return _labels(cluster.SpectralClustering(k, affinity="precomputed", random_state=seed).fit((graph + graph.T) / 2))


METHODS: dict[str, Callable[..., Ints]] = {
    method.__name__: method for method in (kmeans, hierarchical, dbscan, mean_shift, spectral)
}
MAX_ROWS = {"kmeans": 100_000, "hierarchical": 5000, "dbscan": 10_000, "mean_shift": 5000, "spectral": 3000}


def metric(distance: str) -> str:
    """Cosine distance is met by rows of unit length: between those it is half the squared Euclidean one."""
    return "euclidean" if distance == "cosine" else distance


def _labels(model: Any) -> Ints:
    return np.asarray(model.labels_, np.int64)
