"""Decision trees as flat arrays, and the one kernel that walks them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.arrays import Array, Floats, inline, kernel
from detectors.state import Stateful

_BLOCK = 224  # rows that descend a tree together, so that their loads overlap
_TOP_LEVELS = 4  # whose nodes each look at every row
_LANES = 8  # rows that one instruction compares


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
    top = min(depth, _TOP_LEVELS) if len(block) >= _LANES else 0
    for index in range(1, 1 << top):
        node = np.uint32(index)
        column = features[index]
        threshold = thresholds[index]
        for row in range(len(block)):
            # Branch-free, so that it is vectorised: a row at this node moves to a child, and any other stays.
            nodes[row] += np.uint32(nodes[row] == node) * np.uint32(node + np.uint32(columns[column, row] > threshold))
    for _ in range(depth - top):
        for row in range(len(block)):
            node = nodes[row]
            # Branch-free, since either child is as likely as the other.
            nodes[row] = node + node + np.uint32(block[row, features[node]] > thresholds[node])


@kernel
def _total(values: Array, features: Array, thresholds: Array, leaves: Array, depth: int) -> Floats:
    totals = np.zeros(len(values))
    nodes = np.empty(_BLOCK, np.uint32)
    first_leaf = np.uint32(leaves.shape[1])
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        sums = totals[start : start + _BLOCK]
        columns = _by_column(block)
        for tree in range(len(features)):
            _descend(block, columns, features[tree], thresholds[tree], depth, nodes)
            for row in range(len(block)):
                sums[row] += leaves[tree, nodes[row] - first_leaf]
    return totals


@kernel
def _count(values: Array, features: Array, thresholds: Array, depth: int) -> Floats:
    counts = np.zeros(features.shape)
    nodes = np.empty(_BLOCK, np.uint32)
    first_leaf = np.uint32(features.shape[1])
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
    source = np.zeros(2 * len(leaves), np.int64)  # for each node of ours, that of the fitted tree
    for node in range(1, len(leaves)):
        at = source[node]
        is_leaf = left[at] < 0
        if is_leaf:
            source[2 * node] = source[2 * node + 1] = at
        else:
            source[2 * node] = left[at]
            source[2 * node + 1] = right[at]
            features[node] = feature[at]
            thresholds[node] = threshold[at]
    for leaf in range(len(leaves)):
        leaves[leaf] = outputs[source[len(leaves) + leaf]]
