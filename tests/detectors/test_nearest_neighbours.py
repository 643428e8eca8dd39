import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from benchmarks import quality
from detectors import NearestNeighbours
from monitor import replay
from tests.streams import firing, rows_of

POOLED = ["zscore", "kmeans", "half_space_trees", "isolation_forest"]


def records(frame, **settings):
    return replay(frame, {"preset": "records", "fields": {"values": list(frame)}} | settings)


def orders(rows=6000):
    """The price follows the weight closely."""
    random = np.random.default_rng(0)
    weight = random.normal(50, 10, rows)
    return pd.DataFrame({"weight": weight, "price": 2 * weight + random.normal(0, 1, rows)})


def test_the_score_is_the_mean_distance_to_the_nearest_of_each_group():
    training, new = np.split(np.random.default_rng(0).lognormal(size=(1100, 5)), [512])
    detector = NearestNeighbours()
    detector.process(training)
    places = np.arcsinh(detector.scaler.scaled(new[:512]))
    expected = np.mean([cdist(places, group).min(axis=1) for group in detector.points], axis=0)
    np.testing.assert_allclose(detector.process(new[:512]).score, expected, rtol=1e-5)


def test_a_missing_cell_is_not_taken_for_the_median():
    rows = orders(1000).to_numpy(copy=True)
    rows[900] = [65, np.nan]
    score = NearestNeighbours().process(rows).score
    assert score[900] < np.quantile(score[600:], 0.9)


def test_where_all_neighbours_have_0_exactly_0_is_expected():
    random = np.random.default_rng(0)
    is_open = np.arange(1000) % 5 > 1
    rows = np.column_stack([is_open, is_open * random.poisson(37, 1000)]).astype(float)
    expected = NearestNeighbours().process(rows).expected
    assert (expected[600:][~is_open[600:]] == 0).all()


def test_records_flags_usual_values_that_do_not_belong_together_and_says_what_similar_rows_had():
    frame = orders()
    frame.loc[5000] = [65, 70]  # each is one and a half deviations from its mean
    assert 5000 not in rows_of(records(frame, detectors=POOLED), "flagged")
    result = records(frame)
    alert = firing(result.alerts)[rows_of(result, "alert").index(5000)]
    reason = alert["reasons"][0]
    assert reason["detector"] == "nearest_neighbours"
    # The nearest rows lie between those of its weight and those of its price.
    low, high = {"weight": (35, 60), "price": (80, 130)}[reason["field"]]
    assert low < reason["expected"] < high
    assert reason["observed"] == frame.loc[5000, reason["field"]]


def test_the_more_surprised_view_counts_less_what_looking_twice_gives():
    frame = orders()
    frame.loc[3000::250, "price"] = 200  # alike, and so each other's neighbours
    both = records(frame).scores[300:]
    pooled = records(frame, detectors=POOLED).scores["score"][300:]
    smaller_chance = 10 ** -np.maximum(pooled, both["score_nearest_neighbours"])
    np.testing.assert_allclose(10 ** -both["score"], smaller_chance * (2 - smaller_chance))


@pytest.mark.slow
def test_accuracy_on_public_tables(public_data):
    if not (public_data / "tabular_more").is_dir():
        pytest.skip("the folder of public data sets has no tabular_more")
    tables = {path.stem: pd.read_parquet(path) for path in (public_data / "tabular_more").glob("*.parquet")}
    assert len(tables) == 11
    assert quality.labelled_tables(tables)["mean_auc"] >= 0.71
