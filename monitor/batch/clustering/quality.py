"""How good a clustering is: in itself, and against known classes."""

import numpy as np
from sklearn import metrics

from detectors.arrays import Array, Floats, Ints
from monitor.batch.clustering.methods import NOISE
from monitor.batch.run import Run

_SILHOUETTE_ROWS = 4000  # its cost grows with their square


def separation(rows: Floats, clusters: Ints, distance: str, run: Run) -> dict[str, float]:
    """Silhouette (higher is better) and Davies-Bouldin (lower is), without the noise. NaN for one cluster."""
    members = clusters != NOISE
    rows = rows[members]
    clusters = clusters[members]
    sample = run.sample(len(rows), _SILHOUETTE_ROWS, "The silhouette was measured")
    if not 1 < len(np.unique(clusters[sample])) < len(sample):
        return {"silhouette": np.nan, "davies_bouldin": np.nan}
    return {
        "silhouette": metrics.silhouette_score(rows[sample], clusters[sample], metric=distance),
        "davies_bouldin": metrics.davies_bouldin_score(rows, clusters),
    }


def agreement(classes: Array, clusters: Ints) -> dict[str, float]:
    """The Rand index and F count pairs of rows, which are together or apart in each grouping."""
    (_, only_clustered), (only_classed, both) = metrics.pair_confusion_matrix(classes, clusters)
    return {
        "purity": metrics.cluster.contingency_matrix(classes, clusters, sparse=True).max(axis=0).sum() / len(classes),
        "rand": metrics.rand_score(classes, clusters),
        "adjusted_rand": metrics.adjusted_rand_score(classes, clusters),
        "f": 2 * both / max(2 * both + only_clustered + only_classed, 1),
    }
