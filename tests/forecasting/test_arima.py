"""The filter and the fit, against statsmodels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from detectors import Arima
from detectors.forecast import arima_fit
from detectors.forecast.arima_filter import error_growth, one_step_errors, run
from detectors.forecast.candidates import Smoothing
from detectors.forecast.exact import refine

# An order, a season, and statsmodels' parameters.
MODELS = [
    ((2, 0, 0), (0, 0, 0, 0), [0.5, 0.3]),
    ((1, 1, 1), (0, 0, 0, 0), [0.6, 0.4]),
    ((0, 1, 1), (0, 1, 1, 4), [-0.4, -0.6]),
    ((1, 0, 1), (1, 0, 1, 4), [0.5, 0.3, 0.6, 0.3]),
]


def simulated(order, season, parameters):
    model = SARIMAX([0.0], order=order, seasonal_order=season)
    series = model.simulate([*parameters, 1], 800, rng=np.random.default_rng(0))
    signs = np.repeat([1, -1, 1, -1], [order[0], order[2], season[0], season[2]])
    return series, arima_fit.factors_of(order, season), signs


@pytest.mark.parametrize(("order", "season", "parameters"), MODELS)
def test_the_filter_equals_the_kalman_filter_once_settled(order, season, parameters):
    series, factors, signs = simulated(order, season, parameters)
    oracle = SARIMAX(series, order=order, seasonal_order=season).filter([*parameters, 1])
    model = arima_fit.recursion(factors, signs * np.array(parameters), 0.0)
    path = np.zeros((1, 12))
    errors = run(model, series, np.array([len(series)]), path)
    np.testing.assert_allclose(errors[300:], oracle.resid[300:], atol=1e-5)
    np.testing.assert_allclose(path[0], oracle.forecast(12), atol=1e-5)
    np.testing.assert_allclose(error_growth(model, 12), oracle.get_forecast(12).se_mean, rtol=1e-5)


@pytest.mark.parametrize(("order", "season", "parameters"), MODELS)
def test_both_fits_agree_with_the_exact_likelihood(order, season, parameters):
    series, factors, signs = simulated(order, season, parameters)
    oracle = SARIMAX(series, order=order, seasonal_order=season).fit([*parameters, 1], disp=False).params[:-1]
    steps = arima_fit.differenced(series, factors)
    coefficients = np.zeros(len(parameters))
    arima_fit.fit(steps, factors, coefficients)
    np.testing.assert_allclose(signs * coefficients, oracle, atol=0.03)
    refine(steps, factors, coefficients)
    np.testing.assert_allclose(signs * coefficients, oracle, atol=0.001)


def test_the_mean_of_the_steps_is_the_drift():
    model = arima_fit.recursion(arima_fit.factors_of((1, 1, 0)), np.array([0.5]), 2.0)
    path = np.zeros((1, 3))
    run(model, np.array([0.0, 2, 4]), np.array([3]), path)
    np.testing.assert_allclose(path[0], [6, 8, 10])


@given(st.lists(st.floats(-5, 5) | st.just(np.nan), min_size=1, max_size=5))
def test_any_coefficients_are_made_stable(given_coefficients):
    coefficients = np.array(given_coefficients)
    arima_fit.stabilise(arima_fit.factors_of((len(coefficients), 0, 0)), coefficients)
    assert np.abs(np.roots([1, *-coefficients])).max(initial=0) < 0.9901


def test_an_exploding_series_gets_a_stable_fit():
    coefficients = np.zeros(2)
    arima_fit.fit(1.1 ** np.arange(100), arima_fit.factors_of((2, 0, 0)), coefficients)
    assert 0.9 < np.abs(np.roots([1, *-coefficients])).max() < 1


def test_smoothing_fills_the_filter_as_its_own_equations_would():
    series = np.random.default_rng(0).normal(size=300).cumsum().cumsum()
    level = series[0]
    slope = 0.0
    errors = []
    for value in series[1:]:
        errors.append(value - level - 0.9 * slope)
        level = level + 0.9 * slope + errors[-1]
        slope = 0.9 * slope + 0.3 * errors[-1]
    np.testing.assert_allclose(one_step_errors(Smoothing().fit(series), series)[1:], errors, atol=1e-8)


@pytest.mark.parametrize("order", [(2, 1, 1), (1, 0, 1), (0, 1, 2), (3, 0, 0)])
def test_the_detector_predicts_nearly_as_well_as_the_true_model(order):
    shocks = np.random.default_rng(0).normal(size=3000)
    series = 1e6 + lfilter([1, 0.4], [1, -0.8], shocks)
    errors = (series - Arima(order=order).process(series).expected[:, 0])[500:]
    assert np.sqrt(np.mean(errors**2)) < 1.07 * shocks[500:].std()
