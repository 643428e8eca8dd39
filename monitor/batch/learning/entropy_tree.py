"""ID3 and C4.5, which scikit-learn lacks: a category has a branch for each value. After Quinlan (1986, 1993)."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, xlogy

from detectors.arrays import Floats, Ints

_PRUNING_CONFIDENCE = 0.25  # C4.5's default
_ROUNDING = 1e-12  # of a gain, in bits


class Split(NamedTuple):
    column: int
    threshold: float | None
    """None for a category."""
    gain: float
    ratio: float

    def branch(self, values: Floats) -> Floats:
        """Each row's branch; NaN for a missing cell."""
        cells = values[:, self.column]
        return cells if self.threshold is None else np.where(np.isnan(cells), np.nan, cells > self.threshold)


@dataclass
class Node:
    counts: Floats
    split: Split | None = None
    children: dict[float, "Node"] = field(default_factory=dict)


class EntropyTree:
    """Its first `numbers` columns are cut at a threshold, and the others are codes.

    ID3 splits by gain, and its pruning only joins leaves that agree. C4.5 splits by gain ratio, and prunes by a
    pessimistic estimate of the error. A missing cell follows the largest branch.
    """

    def __init__(self, numbers: int, c45: bool, depth: int, prune: bool) -> None:
        self.numbers = numbers
        self.c45 = c45
        self.depth = depth
        self.prune = prune

    def fit(self, values: Floats, classes: Ints) -> Self:
        self.classes_, codes = np.unique(classes, return_inverse=True)
        self.root = self._grow(values, np.eye(len(self.classes_))[codes], self.depth)
        return self

    def predict_proba(self, values: Floats) -> Floats:
        shares = np.empty((len(values), len(self.classes_)))
        pending = [(self.root, np.arange(len(values)))]
        while pending:
            node, rows = pending.pop()
            shares[rows] = node.counts / node.counts.sum()
            if node.split and len(rows):
                largest = max(node.children, key=lambda key: node.children[key].counts.sum())
                branch = np.nan_to_num(node.split.branch(values[rows]), nan=largest)
                pending += [(child, rows[branch == key]) for key, child in node.children.items()]
        return shares

    def predict(self, values: Floats) -> Ints:
        return np.asarray(self.classes_[self.predict_proba(values).argmax(axis=1)])

    def splits(self, values: Floats, members: Floats) -> list[Split]:
        """Each column's best split. `members` has a column of 0 and 1 for each class."""
        return [self._best_split(column, cells, members) for column, cells in enumerate(values.T)]

    def _grow(self, values: Floats, members: Floats, depth: int) -> Node:
        leaf = Node(members.sum(axis=0))
        is_pure = np.count_nonzero(leaf.counts) <= 1
        if is_pure or not depth:
            return leaf
        splits = [each for each in self.splits(values, members) if each.gain > _ROUNDING]
        if not splits:
            return leaf
        split = self._choose(splits)
        branch = split.branch(values)
        keys, sizes = np.unique(branch[~np.isnan(branch)], return_counts=True)
        branch = np.nan_to_num(branch, nan=keys[sizes.argmax()])
        children = {key: self._grow(values[branch == key], members[branch == key], depth - 1) for key in keys}
        node = Node(leaf.counts, split, children)
        return leaf if self.prune and self._errors(leaf) <= self._errors(node) else node

    def _choose(self, splits: list[Split]) -> Split:
        if not self.c45:
            return max(splits, key=lambda each: each.gain)
        # A tiny branch makes a high ratio of little gain, so only splits of at least the mean gain compete.
        min_gain = np.mean([each.gain for each in splits]) - _ROUNDING
        return max((each for each in splits if each.gain >= min_gain), key=lambda each: each.ratio)

    def _errors(self, node: Node) -> float:
        if node.children:
            return sum(map(self._errors, node.children.values()))
        right = node.counts.max()
        rows = node.counts.sum()
        if self.c45:
            return float(rows * betaincinv(rows - right + 1, right, 1 - _PRUNING_CONFIDENCE))
        return float(rows - right)

    def _best_split(self, column: int, cells: Floats, members: Floats) -> Split:
        order = np.argsort(cells, kind="stable")[: np.count_nonzero(~np.isnan(cells))]
        starts = np.flatnonzero(np.diff(cells[order], prepend=-np.inf))
        if len(starts) < 2:
            return Split(column, None, 0.0, 0.0)
        counts = np.add.reduceat(members[order], starts)
        total = counts.sum(axis=0)
        threshold = None
        cost = 0.0
        if column < self.numbers:
            below = counts.cumsum(axis=0)[:-1]
            cut = int((bits(below) + bits(total - below)).argmin())
            counts = np.array([below[cut], total - below[cut]])
            sides = cells[order[starts[cut : cut + 2]]]
            threshold = min(sides.mean(), np.nextafter(sides[1], -np.inf))  # the mean may round up to the higher
            if self.c45:
                cost = np.log2(len(below))  # or the choice of many cuts would favour numbers
        gain = float(bits(total) - bits(counts).sum() - cost)
        return Split(column, threshold, gain / len(cells), gain / float(bits(counts.sum(axis=1))))


def bits(counts: Floats) -> Floats:
    """The entropy of counts along the last axis, times their sum."""
    rows = counts.sum(axis=-1)
    return np.asarray((xlogy(rows, rows) - xlogy(counts, counts).sum(axis=-1)) / np.log(2))
