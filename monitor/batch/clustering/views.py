"""Plots of a clustering."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from sklearn.manifold import TSNE

from detectors.arrays import Array, Floats, Ints
from monitor.batch.features import Features
from monitor.batch.plots import MAX_COLOURS, NEUTRAL, Bars, Legend, Lines, Plot, Scatter
from monitor.batch.run import Run

_MAX_COLUMNS = 8  # that get a plot of densities
_BINS = 120
_MAPPED_ROWS = 1500  # a sample, since t-SNE is slow


def plots(data: Features, scaled: Floats, clusters: Ints, distance: str, seed: int) -> list[Plot]:
    """`clusters` are numbered from the largest, and noise is negative."""
    sizes = np.bincount(clusters[clusters >= 0])
    labels = [f"cluster {each}" for each in range(len(sizes))]
    legend = {label: colour for colour, label in enumerate(labels[:MAX_COLOURS])}
    names = np.array([*legend, "smaller clusters", "noise"])[np.minimum(clusters, len(legend))]
    legend |= {"smaller clusters": NEUTRAL, "noise": NEUTRAL}

    drawn: list[Plot] = [Bars("Sizes", labels, sizes, value_label="rows", legend=legend)] if labels else []
    values = data.filled[:, : len(data.numbers)]
    densities = [_densities(data.numbers[each], values[:, each], names, legend) for each in _telling(values, clusters)]
    if len(densities) < len(data.numbers):
        densities[0].note = f"Of {len(data.numbers)} columns, the {_MAX_COLUMNS} that part the clusters best are drawn."
    drawn += densities

    sample = Run(seed).sample(len(scaled), _MAPPED_ROWS)
    if scaled.shape[1] > 1 and np.ptp(scaled[sample], axis=0).any():  # t-SNE crashes on rows that are all alike
        perplexity = min(30, (len(sample) - 1) / 3)
        x, y = TSNE(perplexity=perplexity, metric=distance, random_state=seed).fit_transform(scaled[sample]).T
        note = "Rows that are alike lie together; the axes have no unit."
        if len(sample) < len(scaled):
            note += f" A sample of {len(sample):,} of the {len(scaled):,} rows is drawn."
        drawn.append(Scatter("The rows by t-SNE", "", "", x, y, names[sample], legend=legend, note=note))
    return drawn


def _telling(values: Floats, clusters: Ints) -> list[int]:
    """The columns of whose variance the clusters explain the most, in their own order."""
    frame = pd.DataFrame(values)
    explained = (frame.groupby(clusters).transform("mean").var() / frame.var()).to_numpy()
    return sorted(np.argsort(-explained, kind="stable")[:_MAX_COLUMNS].tolist())


def _densities(column: str, values: Floats, names: Array, legend: Legend) -> Lines:
    edges = np.histogram_bin_edges(values, _BINS)
    step = edges[1] - edges[0]
    lines = {}
    for name in legend:
        if len(members := values[names == name]):
            width = max(members.std() * len(members) ** -0.2 / step, 1)  # Scott's rule, in bins
            lines[name] = gaussian_filter1d(np.histogram(members, edges, density=True)[0], width)
    middles = edges[:-1] + step / 2
    return Lines(f"Density of {column} in each cluster", column, "density", middles, lines, legend=legend)
