"""Half-space trees that need no input ranges."""

import numpy as np

from detectors.arrays import Array, Floats, kernel
from detectors.contract import Verdict, at_least
from detectors.models.windowed import Windowed
from detectors.numerics.trees import Trees

_MAX_DEPTH = 16  # a tree's size doubles with each level
_PADDING = 0.15  # no cut falls this near either end of its interval
_MIN_MASS = 0.1  # of the window; a node with less ends the descent


class HalfSpaceTrees(Windowed):
    """How empty a row's region of space was in the last window, by random trees that cut the space in halves.

    The trees span each column's usual range in that window, so no ranges are given and outliers do not stretch
    them. Mass cannot tell far outside from just outside, so the distance beyond the range is added. Anomalies
    that fill much of a window look normal in the next. After Tan, Ting and Liu (2011).

    >>> amounts = np.random.default_rng(0).normal(100, 5, 600)
    >>> usual, high, huge = HalfSpaceTrees().process([*amounts, 1e3, 1e6]).score[-3:]
    >>> bool(usual < high < huge)
    True

    Args:
        trees: The number of trees.
        depth: Cuts from a tree's root to a leaf.
        window: Rows whose mass the next rows are scored by. The first windows are shorter.
        every: The most rows between two windows' ends. It is raised to `window` if less, or if not set.
        seed: Seeds the cuts.
    """

    learned = ("columns", "schedule", "recent", "scaler", "cuts", "trees")

    def __init__(
        self, *, trees: int = 25, depth: int = 8, window: int = 1024, every: int | None = None, seed: int = 0
    ) -> None:
        at_least(1, trees=trees, depth=depth)
        at_least(16, window=window)
        at_least(0, seed=seed)
        if depth > _MAX_DEPTH:
            raise ValueError(f"depth must be at most {_MAX_DEPTH}, not {depth}")
        super().__init__(window, every)
        self.seed = seed
        self.trees = Trees(trees, depth)
        self.cuts = np.empty((0, 0))  # each node's threshold, as a share of its column's range

    def score(self, values: Floats, verdict: Verdict) -> None:
        self.scaler.score_excess(values, verdict)
        density = self.trees.total(verdict.deviation) / len(self.trees.leaves)
        verdict.score[:] += np.log2(2 ** (self.trees.depth + 1) / (1 + density)) / 2

    def fit(self, values: Floats) -> None:
        """Take these rows as the window."""
        if not self.cuts.size:
            random = np.random.default_rng(self.seed)
            shape = self.trees.features.shape
            self.trees.features = random.integers(values.shape[1], size=shape, dtype=np.uint32)
            self.cuts = _nest(self.trees.features, random.uniform(_PADDING, 1 - _PADDING, shape))
        self.scaler.fit(values)
        _stretch(self.cuts, self.trees.features, self.scaler.low, self.scaler.high, self.trees.thresholds)
        _accumulate(self.trees.count(self.scaler.scaled(values)), len(values), self.trees.leaves)


@kernel
def _nest(features: Array, shares: Floats) -> Floats:
    """Place each cut at its share of the interval that the cuts above it leave of its column."""
    cuts = np.zeros_like(shares)
    for tree in range(len(cuts)):
        for node in range(1, cuts.shape[1]):
            low = 0.0
            high = 1.0
            child = node
            while child > 1:
                parent = child // 2
                if features[tree, parent] == features[tree, node]:
                    is_above_the_cut = child % 2 == 1
                    if is_above_the_cut:
                        low = max(low, cuts[tree, parent])
                    else:
                        high = min(high, cuts[tree, parent])
                child = parent
            cuts[tree, node] = low + shares[tree, node] * (high - low)
    return cuts


@kernel
def _stretch(cuts: Floats, features: Array, low: Floats, high: Floats, thresholds: Array) -> None:
    """Turn each cut into a threshold within its column's usual range."""
    for tree in range(len(cuts)):
        for node in range(cuts.shape[1]):
            column = features[tree, node]
            thresholds[tree, node] = low[column] + cuts[tree, node] * (high[column] - low[column])


@kernel
def _accumulate(counts: Floats, window: int, leaves: Array) -> None:
    """Give each leaf the sum, down its path, of each node's share of the window times 2 to its depth."""
    size = counts.shape[1]
    mass = np.zeros(2 * size)
    volume = np.ones(2 * size)
    density = np.ones(2 * size)
    for tree in range(len(counts)):
        for leaf in range(size):
            mass[size + leaf] = counts[tree, leaf]
        for node in range(size - 1, 0, -1):
            mass[node] = mass[2 * node] + mass[2 * node + 1]
        for node in range(2, 2 * size):
            parent = node // 2
            volume[node] = 2 * volume[parent]
            density[node] = density[parent]
            if mass[parent] >= _MIN_MASS * window:
                density[node] += volume[node] * mass[node] / window
        for leaf in range(size):
            leaves[tree, leaf] = density[size + leaf]
