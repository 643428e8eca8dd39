import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, mixture, neighbors, svm

from detectors.models.dbscan import DbscanModel
from detectors.models.gaussian_mixture import Mixture
from detectors.models.local_outlier_factor import LocalDensity
from detectors.models.one_class_svm import OneClassSvmModel
from examples.book import generated
from examples.book.figures import ids
from monitor import InputError
from monitor.batch import outliers, series
from monitor.batch.anomalies.methods import METHODS


def noise(rows=300, columns=3, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(50, 2, (rows, columns))).add_prefix("v")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_and_explains_a_spike_in_a_messy_table(method):
    frame = noise().assign(城市=["北京", "上海", None] * 100, constant=7.0, empty=None)
    frame.loc[::11, "v2"] = np.nan
    frame.loc[123, "v1"] = 90
    result = outliers(frame, method)
    assert 123 in [each["id"] for each in result["outliers"][: 20 if method == "one_class_svm" else 1]]
    assert result.rows["reason"][123].startswith("v1 is 90, expected ")
    assert result.rows["outlier"].sum() == len(result["outliers"]) <= 20
    assert result.plots


def test_the_models_score_as_scikit_learn_does():
    rows = np.random.default_rng(0).standard_t(5, (300, 2))

    def strangeness(model):
        model.learn(rows)
        return model.raw_score(rows)

    factor = -neighbors.LocalOutlierFactor(20).fit(rows).negative_outlier_factor_
    np.testing.assert_allclose(strangeness(LocalDensity(20)), factor, rtol=1e-7)
    np.testing.assert_array_equal(
        strangeness(DbscanModel(0.4, 6)) > 1, cluster.DBSCAN(0.4, min_samples=6).fit_predict(rows) < 0
    )
    density = mixture.GaussianMixture(2, reg_covar=1e-3, random_state=0).fit(rows).score_samples(rows)
    np.testing.assert_allclose(strangeness(Mixture(2)), -density)
    machine = svm.OneClassSVM(nu=0.1).fit(rows)
    np.testing.assert_allclose(
        np.exp(-strangeness(OneClassSvmModel(0.1))), machine.score_samples(rows) / machine.offset_
    )


@pytest.mark.parametrize("columns", [1, 3, 20])
def test_the_default_is_quiet_on_noise(columns):
    assert len(outliers(noise(3000, columns))["outliers"]) <= 15


@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_the_shop_anomalies_and_the_flat_stretch_in_other_draws(seed):
    found = outliers(generated.shop(seed))["outliers"]
    assert {each["id"] for each in found[:100]} >= set(range(940, 1000))
    flat = generated.sines(seed)[1]
    assert set(range(200, 220)) <= set(ids(outliers(flat))) <= set(range(198, 224))
    first = series(flat, order=(0, 0, 0))["anomalies"][0]
    assert (first["start"], first["reason"]) == (200, "value stays at 0 for 20 points")


@pytest.mark.parametrize(("length", "spike"), [(100, 60), (600, 20), (600, 450)])
def test_a_value_that_is_odd_only_for_its_time_is_found_early_or_late(length, spike):
    wave = 10 * np.sin(np.arange(length) / 10) + np.random.default_rng(0).normal(0, 0.2, length)
    wave[spike] -= 8 * np.sign(wave[spike])
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=length), "load": wave})[::-1]
    first = outliers(frame)["outliers"][0]
    assert first["id"] == length - 1 - spike
    assert f"is {'above' if spike == 60 else 'below'} the" in first["reason"]


def test_a_stretch_that_is_nearly_flat_is_found():
    flat = generated.sines()[1]
    flat.loc[200:229, "value"] = np.random.default_rng(0).normal(0, 1e-3, 30)
    spells = series(flat, order=(0, 0, 0))["anomalies"]
    assert any(200 <= each["start"] < each["end"] <= 232 and "flat" in each["reason"] for each in spells)


