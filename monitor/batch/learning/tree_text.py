"""A fitted tree as branches, as rules and as a picture in text."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from detectors.arrays import Floats
from monitor.batch.features import Features
from monitor.batch.learning.entropy_tree import EntropyTree, Node
from monitor.batch.plots import Branch
from monitor.common.wording import counted, number, rounded

_MAX_LEAVES = 60


def from_entropy_tree(model: EntropyTree, data: Features, classes: list[str]) -> Branch:
    def children(node: Node) -> list[tuple[str, Any]]:
        if not node.split:
            return []
        name = data.columns[node.split.column]
        if node.split.threshold is not None:
            return list(zip(_sides(name, node.split.threshold), node.children.values(), strict=True))
        return [(f"{name} = {data.levels[name][int(code)]}", child) for code, child in node.children.items()]

    seen = [classes[code] for code in model.classes_]
    return _top(model.root, children, lambda node: _majority(node.counts, seen))


def from_binary_tree(model: Any, data: Features, classes: list[str]) -> Branch:
    """A scikit-learn tree; without classes, one of regression."""
    tree = model.tree_
    levels = [(name, level) for name, each in data.levels.items() for level in each[1:]]

    def children(node: int) -> list[tuple[str, Any]]:
        column = tree.feature[node]
        if column < 0:  # a leaf
            return []
        if column < len(data.numbers):
            sides = _sides(data.numbers[column], tree.threshold[node])
        else:
            name, level = levels[column - len(data.numbers)]
            sides = [f"{name} != {level}", f"{name} = {level}"]
        return list(zip(sides, (tree.children_left[node], tree.children_right[node]), strict=True))

    def outcome(node: int) -> str:
        value = tree.value[node, 0]
        rows = int(tree.n_node_samples[node])
        if classes:
            return _majority(value * rows, [classes[code] for code in model.classes_])
        return f"{number(float(value[0]))} ({counted(rows, 'row')})"

    return _top(0, children, outcome)


def rules(branch: Branch, above: tuple[str, ...] = ()) -> Iterator[str]:
    if not branch.branches:
        yield f"if {' and '.join(above)} then {branch.outcome}" if above else f"always {branch.outcome}"
    for each in branch.branches:
        yield from rules(each, (*above, each.condition))


def picture(branch: Branch) -> Iterator[str]:
    if branch.condition and branch.branches:
        yield branch.condition
    else:
        yield f"{branch.condition or 'all'}: {branch.outcome}"
    for each in branch.branches:
        joint, indent = ("└─ ", "   ") if each is branch.branches[-1] else ("├─ ", "│  ")
        first, *others = picture(each)
        yield joint + first
        for line in others:
            yield indent + line


def _top(root: Any, children: Callable[[Any], list[tuple[str, Any]]], outcome: Callable[[Any], str]) -> Branch:
    """As much of a tree, from its root down, as a person would read."""
    top = Branch("", outcome(root))
    leaves = 1
    pending = deque([(top, root)])
    while pending:
        branch, node = pending.popleft()
        below = children(node)
        if not below:
            continue
        if leaves + len(below) - 1 > _MAX_LEAVES:
            branch.outcome += ", and splits further"
        else:
            leaves += len(below) - 1
            branch.branches = [Branch(condition, outcome(child)) for condition, child in below]
            pending += zip(branch.branches, (child for _, child in below), strict=True)
    return top


def _sides(name: str, threshold: float) -> list[str]:
    return [f"{name} {sign} {rounded(float(threshold), 6):.15g}" for sign in ("<=", ">")]


def _majority(counts: Floats, classes: list[str]) -> str:
    return f"{classes[counts.argmax()]} ({counts.max():,.0f} of {counts.sum():,.0f})"
