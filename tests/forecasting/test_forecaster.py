import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.forecast import forecast

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def load(hours):
    return 100 + 20 * np.sin(hours * 2 * np.pi / 24) - 15 * (hours % 168 >= 120) + hours / 50


def test_two_seasons_and_a_trend_through_gaps_and_spikes():
    values = load(np.arange(1000)) + noise(1000)
    values[[0, 500, 980, 999]] = 1e7
    values[700:730] = values[5::31] = np.nan
    made = forecast(values, 168, hints=[24, 168])
    assert made.periods == (24, 168)
    assert np.abs(made.point - load(np.arange(1000, 1168))).mean() < 1
    assert sum(made.models.values()) == pytest.approx(1)


def test_a_season_that_grows_with_the_level():
    months = np.arange(132)
    truth = 100 * 1.015**months * (1 + 0.3 * np.sin(months * np.pi / 6))
    made = forecast(truth[:120] * (1 + 0.01 * noise(120)), 12, hints=[12])
    np.testing.assert_allclose(made.point, truth[120:], rtol=0.03)


def test_a_spike_that_comes_every_cycle_is_forecast():
    values = 10 + noise(624) + 500 * (np.arange(624) % 24 == 3)
    np.testing.assert_allclose(forecast(values[:600], 24).point[[2, 3, 4]], [10, 510, 10], rtol=0.1)


@pytest.mark.parametrize("level", [0.0, 7.1, -3.0, 1e12])
@pytest.mark.parametrize("length", [3, 5, 400])
def test_a_constant_stays_constant(level, length):
    for part in forecast([level] * length, 5)[:3]:
        np.testing.assert_allclose(part, level, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("length", [5, 8, 40, 300])
def test_a_line_goes_on_and_stops_at_zero_only_if_it_was_never_negative(length):
    falling = np.arange(length, 0.0, -1)
    np.testing.assert_allclose(forecast(falling + 1, 4).point, [1, 0, 0, 0], atol=0.01)
    np.testing.assert_allclose(forecast(falling - 2, 3).point, [-2, -3, -4], atol=0.01)


def test_intermittent_demand():
    rng = np.random.default_rng(0)
    made = forecast(rng.poisson(5, 300) * (rng.random(300) < 0.15), 10)
    assert (made.lower == 0).all()
    assert ((made.point > 0.2) & (made.point < 1.5)).all()
    assert (made.upper > 3).all()


def test_units_do_not_matter():
    values = load(np.arange(400)) + noise(400)
    np.testing.assert_allclose(forecast(values * 1e-9, 24).point * 1e9, forecast(values, 24).point, rtol=1e-6)
    np.testing.assert_allclose(forecast(values + 1e12, 24).point - 1e12, load(np.arange(400, 424)), atol=8)


def test_a_fresh_ramp_goes_on_and_a_fresh_level_stays():
    after = np.maximum(np.arange(1020) - 999, 0)
    assert forecast(50 + noise(1020) + after, 30).point[-1] == pytest.approx(100, abs=5)
    assert forecast(50 + noise(1020) + 30 * (after > 0), 30).point[-1] == pytest.approx(80, abs=4)


@pytest.mark.parametrize("length", [6, 20, 200])
@pytest.mark.parametrize("shape", [lambda shocks: shocks, np.cumsum], ids=["noise", "walk"])
def test_the_band_holds_about_what_it_says(length, shape):
    held = []
    for seed in range(100):
        values = shape(noise(length + 5, seed))
        made = forecast(values[:length], 5)
        held.append((made.lower <= values[length:]) & (values[length:] <= made.upper))
    assert 0.9 <= np.mean(held) <= 0.99


def test_the_band_of_short_yearly_series_whose_growth_changes():
    held = []
    for seed in range(300):
        shocks = noise(2 * 22, seed).reshape(2, 22)
        values = 100 * np.exp(np.cumsum(0.03 + 0.005 * np.cumsum(shocks[0]) + 0.04 * shocks[1]))
        made = forecast(values[:16], 6)
        held.append((made.lower <= values[16:]) & (values[16:] <= made.upper))
    assert 0.93 <= np.mean(held) <= 0.97


@given(
    st.lists(st.floats(-1e100, 1e100) | st.sampled_from([0.0, 1.0, np.nan]), max_size=60),
    st.booleans(),
    st.integers(1, 200),
)
def test_any_series_gets_a_finite_ordered_band(values, positive, horizon):
    values = np.array([1.0, *values, 2.0, 0.0])
    made = forecast(np.abs(values) if positive else values, horizon, hints=[4])
    assert np.isfinite(made[:3]).all()
    assert (made.lower <= made.point).all()
    assert (made.point <= made.upper).all()
    assert not positive or made.lower.min() >= 0


def test_the_exact_likelihood_gives_a_near_but_different_forecast():
    values = 50 + 5 * np.sin(np.arange(60) * np.pi / 2) + noise(60).cumsum()
    fast = forecast(values, 8)
    exact = forecast(values, 8, exact=True)
    assert 0 < np.abs(fast.point - exact.point).max() < 1


def test_hourly_series_of_the_m4_competition(public_data):
    train, test = (pd.read_csv(public_data / f"m4/Hourly-{part}.csv", index_col=0)[::5] for part in ("train", "test"))
    errors = []
    naive_errors = []
    for (_, row), actual in zip(train.iterrows(), test.to_numpy(), strict=True):
        history = row.dropna().to_numpy()
        scale = np.abs(history[24:] - history[:-24]).mean()
        errors.append(np.abs(forecast(history, 48, [24, 168]).point - actual).mean() / scale)
        naive_errors.append(np.abs(np.tile(history[-24:], 2) - actual).mean() / scale)
    assert np.mean(errors) < 0.7 * np.mean(naive_errors)
