"""Plots of a clustering."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.manifold import TSNE

from detectors.arrays import Array, Floats
from monitor.batch.features import Features
from monitor.batch.plots import Lines, Plot, Scatter
from monitor.batch.run import Run

_MAX_COLUMNS = 8  # that get a plot of densities
_MAX_CLUSTERS = 10  # in such a plot, one for each colour
_BINS = 120
_MAPPED_ROWS = 1500  # a sample, since t-SNE is slow


def plots(data: Features, scaled: Floats, names: Array, distance: str, seed: int) -> list[Plot]:
    """`names` has each row's cluster."""
    sample = Run(seed).sample(len(scaled), _MAPPED_ROWS)
    columns = zip(data.numbers[:_MAX_COLUMNS], data.filled.T, strict=False)
    drawn: list[Plot] = [_densities(column, values, names) for column, values in columns]
    if scaled.shape[1] > 1 and np.ptp(scaled[sample], axis=0).any():  # t-SNE crashes on rows that are all alike
        perplexity = min(30, (len(sample) - 1) / 3)
        x, y = TSNE(perplexity=perplexity, metric=distance, random_state=seed).fit_transform(scaled[sample]).T
        drawn.append(Scatter("The rows by t-SNE", "", "", x, y, names[sample]))
    return drawn


def _densities(column: str, values: Floats, names: Array) -> Lines:
    edges = np.histogram_bin_edges(values, _BINS)
    step = edges[1] - edges[0]
    clusters, sizes = np.unique(names, return_counts=True)
    lines = {}
    for name in clusters[np.argsort(-sizes, kind="stable")[:_MAX_CLUSTERS]]:
        members = values[names == name]
        width = max(members.std() * len(members) ** -0.2 / step, 1)  # Scott's rule, in bins
        lines[str(name)] = gaussian_filter1d(np.histogram(members, edges, density=True)[0], width)
    return Lines(f"Density of {column} in each cluster", column, "density", edges[:-1] + step / 2, lines)
