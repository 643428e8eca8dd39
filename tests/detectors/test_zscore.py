import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from detectors import ZScore


def test_classic_form_equals_a_pandas_rolling_window_for_each_key():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"key": random.integers(5, size=2000), "value": random.lognormal(size=2000)})
    past = frame.groupby("key")["value"]
    mean = past.transform(lambda values: values.shift().rolling(20, min_periods=16).mean())
    deviation = past.transform(lambda values: values.shift().rolling(20, min_periods=16).std())
    verdict = ZScore(window=20, robust=False, population=False).process(frame["value"], frame["key"])
    np.testing.assert_allclose(verdict.score, ((frame["value"] - mean) / deviation).abs(), rtol=1e-9)


@given(st.lists(st.integers(-1000, 1000), min_size=40, max_size=80, unique=True), st.integers(16, 30))
def test_robust_form_equals_the_median_and_its_absolute_deviation(values, window):
    past = np.array(values[-1 - window : -1])
    expected = (values[-1] - np.median(past)) / stats.median_abs_deviation(past, scale="normal")
    assert ZScore(window=window).process(values).deviation[-1, 0] == pytest.approx(expected)


def test_a_huge_value_leaves_no_trace_once_it_has_left_the_window():
    digits = np.random.default_rng(0).integers(10, size=70).astype(float)
    values = np.insert(digits, 30, 1e12)
    past = values[-21:-1]
    verdict = ZScore(window=20, robust=False).process(values)
    assert verdict.deviation[-1, 0] == pytest.approx((values[-1] - past.mean()) / past.std(ddof=1), rel=1e-9)
    assert np.nanmin(verdict.score) >= 0


@pytest.mark.parametrize("robust", [False, True])
def test_the_judged_point_is_not_in_its_own_baseline(robust):
    assert ZScore(window=8, robust=robust).process([99, 101] * 4 + [1000]).expected[-1, 0] == 100


def test_a_young_key_is_judged_against_the_population():
    values = [*np.random.default_rng(0).normal(100, 2, 200), 200]
    keys = [0] * 200 + [1]
    verdict = ZScore().process(values, keys)
    assert verdict.expected[-1, 0] == pytest.approx(100, abs=1)
    assert verdict.score[-1] > 30
    assert np.isnan(ZScore(population=False).process(values, keys).score[-1])


def test_a_slot_that_passes_to_a_new_key_forgets_the_old_one():
    fresh = np.arange(51) == 50
    assert np.isnan(ZScore(population=False).process(np.arange(51.0), fresh=fresh).score[-1])


@pytest.mark.parametrize("window", [5, 16, 17, 100])
def test_windows_that_grow_and_move_give_each_key_its_own_median(window):
    random = np.random.default_rng(window)
    keys, values = random.zipf(1.4, 1500) % 40, random.normal(size=(1500, 3)).round(1)
    values[random.random(values.shape) < 0.1] = np.nan
    fresh, detector = random.random(1500) < 0.005, ZScore(window=window, min_history=2, population=False)
    batches = np.array_split(np.arange(1500), 30)
    found = np.concatenate([detector.process(values[rows], keys[rows], fresh[rows]).expected for rows in batches])

    lives = pd.Series(fresh).groupby(keys).cumsum()
    for column in range(3):
        known = pd.Series(values[:, column]).dropna().groupby([pd.Series(keys), lives])
        medians = known.transform(lambda each: each.rolling(window, min_periods=2).median().shift())
        np.testing.assert_allclose(found[medians.index, column], medians)


def test_a_full_window_with_a_stride_takes_every_third_value():
    verdict = ZScore(window=3, stride=3, population=False).process(np.arange(13.0))
    assert verdict.expected[-1, 0] == np.median([5, 8, 11])


def test_a_key_that_is_seen_twice_takes_little_memory():
    detector = ZScore()
    detector.process(np.ones((2000, 10)), np.arange(2000) // 2)
    assert detector.windows.content.nbytes / 1000 < 1000
