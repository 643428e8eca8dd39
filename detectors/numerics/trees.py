"""Decision trees as flat arrays, and the one kernel that walks them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.arrays import Array, Floats, inline, kernel
from detectors.state import Stateful

_BLOCK = 224  # rows that descend a tree together, so that their loads overlap
_TOP, _LANES = 4, 8  # levels; and rows that one instruction compares


class Trees(Stateful):
    """Complete trees in heap order: the root is node 1, and a row above node n's threshold goes on to 2n + 1.

    `features` and `thresholds` have a row a tree and a column an inner node; `leaves` has a column a leaf.
    """

    learned = ("features", "thresholds", "leaves")

    def __init__(self, count: int = 0, depth: int = 0) -> None:
        self.features: Array = np.zeros((count, 2**depth), np.uint32)
        self.thresholds = np.full((count, 2**depth), np.inf, np.float32)
        self.leaves = np.zeros((count, 2**depth), np.float32)

    @property
    def depth(self) -> int:
        return int(self.leaves.shape[1]).bit_length() - 1

    def total(self, values: Floats) -> Floats:
        """For each row, the sum of the leaves that it reaches."""
        return _total(values.astype(np.float32), self.features, self.thresholds, self.leaves, self.depth)

    def count(self, values: Floats) -> Floats:
        """For each leaf, how many rows reach it."""
        return _count(values.astype(np.float32), self.features, self.thresholds, self.depth)

    def copy_fitted(self, index: int, tree: Any, outputs: Floats) -> None:
        """Take over a scikit-learn `tree_` with an output for each of its nodes. A short branch is padded."""
        thresholds = tree.threshold.astype(np.float32)
        # scikit-learn compares float32 values with float64 thresholds; rounding down keeps every outcome.
        thresholds = np.where(thresholds > tree.threshold, np.nextafter(thresholds, -np.inf), thresholds)
        _copy_fitted(
            tree.children_left.copy(),
            tree.children_right.copy(),
            tree.feature.copy(),
            thresholds,
            outputs,
            self.features[index],
            self.thresholds[index],
            self.leaves[index],
        )


@inline
def _by_column(block: Array) -> Array:
    columns = np.empty((block.shape[1], len(block)), np.float32)
    for row in range(len(block)):
        for column in range(len(columns)):
            columns[column, row] = block[row, column]
    return columns


@inline
def _descend(
    block: Array, columns: Array, features: Array, thresholds: Array, depth: int, nodes: NDArray[np.uint32]
) -> None:
    """Near the root it is quicker to show each node every row, many at an instruction, than to follow each row."""
    for row in range(len(block)):
        nodes[row] = 1
    top = min(depth, _TOP) if len(block) >= _LANES else 0
    for index in range(1, 1 << top):
        node, column, threshold = np.uint32(index), features[index], thresholds[index]
        for row in range(len(block)):
            nodes[row] += np.uint32(nodes[row] == node) * np.uint32(node + np.uint32(columns[column, row] > threshold))
    for _ in range(depth - top):
        for row in range(len(block)):
            node = nodes[row]
            nodes[row] = node + node + np.uint32(block[row, features[node]] > thresholds[node])


@kernel
def _total(values: Array, features: Array, thresholds: Array, leaves: Array, depth: int) -> Floats:
    totals = np.zeros(len(values))
    nodes, first_leaf = np.empty(_BLOCK, np.uint32), np.uint32(leaves.shape[1])
    for start in range(0, len(values), _BLOCK):
        block, sums = values[start : start + _BLOCK], totals[start : start + _BLOCK]
        columns = _by_column(block)
        for tree in range(len(features)):
            _descend(block, columns, features[tree], thresholds[tree], depth, nodes)
            for row in range(len(block)):
                sums[row] += leaves[tree, nodes[row] - first_leaf]
    return totals


@kernel
def _count(values: Array, features: Array, thresholds: Array, depth: int) -> Floats:
    counts = np.zeros(features.shape)
    nodes, first_leaf = np.empty(_BLOCK, np.uint32), np.uint32(features.shape[1])
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        columns = _by_column(block)
        for tree in range(len(features)):
            _descend(block, columns, features[tree], thresholds[tree], depth, nodes)
            for row in range(len(block)):
                counts[tree, nodes[row] - first_leaf] += 1
    return counts


@kernel
def _copy_fitted(
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    outputs: Floats,
    features: Array,
    thresholds: Array,
    leaves: Array,
) -> None:
    source = np.zeros(2 * len(leaves), np.int64)
    for node in range(1, len(leaves)):
        at = source[node]
        if left[at] < 0:
            source[2 * node] = source[2 * node + 1] = at
        else:
            source[2 * node], source[2 * node + 1] = left[at], right[at]
            features[node], thresholds[node] = feature[at], threshold[at]
    for leaf in range(len(leaves)):
        leaves[leaf] = outputs[source[len(leaves) + leaf]]
