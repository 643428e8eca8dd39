"""Naive Bayes, and its tree-augmented form. After Friedman, Geiger and Goldszmidt (1997)."""

import itertools
from typing import Self

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax

from detectors.arrays import Floats, Ints
from monitor.batch.learning.entropy_tree import bits

_MAX_BINS = 10


class BayesNetwork:
    """Every column depends on the class, and with `tree` on one other column too.

    The first `numbers` columns are binned by quantile, and the others are codes. A missing cell is a value of its own.
    """

    def __init__(self, numbers: int, tree: bool) -> None:
        self.numbers = numbers
        self.tree = tree

    def fit(self, values: Floats, classes: Ints) -> Self:
        self.classes_, codes = np.unique(classes, return_inverse=True)
        bin_count = min(max(round(len(values) ** (1 / 3)), 2), _MAX_BINS)
        shares = np.linspace(0, 1, bin_count + 1)[:-1]
        self.edges = [
            np.unique(np.nanquantile(cells, shares) if column < self.numbers else cells)
            for column, cells in enumerate(values.T)
        ]
        bins = self._binned(values)
        self.log_prior = np.log(np.bincount(codes) / len(codes))
        self.parents = self._spanning_tree(bins, codes) if self.tree else np.full(values.shape[1], -1)
        self.log_tables = []
        for column, parent in enumerate(self.parents):
            counts = self._counts(bins, codes, parent, column) + 1  # Laplace's smoothing
            self.log_tables.append(np.log(counts / counts.sum(axis=2, keepdims=True)))
        return self

    def predict_proba(self, values: Floats) -> Floats:
        bins = self._binned(values)
        terms = (table[:, bins[self.parents[column]], bins[column]].T for column, table in enumerate(self.log_tables))
        return np.asarray(softmax(self.log_prior + sum(terms), axis=1))

    def predict(self, values: Floats) -> Ints:
        return np.asarray(self.classes_[self.predict_proba(values).argmax(axis=1)])

    def _binned(self, values: Floats) -> Ints:
        """A row for each column, and a last one of zeros that stands for no parent."""
        bins = [
            np.where(np.isnan(cells), len(edges) + 1, np.searchsorted(edges, cells))
            for edges, cells in zip(self.edges, values.T, strict=True)
        ]
        return np.array([*bins, np.zeros(len(values), np.int64)])

    def _counts(self, bins: Ints, codes: Ints, parent: int, column: int) -> Floats:
        """By class, the parent's bin and the column's bin."""
        parent_bins = len(self.edges[parent]) + 2 if parent >= 0 else 1
        shape = len(self.classes_), parent_bins, len(self.edges[column]) + 2
        cells = np.ravel_multi_index((codes, bins[parent], bins[column]), shape)
        return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape).astype(np.float64)

    def _spanning_tree(self, bins: Ints, codes: Ints) -> Ints:
        """Each column's parent, in the tree with the most mutual information given the class."""
        cost = np.zeros((len(self.edges), len(self.edges)))
        for first, second in itertools.combinations(range(len(self.edges)), 2):
            joint = self._counts(bins, codes, first, second)
            shared = bits(joint.sum(axis=1)) + bits(joint.sum(axis=2)) - bits(joint.reshape(len(joint), -1))
            cost[first, second] = -1 - shared.sum()  # a cost of 0 would mean no edge
        _, parents = breadth_first_order(minimum_spanning_tree(cost), 0, directed=False)
        return np.asarray(np.maximum(parents, -1))
