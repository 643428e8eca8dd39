import logging
import time

import numpy as np
import pytest

from detectors import Ensemble, Fitted, IsolationForest, Refit, River
from detectors.contract import checked
from detectors.registry import DETECTORS


class Mean(Fitted):
    learned = ("mean",)

    def __init__(self, before_fit=lambda values: None):
        self.before_fit = before_fit
        self.mean = 0.0

    def fit(self, values):
        self.before_fit(values)
        self.mean = float(values.mean())

    def score(self, values, verdict):
        verdict.expected[:] = self.mean
        verdict.score[:] = np.abs(values[:, 0] - self.mean)


def noise(rows):
    return np.random.default_rng(0).normal(50, 1, rows)


def failing_beyond(rows):
    def before_fit(values):
        if len(values) > rows:
            raise ZeroDivisionError

    return Refit(lambda: Mean(before_fit), window=1000, every=1000)


def test_the_last_good_model_carries_on_when_a_fitter_throws():
    detector = failing_beyond(100)
    verdict = detector.process(noise(1000))
    assert verdict.expected[-1, 0] == noise(1000)[:64].mean()
    assert (detector.refits()["done"], detector.refits()["failed"]) == (1, 2)


@pytest.mark.parametrize(
    ("build", "values", "outcome"),
    [
        (lambda: failing_beyond(0), noise(300), "failed"),
        (lambda: IsolationForest(window=5), noise(300), "failed"),
        (IsolationForest, np.full(300, 50.0), "skipped"),
    ],
    ids=["a fitter that throws", "five points", "a constant run"],
)
def test_a_naive_model_stands_in_until_a_fit_works(build, values, outcome):
    detector = build()
    score = detector.process([*values, 500]).score
    assert np.isfinite(score[100:]).all()
    assert np.nanargmax(score) == 300
    assert detector.refits()[outcome] == 2


def broken_library(values):
    raise AttributeError("no attribute '_predictors'")


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_fit_that_keeps_failing_is_a_warning_that_grows_rarer(caplog):
    detector = Refit(lambda: Mean(broken_library), window=100, every=64)
    rows, _ = checked(noise(64 * 41))
    Ensemble({"the_mean": detector}).process(rows, rows.values)
    assert detector.refits()["consecutive_failures"] == 40
    assert warnings(caplog) == [
        f"A refit of the_mean failed ({count} in a row): AttributeError: no attribute '_predictors'. "
        "It has no model until one succeeds."
        for count in (1, 2, 4, 8, 16, 32)
    ]


def test_failures_outlast_a_restart_and_end_with_a_good_fit(caplog):
    first = Refit(lambda: Mean(broken_library), window=100, every=1000)
    first.process(noise(300))
    still_broken = Refit(lambda: Mean(broken_library), window=100, every=1000)
    mended = Refit(Mean, window=100, every=1000)
    caplog.clear()
    for detector in (still_broken, mended):
        detector.restore(first.state())
        assert detector.refits()["consecutive_failures"] == 2
        detector.process(noise(400))
    assert mended.refits()["consecutive_failures"] == 0
    assert still_broken.refits()["consecutive_failures"] == 3
    assert len(warnings(caplog)) == 1  # the new process's log has the cause too


@pytest.mark.parametrize("kind", [kind for kind in DETECTORS if kind != "river"])
def test_a_constant_stream_alarms_nobody(kind, caplog):
    detector = DETECTORS[kind]()
    detector.process(np.full((700, 2), 5.0))
    assert detector.refits()["failed"] == detector.refits()["consecutive_failures"] == 0
    assert warnings(caplog) == []


def test_a_slow_fit_stalls_scoring_and_changes_no_score():
    slow = Refit(lambda: Mean(lambda values: time.sleep(0.1)), window=100, every=1000)
    quick = Refit(Mean, window=100, every=1000)
    np.testing.assert_array_equal(slow.process(noise(300)).score, quick.process(noise(300)).score)
    assert slow.refits()["stalled"] > 0


@pytest.mark.parametrize("size", [97, 30_000])
def test_a_drift_brings_the_refit_forward_at_any_batch_size(size):
    values = noise(30_000) + np.where(np.arange(30_000) < 20_000, 0, 10)
    detector = Refit(Mean, window=500, every=1_000_000)
    expected = np.concatenate([detector.process(values[at : at + size]).expected for at in range(0, 30_000, size)])
    assert expected[-1, 0] == pytest.approx(60, abs=0.2)
    assert detector.refits()["drifted"] >= 1
    np.testing.assert_array_equal(expected, Refit(Mean, window=500, every=1_000_000).process(values).expected)


@pytest.mark.parametrize("model", ["GaussianScorer", "HalfSpaceTrees", "LocalOutlierFactor", "OneClassSVM"])
def test_any_river_detector_runs_by_name(model):
    options = {"HalfSpaceTrees": {"window_size": 50}, "GaussianScorer": {"grace_period": 20}}.get(model)
    score = River(model=model, options=options).process(np.random.default_rng(0).normal(size=(130, 2))).score
    assert np.isfinite(score[64:]).all()
    assert np.ptp(score[64:]) > 0


def test_an_unknown_river_detector_is_refused_with_the_nearest_name():
    with pytest.raises(ValueError, match="did you mean 'HalfSpaceTrees'"):
        River(model="HalfSpaceTree")
