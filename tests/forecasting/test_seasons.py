import numpy as np
import pytest

from detectors.numerics.seasons import NO_HINTS, find_periods
from detectors.numerics.smooth import autocovariance


def wave(length, period, noise=0.3, seed=0):
    return np.sin(np.arange(length) * 2 * np.pi / period) + np.random.default_rng(seed).normal(0, noise, length)


def test_autocovariance_equals_the_direct_sums():
    values = np.random.default_rng(0).normal(size=300)
    found = autocovariance(values)
    direct = np.correlate(values, values, "full")[299:400]
    np.testing.assert_allclose(found / found[0], direct / direct[0], atol=1e-10)


@pytest.mark.parametrize("period", [2.0001, 5, 7, 12, 24, 37])
def test_a_period_is_found_through_trend_spikes_and_gaps(period):
    values = wave(600, period) + np.cos(np.arange(600) * 2 * np.pi / period) + np.arange(600) * 0.05
    values[[50, 333]] = 1e9, -400
    values[200:230] = values[::17] = np.nan
    assert find_periods(values, NO_HINTS).tolist() == [round(period)]


@pytest.mark.parametrize("change", [lambda y: y * 1e-9, lambda y: y + 1e9])
def test_units_do_not_matter(change):
    assert find_periods(change(wave(500, 24)), NO_HINTS).tolist() == [24]


def test_a_regular_spike_is_a_season():
    assert find_periods((np.arange(600) % 60 == 7) * 100.0, NO_HINTS).tolist() == [60]


def test_a_hint_is_tested_and_comes_out_exact():
    assert find_periods(wave(3000, 1440), np.array([60, 1440, 10080])).tolist() == [1440]


@pytest.mark.parametrize("shape", [lambda y: y, np.cumsum, lambda y: y.cumsum().cumsum(), lambda y: np.exp(2 * y)])
def test_noise_seldom_has_a_season(shape):
    rng = np.random.default_rng(0)
    found = [len(find_periods(shape(rng.normal(size=size)), NO_HINTS)) > 0 for size in [30, 100, 400, 1500] * 25]
    assert sum(found) <= 3


@pytest.mark.parametrize("values", [[], [1.0], [np.nan] * 50, [0.1] * 200, np.arange(200) * 0.1])
def test_nothing_in_degenerate_series(values):
    assert not len(find_periods(np.array(values, float), np.array([7])))