def test_a_series_that_rests_every_night_is_not_flagged_for_it():
    hours = np.arange(24 * 30)
    output = np.maximum(np.sin(hours * np.pi / 12), 0).round(9) * np.random.default_rng(0).uniform(8, 12, len(hours))
    assert not [each for each in outliers(pd.DataFrame({"output": output}))["outliers"] if "stays" in each["reason"]]


def test_ids_times_and_labels_are_no_inputs():
    frame = noise().assign(
        order_id=np.arange(300) * 7,
        t=np.arange(300),
        is_fraud=[1] + [0] * 299,
        card=np.arange(300) % 9,
        name=[f"n{each}" for each in range(300)],
        day=pd.date_range("2024-01-01", periods=300),
    )
    result = outliers(frame, top=5)
    assert result["columns"] == ["v0", "v1", "v2"]
    assert result["outliers"] == outliers(noise(), top=5)["outliers"]
    assert outliers(frame, columns="t,is_fraud")["columns"] == ["t", "is_fraud"]


def test_an_outlier_does_not_hide_behind_a_centre_of_its_own():
    frame = noise()
    frame.loc[7, "v0"] = 1e6
    assert outliers(frame, "kmeans")["outliers"][0]["id"] == 7


@pytest.mark.parametrize("method", ["auto", "zscore", "iqr", "kmeans", "lof", "one_class_svm"])
def test_equal_rows_are_no_outliers_and_hide_none(method):
    assert ids(outliers(pd.DataFrame({"amount": [5.0] * 300 + [5000] + [5] * 50}), method)) == [300]
    assert ids(outliers(pd.DataFrame({"amount": [5.0] * 50}), method)) == []


def test_a_row_without_values_is_not_scored_and_shifts_no_id():
    frame = noise()
    frame.loc[3] = np.nan
    frame.loc[10, "v0"] = 99
    result = outliers(frame, "zscore", top=1)
    assert ids(result) == [10]
    assert list(np.flatnonzero(result.rows["score"].isna())) == [3]


def test_a_series_is_judged_in_the_order_of_its_times():
    frame = generated.sales_38(spiked=True)[::-1]
    assert ids(outliers(frame, "arima", id="date")) == ["2015-01-18T00:00:00", "2015-02-03T00:00:00"]


def test_quality_by_kind_and_the_search():
    plain = outliers(generated.shop(), "lof", labels="label", share=0.1)
    point = plain["by_kind"][3]
    assert (point["kind"], point["recall"], point["precision"]) == ("point", 1, pytest.approx(20 / 98))
    assert (plain["precision"], plain["recall"]) == pytest.approx((22 / 100, 22 / 60))
    searched = outliers(generated.shop(), "lof", labels="label", search=True)
    best = searched["search"][0]
    assert searched["f1"] == pytest.approx(best["f1"])
    assert best["f1"] > plain["f1"] + 0.2
    again = outliers(generated.shop(), "lof", neighbours=best["neighbours"], threshold=best["threshold"])
    assert ids(again) == ids(searched)


def test_a_large_table_is_sampled_with_a_note_and_scored_in_full():
    frame = noise(12_000, 2)
    frame.loc[11_999, "v0"] = 90
    result = outliers(frame, "lof", top=1)
    assert ids(result) == [11_999]
    assert result.notes == ["The model was fitted on a random sample of 10,000 of the 12,000 rows."]
    assert all(len(plot.x) <= 2000 and "outlier" in plot.groups for plot in result.plots)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kmean"}, "did you mean 'kmeans'"),
        ({"method": "zscore", "k": 3}, "zscore has no option 'k'"),
        ({"share": 5}, "between 0 and 1"),
        ({"top": 3, "threshold": 2}, "only one of"),
        ({"columns": "v9"}, "no field 'v9'"),
        ({"window": 400}, "this needs 403"),
        ({"labels": "v0"}, "must mark both"),
        ({"search": True}, "needs --labels"),
        ({"method": "dbscan", "eps": 1e-9}, "raise eps"),
        ({"method": "vote", "voters": "vote,lof"}, "unknown method 'vote'"),
    ],
)
def test_a_wrong_call_is_named(options, message):
    with pytest.raises(InputError, match=message):
        outliers(noise(), **options)
