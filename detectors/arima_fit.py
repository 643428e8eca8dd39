"""ARIMA coefficients by two least-squares regressions, after Hannan and Rissanen (1982)."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detectors.arrays import Floats
from detectors.robust import ROUNDING

Order = tuple[int, int, int]

_LONG_ORDER = 16
_LARGEST_ROOT = 0.98
_CLIP = 4.0  # times the distance from the median that nine tenths of the values keep


class Coefficients(NamedTuple):
    """y[t] = constant + sum(ar[i] * y[t-1-i]) + sum(ma[j] * error[t-1-j]) + error[t], differencing included."""

    constant: float
    ar: Floats
    ma: Floats


def naive(series: Floats, order: Order) -> Coefficients:
    """The model that needs no fit: the differenced series stays at its median."""
    p, d, q = order
    return Coefficients(float(np.median(np.diff(series, d))), integrate(np.zeros(p), d), np.zeros(q))


def fit(series: Floats, order: Order) -> Coefficients:
    """A stationary and invertible model, which a few spikes do not bend. Raises ValueError if there is none."""
    p, d, q = order
    if len(series) < 4 * (p + d + q + 2):
        raise ValueError(f"{len(series)} points are too few for ARIMA{order}")
    steps = np.diff(series, d)
    middle = np.sort(steps)[len(steps) // 2]
    distances = np.sort(np.abs(steps - middle))
    reach = _CLIP * (distances[len(steps) * 9 // 10] or distances[-1])
    if reach <= _CLIP * ROUNDING * abs(series[-1]):
        raise ValueError("the series is constant")
    steps = np.clip(steps - middle, -reach, reach) / reach
    mean = steps.mean()
    steps -= mean

    long_order = max(min(_LONG_ORDER, len(steps) // 8), p, 1)
    past = _lags(steps, long_order)
    errors = steps[long_order:] - past @ _regress(past, steps[long_order:])
    weights = _regress(np.hstack((past[q:, :p], _lags(errors, q))), steps[long_order + q :])
    ar, ma = _damped(weights[:p]), -_damped(-weights[p:])
    return Coefficients((middle + mean * reach) * (1 - ar.sum()), integrate(ar, d), ma)


def project(series: Floats, model: Coefficients, horizon: int) -> tuple[Floats, Floats]:
    """The next `horizon` points, and the standard error of each."""
    from scipy.signal import lfilter

    ar, ma = np.append(1.0, -model.ar), np.append(1.0, model.ma)
    errors = lfilter([1.0], ma, np.convolve(series, ar, "valid") - model.constant)
    shocks = np.convolve(np.append(errors, np.zeros(horizon)), ma)[len(errors) :][:horizon]
    points = list(series[len(series) - len(model.ar) :])
    for shock in shocks:
        points.append(model.constant + shock + model.ar @ points[::-1][: len(model.ar)])
    response = lfilter(ma, ar, np.arange(horizon) == 0)
    return np.array(points[-horizon:]), np.sqrt(np.mean(errors**2) * np.cumsum(response**2))


def integrate(ar: Floats, differences: int) -> Floats:
    """Turn the AR coefficients of a differenced series into those of the series itself."""
    polynomial = np.append(1.0, -ar)
    for _ in range(differences):
        polynomial = np.convolve(polynomial, [1.0, -1.0])
    return -polynomial[1:]


def _lags(series: Floats, count: int) -> Floats:
    """A row for each point after the first `count`: the points before it, newest first."""
    return sliding_window_view(series[:-1], count)[:, ::-1].copy()


def _regress(inputs: Floats, target: Floats) -> Floats:
    # The slight ridge settles inputs that repeat each other, as those of an exactly periodic series do.
    gram = inputs.T @ inputs + 1e-9 * np.eye(inputs.shape[1])
    return np.asarray(np.linalg.solve(gram, inputs.T @ target), np.float64)


def _damped(weights: Floats) -> Floats:
    """Shrink a recursion's weights until it dies away."""
    if np.abs(weights).sum() <= _LARGEST_ROOT ** len(weights):
        return weights
    largest = np.abs(np.roots(np.append(1.0, -weights))).max()
    return np.asarray(weights * min(1.0, _LARGEST_ROOT / largest) ** np.arange(1, len(weights) + 1))
