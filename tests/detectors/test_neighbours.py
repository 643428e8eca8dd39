import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from detectors.numerics.neighbours import Neighbours


@pytest.mark.parametrize("columns", [2, 12], ids=["by the tree", "by a scan"])
def test_the_nearest_are_those_of_scikit_learn(columns):
    points, rows = np.split(np.random.default_rng(0).normal(size=(700, columns)), [600])
    distances, which = Neighbours(points).nearest(rows, 7)
    their_distances, theirs = NearestNeighbors(n_neighbors=7).fit(points).kneighbors(rows)
    np.testing.assert_allclose(distances, their_distances)
    np.testing.assert_array_equal(which, theirs)
