import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from monitor import InputError
from monitor.batch import cluster
from monitor.batch.clustering import methods
from monitor.batch.clustering.quality import agreement


def blobs():
    points, groups = datasets.make_blobs(
        [60, 40, 20], centers=[(0, 10), (10, 0), (-8, -8)], cluster_std=0.5, random_state=0
    )
    return pd.DataFrame(points, columns=["x", "y"]).assign(kind=groups)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("kmeans", {}),
        ("kmeans", {"distance": "cosine", "k": 3}),
        ("hierarchical", {}),
        ("hierarchical", {"distance": "manhattan"}),
        ("dbscan", {"eps": 0.5, "distance": "manhattan"}),
        ("dbscan", {"eps": 0.05, "distance": "cosine"}),
        ("mean_shift", {}),
        ("spectral", {}),
    ],
)
def test_every_method_recovers_three_blobs(method, options):
    result = cluster(blobs(), method, labels="kind", **options)
    assert result["sizes"] == [60, 40, 20]
    assert [result[key] for key in ("purity", "rand", "f")] == [1, 1, 1]
    assert result["silhouette"] > 0.8 > 0.3 > result["davies_bouldin"]
    np.testing.assert_allclose(result["centres_in_units"], [(0, 10), (10, 0), (-8, -8)], atol=0.3)
    assert list(result.rows["cluster"]) == list(blobs()["kind"])


def test_agreement_on_the_textbook_case_of_manning_raghavan_and_schuetze():
    measures = agreement(np.array(list("xxxxxoxoooodxxddd")), np.repeat([0, 1, 2], [6, 6, 5]))
    assert [measures[key] for key in ("purity", "rand", "f")] == pytest.approx([12 / 17, 92 / 136, 40 / 84])


@pytest.mark.parametrize("method", ["kmeans", "hierarchical"])
def test_rows_outside_the_sample_get_their_cluster_too(method, monkeypatch):
    monkeypatch.setitem(methods.MAX_ROWS, method, 50)
    result = cluster(blobs(), method, k=3, labels="kind")
    assert (result["sizes"], result["purity"]) == ([60, 40, 20], 1)
    assert "sample of 50" in result.notes[0]


def test_noise_is_in_no_cluster_and_plots_are_drawn_on_demand():
    frame = pd.concat([blobs()[["x", "y"]], pd.DataFrame({"x": [30], "y": [30]})])
    result = cluster(frame, "dbscan", eps=0.4)
    assert (result["noise"], result["rows"][-1]) == (1, {"id": 120, "cluster": -1})
    assert "plots" not in vars(result)
    _, density, _, by_tsne = result.plots
    assert np.trapezoid(density.lines["cluster 0"], density.x) == pytest.approx(1, abs=0.02)
    assert set(by_tsne.groups) == {"cluster 0", "cluster 1", "cluster 2", "noise"}
    assert cluster(frame, "dbscan", eps=1e-6)["sizes"] == []


def test_equal_rows_are_one_cluster_and_can_be_plotted():
    result = cluster(pd.DataFrame({"x": [1.0] * 9, "y": 2.0}))
    assert (result["sizes"], result["silhouette"], len(result.plots)) == ([9], None, 3)


def test_a_distance_that_a_method_cannot_use_is_refused():
    with pytest.raises(InputError, match="euclidean or cosine"):
        cluster(blobs(), distance="manhattan")
