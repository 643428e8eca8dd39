import numpy as np
import pytest
from river import anomaly
from river.tree.base import Leaf
from sklearn import ensemble

from detectors import HalfSpaceTrees
from detectors.models.isolation_forest import Forest

RiverBranch = anomaly.hst.HSTBranch if hasattr(anomaly.hst, "HSTBranch") else anomaly.hst.PaddedBranch  # renamed


@pytest.mark.parametrize("rows", [40, 2000])
def test_the_forest_scores_as_scikit_learn_does(rows):
    random = np.random.default_rng(0)
    training, new = random.lognormal(size=(rows, 4)), random.lognormal(0, 2, (500, 4))
    ours = Forest(trees=20, seed=5)
    ours.fit(training)
    theirs = ensemble.IsolationForest(n_estimators=20, random_state=5).fit(ours.scaler.scaled(training))
    scaled = ours.scaler.scaled(new)
    np.testing.assert_allclose(ours.isolation(scaled), -theirs.score_samples(scaled), rtol=1e-6)


def test_half_space_trees_weigh_a_row_as_river_does_on_the_same_cuts():
    window, trees, depth = 64, 5, 5
    rows = np.random.default_rng(0).normal(size=(window + 50, 3))
    ours = HalfSpaceTrees(trees=trees, depth=depth, window=window)
    ours.process(rows[:window])
    scaled = ours.scaler.scaled(rows).astype(np.float32).astype(float)

    def copy(tree, node):
        if node >= 2**depth:
            return Leaf(r_mass=0, l_mass=0)
        feature, threshold = int(ours.trees.features[tree, node]), float(ours.trees.thresholds[tree, node])
        return RiverBranch(copy(tree, 2 * node), copy(tree, 2 * node + 1), feature, threshold, r_mass=0, l_mass=0)

    theirs = anomaly.HalfSpaceTrees(n_trees=trees, height=depth, window_size=window)
    theirs.trees = [copy(tree, 1) for tree in range(trees)]
    theirs._tree_nodes = [list(tree.iter_dfs()) for tree in theirs.trees]
    for row in scaled[:window]:
        theirs.learn_one(dict(enumerate(row)))
    expected = [theirs.score_one(dict(enumerate(row))) for row in scaled[window:]]
    max_total = trees * (2 ** (depth + 1) - 1)
    np.testing.assert_allclose(1 - ours.trees.total(scaled[window:]) / max_total, expected, atol=1e-6)


def test_half_space_trees_keep_a_window_for_so_many_rows():
    random = np.random.default_rng(0)
    moved = np.concatenate([random.normal(0, 1, 4200), random.normal(50, 1, 600)])
    following, keeping = (HalfSpaceTrees(window=128, every=every).process(moved).score[-100:] for every in (None, 4096))
    assert keeping.min() > 2 * following.max()


def test_windows_may_not_overlap():
    rows = np.random.default_rng(0).normal(0, 1, 1000)
    shorter, equal = (HalfSpaceTrees(window=128, every=every).process(rows).score for every in (64, 128))
    np.testing.assert_array_equal(shorter, equal)
