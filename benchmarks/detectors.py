"""Each detector alone, on 8 columns, beside river's row by row or scikit-learn's in bulk.

python -m benchmarks.detectors
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from river import anomaly, cluster, time_series
from sklearn import ensemble, mixture, neighbors, neural_network, svm

from benchmarks.printing import show
from detectors.registry import DETECTORS

ROWS = np.random.default_rng(0).random((1_000_000, 8))
DICTS = [dict(enumerate(row)) for row in ROWS[:10_000].tolist()]
FITTED_ON, BULK = ROWS[:2048], ROWS[:100_000]


def microseconds(work: Callable[[], object], rows: int) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) / rows * 1e6


def row_by_row(step: Callable[[dict[int, float]], object], rows: int = len(DICTS)) -> float:
    return microseconds(lambda: [step(row) for row in DICTS[:rows]], rows)


def by_column(models: list[Any], step: Callable[[Any, float], object], rows: int = 2000) -> float:
    return row_by_row(lambda row: [step(model, value) for model, value in zip(models, row.values(), strict=True)], rows)


def in_bulk(score: Callable[[Any], object]) -> float:
    return microseconds(lambda: score(BULK), len(BULK))


def peers() -> dict[str, tuple[str, float]]:
    trees = anomaly.HalfSpaceTrees(n_trees=25, seed=0)
    centres = cluster.KMeans(8, seed=0)
    gaussians = [anomaly.GaussianScorer(window_size=512) for _ in range(8)]
    arimas = [time_series.SNARIMAX(2, 1, 1) for _ in range(8)]
    for model in arimas:
        for value in ROWS[:9, 0]:
            model.learn_one(value)
    network = neural_network.MLPRegressor(hidden_layer_sizes=(16, 4, 16), tol=1).fit(FITTED_ON, FITTED_ON)
    return {
        "zscore": (
            "river",
            by_column(gaussians, lambda model, y: (model.score_one(None, y), model.learn_one(None, y))),
        ),
        "kmeans": ("river", row_by_row(centres.learn_predict_one)),
        "half_space_trees": ("river", row_by_row(lambda row: (trees.score_one(row), trees.learn_one(row)))),
        "arima": ("river", by_column(arimas, lambda model, y: (model.forecast(1), model.learn_one(y)))),
        "isolation_forest": ("scikit-learn", in_bulk(ensemble.IsolationForest().fit(FITTED_ON).score_samples)),
        "nearest_neighbours": (
            "scikit-learn",
            in_bulk(neighbors.NearestNeighbors(n_neighbors=16).fit(FITTED_ON[:512]).kneighbors),
        ),
        "lof": ("scikit-learn", in_bulk(neighbors.LocalOutlierFactor(novelty=True).fit(FITTED_ON).score_samples)),
        "dbscan": ("scikit-learn", in_bulk(neighbors.NearestNeighbors(n_neighbors=1).fit(FITTED_ON).kneighbors)),
        "one_class_svm": ("scikit-learn", in_bulk(svm.OneClassSVM(nu=0.05).fit(FITTED_ON).score_samples)),
        "gaussian_mixture": ("scikit-learn", in_bulk(mixture.GaussianMixture(4).fit(FITTED_ON).score_samples)),
        "autoencoder": ("scikit-learn", in_bulk(network.predict)),
    }


def ours(kind: str) -> float:
    """Once warm, with its refits."""
    detector = DETECTORS[kind]()
    detector.process(BULK)
    return microseconds(lambda: [detector.process(block) for block in np.array_split(ROWS, 32)], len(ROWS))


if __name__ == "__main__":
    for kind, (library, theirs) in peers().items():
        own = ours(kind)
        show(f"{kind} ({library})", microseconds=own, peer=theirs, times_the_peer=theirs / own)
