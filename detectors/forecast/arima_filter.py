"""The one recursion that ARIMA, exponential smoothing and the seasonal baselines all fill.

    value[t] = constant + sum(weight * value[t - lag]) + sum(weight * error[t - lag]) + error[t]

The first `levels` terms weigh past values, differencing included; the others weigh past errors. `values` and `errors`
may be whole series, or rings that are longer than the longest lag, since a negative index wraps round.
"""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints, inline, kernel

_SHIFT_AFTER = 3  # outliers in a row, after which the filter believes them


class Recursion(NamedTuple):
    constant: float
    lags: Ints
    """Rising, among the values' terms and again among the errors'."""
    weights: Floats
    levels: int


@inline
def reach(model: Recursion) -> int:
    """The values that must be known before the first prediction."""
    return int(model.lags[model.levels - 1]) if model.levels else 0


@inline
def predict(model: Recursion, values: Floats, errors: Floats, at: int) -> float:
    total = model.constant
    for term in range(model.levels):
        total += model.weights[term] * values[at - model.lags[term]]
    for term in range(model.levels, len(model.lags)):
        total += model.weights[term] * errors[at - model.lags[term]]
    return float(total)


@inline
def observe(
    model: Recursion, values: Floats, errors: Floats, at: int, predicted: float, error: float, outliers: int
) -> None:
    """Take in a point that ends a run of so many `outliers`. A spike is passed over, and a new level is followed."""
    if outliers:
        values[at] = predicted
        errors[at] = 0.0
    else:
        values[at] = predicted + error
        errors[at] = error
    if outliers >= _SHIFT_AFTER:
        for lag in range(reach(model)):
            values[at - lag] += error


@kernel
def run(model: Recursion, series: Floats, origins: Ints, paths: Floats) -> Floats:
    """The one-step errors: NaN at first, and in gaps.

    Each row of `paths` is filled with the forecast made from as many points as its origin says. Origins rise.
    """
    horizon = paths.shape[1]
    # A model without seasons starts as if the series had always stood at its first value, which must be known.
    is_seasonal = reach(model) > model.levels
    start = reach(model) if is_seasonal else min(model.levels, 1)
    size = len(series) + horizon
    for lag in model.lags:
        size = max(size, len(series) + horizon + lag)  # room for what wraps round before the start
    values = np.zeros(size)
    errors = np.zeros(size)
    residuals = series.copy()
    for lag in range(reach(model)):
        values[-1 - lag] = series[0]
    done = 0
    for at in range(len(series) + 1):
        while done < len(origins) and origins[done] == at:
            for ahead in range(horizon):
                paths[done, ahead] = values[at + ahead] = predict(model, values, errors, at + ahead)
            done += 1
        if at == len(series):
            break
        if at < start:
            values[at] = values[at - 1] if np.isnan(series[at]) else series[at]
            residuals[at] = np.nan
        else:
            predicted = predict(model, values, errors, at)
            values[at] = predicted
            residuals[at] -= predicted
            if not np.isnan(residuals[at]):
                observe(model, values, errors, at, predicted, residuals[at], 0)
    return residuals


def one_step_errors(model: Recursion, series: Floats) -> Floats:
    return run(model, series, np.zeros(0, np.int64), np.zeros((0, 0)))


def error_growth(model: Recursion, horizon: int) -> Floats:
    """The standard error at each step ahead, where that of the first is 1."""
    shock = np.zeros(model.lags.max(initial=0) + 1)
    shock[-1] = 1.0
    response = np.zeros((1, horizon))
    run(model._replace(constant=0.0), shock, np.array([len(shock)]), response)
    return np.asarray(np.sqrt(np.cumsum(np.append(1.0, response[0, :-1]) ** 2)))
