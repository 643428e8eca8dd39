"""The nearest of the rows that a model remembers."""

from typing import Any

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.numerics.rowwise import scan_for_nearest
from detectors.state import State, Stateful

_LEAF_SIZE = 32  # points that the tree compares one by one


class Neighbours(Stateful):
    """Exact search: by a k-d tree where the columns are few, and else by a compiled scan."""

    learned = ("points",)

    def __init__(self, points: Floats | None = None) -> None:
        self.points = np.empty((0, 0)) if points is None else points
        self._tree: Any = None

    def restore(self, state: State) -> None:
        super().restore(state)
        self._tree = None

    def nearest(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """The distances to so many points, nearest first, and which points they are."""
        count = min(count, len(self.points))
        if len(self.points) < _LEAF_SIZE * 2 ** rows.shape[1]:  # a tree that cannot cut each column rules out little
            return scan_for_nearest(np.ascontiguousarray(rows), np.ascontiguousarray(self.points), count)
        if self._tree is None:
            from scipy.spatial import KDTree

            self._tree = KDTree(self.points, leafsize=_LEAF_SIZE)
        distances, points = self._tree.query(rows, range(1, count + 1))
        return distances, points

    def others(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """As `nearest`, but a remembered row is not its own neighbour."""
        distances, points = self.nearest(rows, count + 1)
        is_remembered = distances[:, :1] == 0
        distances = np.where(is_remembered, distances[:, 1:], distances[:, :-1])
        points = np.where(is_remembered, points[:, 1:], points[:, :-1])
        return distances, points
