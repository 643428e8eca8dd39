"""Groups a table's rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Floats, Ints
from detectors.numerics.neighbours import Neighbours
from monitor.batch.dataset import Dataset, Names
from monitor.batch.features import encode
from monitor.batch.plots import Plot
from monitor.batch.result import Result
from monitor.batch.run import Run, choose, one_of, options_of
from monitor.common.wording import counted
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions

_MIN_ROWS = 3
_MAX_K = 10  # that is tried when none is given
_ROWS_TO_CHOOSE_K = 2000  # a sample, since each k takes a fit
_MEASURES = {
    "silhouette": "silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "purity": "purity",
    "rand": "Rand index",
    "f": "F",
}


def cluster(
    source: Source,
    method: str = "kmeans",
    *,
    id: str | None = None,
    columns: Names = None,
    categories: Names = None,
    distance: str = "euclidean",
    scale: bool = True,
    labels: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Clusters, numbered from the largest. `centres` and `inertia` are in z-scores unless `scale` is off.

    >>> cluster(pd.DataFrame({"size": [1.0, 1.2, 0.9, 1.1, 9.0, 9.2, 8.9]}))["sizes"]
    [4, 3]
    """
    read_options = ReadOptions.pop_from(options)
    from monitor.batch.clustering import methods, quality

    find_clusters = choose(methods.METHODS, method, **options)
    one_of("the distance", distance, "euclidean", "manhattan", "cosine")
    run = Run(seed)
    table = Dataset(source, read_options, run)
    data = encode(table, run, columns, categories, id, labels)
    usable = data.usable
    data = data[usable]
    if len(data) < _MIN_ROWS:
        raise InputError(f"{table.name} has {counted(len(data), 'usable row')}, and this needs {_MIN_ROWS}")
    tables = {}
    with run.fitting(method):
        points = data.standardised(ddof=1) if scale else data.filled
        if distance == "cosine":
            points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
        chosen = {}
        if "k" in options_of(find_clusters) and options.get("k") is None:
            trials = _try_each_k(find_clusters, points, distance, run)
            tables["Choice of k"] = trials
            chosen["k"] = int(trials["k"].iloc[trials["silhouette"].fillna(-1).argmax()])
        sample = run.sample(len(points), methods.MAX_ROWS[method])
        sample_clusters = find_clusters(points[sample], distance, seed, **chosen)
        clusters = _numbered_by_size(_assign_all(points, sample, sample_clusters, method))
        measures = quality.separation(points, clusters, distance, run)

    members = clusters != methods.NOISE
    sizes = np.bincount(clusters[members])
    noise = int(np.sum(~members))
    centres = _means(points[members], clusters[members])
    in_units = _means(data.filled[members], clusters[members])
    overview = pd.DataFrame({"cluster": np.arange(len(sizes)), "size": sizes})
    tables = {"Clusters": pd.concat([overview, pd.DataFrame(in_units, columns=data.names())], axis=1)} | tables
    if labels:
        classes = table.text(labels)[usable]
        measures |= quality.agreement(pd.factorize(classes.dropna())[0], clusters[classes.notna()])
    findings = _findings(len(sizes), noise, measures, chose_k=bool(chosen))

    assigned = np.full(len(table), methods.NOISE)
    assigned[usable] = clusters
    figures = {
        "method": method,
        "columns": data.names(),
        "sizes": sizes,
        "noise": noise,
        "centres": centres,
        "centres_in_units": in_units,
        "inertia": np.square(points[members] - centres[clusters[members]]).sum(),
        **measures,
        "rows": pd.DataFrame({"id": table.ids(id), "cluster": assigned}),
    }

    def make_plots() -> list[Plot]:
        from monitor.batch.clustering.views import plots

        return plots(data, points, clusters, distance, seed)

    return Result(
        f"Clusters in {table.name}, by {method}",
        findings,
        run.notes,
        tables,
        figures,
        lambda: table.with_columns({"cluster": assigned}),
        make_plots,
    )


def _findings(clusters: int, noise: int, measures: dict[str, float], chose_k: bool) -> list[str]:
    found = counted(clusters, "cluster")
    findings = [f"{found}, chosen by silhouette." if chose_k else f"{found}."]
    if noise:
        findings.append(f"Noise, in no cluster: {counted(noise, 'row')}.")
    known = [f"{name} {measures[key]:.3f}" for key, name in _MEASURES.items() if np.isfinite(measures.get(key, np.nan))]
    if known:
        findings.append(f"Quality: {', '.join(known)}.")
    return findings


def _try_each_k(find_clusters: Callable[..., Ints], points: Floats, distance: str, run: Run) -> pd.DataFrame:
    from monitor.batch.clustering.quality import separation

    points = points[run.sample(len(points), _ROWS_TO_CHOOSE_K, "k was chosen")]
    max_k = min(_MAX_K, len(np.unique(points, axis=0)), len(points) - 1)
    trials = []
    for k in range(min(2, max_k), max_k + 1):
        clusters = find_clusters(points, distance, run.seed, k=k)
        trials.append({"k": k, **separation(points, clusters, distance, run)})
    return pd.DataFrame(trials)


def _assign_all(points: Floats, sample: Ints, clusters: Ints, method: str) -> Ints:
    """A row outside the sample joins the nearest centre of K-Means, or else the nearest row of the sample."""
    from sklearn.metrics import pairwise_distances_argmin

    if len(sample) == len(points):
        return clusters
    if method == "kmeans":
        return np.asarray(pairwise_distances_argmin(points, _means(points[sample], clusters)))
    return clusters[Neighbours(points[sample]).nearest(points, 1)[1][:, 0]]


def _numbered_by_size(clusters: Ints) -> Ints:
    largest_first = pd.Series(clusters[clusters >= 0]).value_counts().index
    return np.asarray(largest_first.get_indexer(pd.Index(clusters)), np.int64)


def _means(rows: Floats, clusters: Ints) -> Floats:
    return pd.DataFrame(rows).groupby(clusters).mean().to_numpy()
