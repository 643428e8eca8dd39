import numpy as np
from river import cluster
from scipy.spatial.distance import cdist

from detectors import KMeans

CENTRES = np.array([[0.0, 0.0], [6.0, 1.0], [2.0, 7.0]])


def blobs(rows, seed=0):
    random = np.random.default_rng(seed)
    return CENTRES[random.integers(3, size=rows)] + random.normal(0, 0.5, (rows, 2))


def test_finds_the_centres_that_river_does():
    rows = blobs(6000)
    ours, theirs = KMeans(clusters=3), cluster.KMeans(n_clusters=3, halflife=0.01)
    for centre, (x, y) in zip(theirs.centers.values(), CENTRES + 1.5, strict=True):
        centre.update(x=x, y=y)  # from random places, river often leaves two blobs to one centre
    ours.process(rows)
    for x, y in rows:
        theirs.learn_one({"x": x, "y": y})
    expected = [[centre["x"], centre["y"]] for centre in theirs.centers.values()]
    assert cdist(expected, ours.centres).min(axis=1).max() < 0.2


def test_a_cluster_of_outliers_does_not_become_normal_by_owning_a_centre():
    rows = blobs(8000)
    rows[1000::20] = np.random.default_rng(1).normal(30, 0.1, (350, 2))
    score = KMeans().process(rows).score[6000:]
    assert score[::20].min() > 3 * np.delete(score, slice(None, None, 20)).max()


def test_a_lasting_move_becomes_normal():
    score = KMeans().process(np.vstack((blobs(2000), blobs(6000, seed=1) + 40))).score
    assert score[2000:2100].min() > 5
    assert np.median(score[-1000:]) < 1.5
