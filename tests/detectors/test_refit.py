import time

import numpy as np
import pytest

from detectors import Fitted, IsolationForest, Refit, River


class Mean(Fitted):
    learned = ("mean",)

    def __init__(self, before_fit=lambda values: None):
        self.before_fit, self.mean = before_fit, 0.0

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
    ("build", "values"),
    [
        (lambda: failing_beyond(0), noise(300)),
        (lambda: IsolationForest(window=5), noise(300)),
        (IsolationForest, np.full(300, 50.0)),
    ],
    ids=["a fitter that throws", "five points", "a constant run"],
)
def test_a_naive_model_stands_in_until_a_fit_works(build, values):
    detector = build()
    score = detector.process([*values, 500]).score
    assert np.isfinite(score[100:]).all()
    assert np.nanargmax(score) == 300
    assert detector.refits()["failed"] == 2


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
