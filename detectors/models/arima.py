"""ARIMA per key and column: periodic fits, and a compiled filter between them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline, kernel
from detectors.contract import Detector, Rows, Verdict, at_least
from detectors.forecast import arima_fit
from detectors.forecast.arima_filter import Recursion, observe, predict
from detectors.forecast.arima_fit import Factors
from detectors.numerics import robust
from detectors.numerics.series_arrays import no_series, with_room
from detectors.numerics.smooth import centre

_FIRST_FIT = 32
_OUTLIER = 4.0
_DONE, _FAILED = range(2)
_STATUS = np.dtype(
    [(name, "f8") for name in ("anchor", "constant", "scale")]
    + [(name, "i8") for name in ("seen", "due_at", "outlier_run", "fitted", "at")]
)


class Arima(Detector):
    """How far each value lies from its one-step forecast, in deviations of the series' past errors.

    The filter passes over a spike, so that the return to normal is not a second anomaly; after three outliers in
    a row it follows the new level. A fit is compiled, and so quick that it runs in line. If it fails, the last
    good model carries on, or a naive one. It takes rows as evenly spaced, and knows no seasons.

    >>> wave = 100 * np.sin(np.arange(600) / 20) + np.random.default_rng(0).normal(size=600)
    >>> wave[500] += 20
    >>> int(np.nanargmax(Arima().process(wave).score))
    500

    Args:
        order: The autoregressive terms, differences and moving-average terms.
        window: The recent points that each fit uses.
        every: The most points between two fits of a series. A young one is refit more often.
        least_spread: A floor under the errors' deviation, in the values' units.
    """

    per_key = True
    learned = ("columns", "series", "tally")

    def __init__(
        self,
        *,
        order: tuple[int, int, int] = (2, 1, 1),
        window: int = 1024,
        every: int = 512,
        least_spread: float = 0.0,
    ) -> None:
        p, d, q = self.order = order
        at_least(0, order=min(order), least_spread=least_spread)
        at_least(max(5, p + d + 2), window=window)
        at_least(1, every=every)
        self.every, self.least_spread = every, float(least_spread)
        self.first_fit = max(min(_FIRST_FIT, window), p + d + 2)
        self.factors = arima_fit.factors_of(order)
        self.lags = np.append(np.arange(p + d), np.arange(q)) + 1
        self.series = no_series(
            statuses=(_STATUS, ()),
            weights=(float, self.lags.shape),
            memories=(float, (2, max(p + d, q) + 1)),  # the filter's two rings, of values and of errors
            histories=(float, (window,)),
        )
        self.tally = np.zeros(2, np.int64)

    def refits(self) -> Counter[str]:
        return Counter(done=int(self.tally[_DONE]), failed=int(self.tally[_FAILED]))

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        self.series = with_room(self.series, rows.keys, self.columns)
        p, d, q = self.order
        settings = _Settings(p + d, self.first_fit, 4 * (p + d + q + 2), self.every, self.least_spread)
        _filter(
            rows.values, rows.keys, rows.fresh, self.factors, self.lags, settings, self.tally, *verdict, **self.series
        )


class _Settings(NamedTuple):
    levels: int
    first_fit: int
    fewest_points: int
    every: int
    least_spread: float


@in_place
def _filter(
    values: Floats,
    keys: Ints,
    fresh: Bools,
    factors: Factors,
    lags: Ints,
    settings: _Settings,
    tally: Ints,
    score: Floats,
    expected: Floats,
    deviation: Floats,
    statuses: Array,
    weights: Floats,
    memories: Floats,
    histories: Floats,
) -> None:
    for cell in range(values.size):
        row, column = divmod(cell, values.shape[1])
        key, value = keys[row], values[row, column]
        status, memory = statuses[key, column], memories[key, column]
        if fresh[row]:
            status["seen"] = status["due_at"] = status["fitted"] = 0
        if np.isnan(value):
            continue
        model = Recursion(status["constant"], lags, weights[key, column], settings.levels)
        if status["due_at"]:
            forecast = predict(model, memory[0], memory[1], status["at"])
            expected[row, column] = status["anchor"] + forecast
            z = robust.deviation(value, expected[row, column], max(status["scale"], settings.least_spread))
            deviation[row, column], score[row] = z, np.fmax(score[row], abs(z))
            _advance(status, model, memory, forecast, value - status["anchor"] - forecast, abs(z) > _OUTLIER)
        histories[key, column, status["seen"] % histories.shape[2]] = value
        status["seen"] += 1
        if status["seen"] == (status["due_at"] or settings.first_fit):
            tally[_refit(status, model, memory, histories[key, column], factors, settings)] += 1
            status["due_at"] = status["seen"] + min(settings.every, status["seen"])


@inline
def _advance(status: Any, model: Recursion, memory: Floats, forecast: float, error: float, outlier: bool) -> None:
    status["outlier_run"] = status["outlier_run"] + 1 if outlier else 0
    observe(model, memory[0], memory[1], status["at"], forecast, error, status["outlier_run"])
    status["at"] = status["at"] + 1 if status["at"] + 1 < memory.shape[1] else 0


@kernel
def _refit(
    status: Any, model: Recursion, memory: Floats, history: Floats, factors: Factors, settings: _Settings
) -> int:
    # Counting from a point of the series keeps the digits of one that lies far from 0.
    points, anchor = np.zeros(min(status["seen"], len(history))), history[(status["seen"] - 1) % len(history)]
    for at in range(len(points)):
        points[at] = history[(status["seen"] - len(points) + at) % len(history)]
    steps = arima_fit.differenced(points, factors)
    mean, coefficients = centre(steps), np.zeros(arima_fit.count(factors))
    done = False
    for step in steps:
        done |= step != 0 and len(points) >= settings.fewest_points
    if done:
        arima_fit.fit(steps, factors, coefficients)
    if done or not status["fitted"]:  # with coefficients of 0, the model is the naive one
        status["fitted"] = done
        status["anchor"] = anchor
        mean -= anchor if len(steps) == len(points) else 0.0
        status["constant"] = _adopt(model, arima_fit.recursion(factors, coefficients, mean))
    model = Recursion(status["constant"], model.lags, model.weights, model.levels)
    # The first pass finds the errors' scale, which the second needs to pass over spikes.
    for limit in (np.inf, _OUTLIER):
        errors = _rerun(points, status, model, memory, limit, settings.least_spread)
        _sort(errors)
        scale = robust.spread(errors, 0.0, robust.WIDE)
        status["scale"] = scale if scale > robust.ROUNDING * abs(status["anchor"]) else 0.0
    return _DONE if done else _FAILED


@inline
def _adopt(model: Recursion, fitted: Recursion) -> float:
    """Copy the weights into a model that has a term for every lag, and return the constant."""
    for term in range(len(model.weights)):
        model.weights[term] = 0.0
    for term in range(len(fitted.weights)):
        model.weights[fitted.lags[term] - 1 + model.levels * (term >= fitted.levels)] = fitted.weights[term]
    return fitted.constant


@inline
def _rerun(points: Floats, status: Any, model: Recursion, memory: Floats, limit: float, least_spread: float) -> Floats:
    """Run the filter over `points` from scratch, and return its errors."""
    status["outlier_run"], status["at"] = 0, model.levels
    for at in range(memory.shape[1]):
        memory[0, at], memory[1, at] = points[at] - status["anchor"] if at < model.levels else 0.0, 0.0
    errors = np.zeros(len(points) - model.levels)
    for at in range(len(errors)):
        forecast = predict(model, memory[0], memory[1], status["at"])
        errors[at] = points[model.levels + at] - status["anchor"] - forecast
        outlier = abs(errors[at]) / limit > max(status["scale"], least_spread)
        _advance(status, model, memory, forecast, errors[at], outlier)
    return errors


@kernel
def _sort(values: Floats) -> None:
    """Shell's sort, since NumPy's takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 | 1
        for end in range(gap, len(values)):
            value, at = values[end], end
            while at >= gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value
