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

_FIRST_FIT = 32  # points of a series
_POINTS_A_PARAMETER = 4  # with fewer, the model stays naive
_OUTLIER = 4.0  # deviations; the filter passes over a larger error

# The places in the counts of fits.
_DONE = 0
_SKIPPED = 1

_STATUS = np.dtype(
    [
        ("anchor", "f8"),  # the filter works on the values less this
        ("constant", "f8"),
        ("scale", "f8"),  # the deviation of the errors
        ("seen", "i8"),
        ("due_at", "i8"),  # 0 before the first fit
        ("outlier_run", "i8"),
        ("fitted", "i8"),  # 0 while the model is the naive one
        ("at", "i8"),  # the place in the filter's rings
    ]
)


class Arima(Detector):
    """How far each value lies from its one-step forecast, in deviations of the series' past errors.

    The filter passes over a spike, so that the return to normal is not a second anomaly; after three outliers in
    a row it follows the new level. A fit is compiled, and so quick that it runs in line. If the points allow
    none, the last good model carries on, or a naive one. It takes rows as evenly spaced, and knows no seasons.

    >>> wave = 100 * np.sin(np.arange(600) / 20) + np.random.default_rng(0).normal(size=600)
    >>> wave[500] += 20
    >>> int(np.nanargmax(Arima().process(wave).score))
    500

    Args:
        order: The autoregressive terms, differences and moving-average terms.
        window: The recent points that each fit uses.
        every: The most points between two fits of a series. A young one is refit more often.
        least_spread: A lower bound on the errors' standard deviation, in the units of the values.
    """

    per_key = True
    learned = ("columns", "series", "counts")

    def __init__(
        self,
        *,
        order: tuple[int, int, int] = (2, 1, 1),
        window: int = 1024,
        every: int = 512,
        least_spread: float = 0.0,
    ) -> None:
        p, d, q = order
        at_least(0, order=min(order), least_spread=least_spread)
        at_least(max(5, p + d + 2), window=window)
        at_least(1, every=every)
        self.settings = _Settings(
            levels=p + d,
            first_fit=max(min(_FIRST_FIT, window), p + d + 2),
            min_points=_POINTS_A_PARAMETER * (p + d + q + 2),
            every=every,
            min_spread=float(least_spread),
        )
        self.factors = arima_fit.factors_of(order)
        self.lags = np.append(np.arange(p + d), np.arange(q)) + 1
        self.series = no_series(
            statuses=(_STATUS, ()),
            weights=(float, self.lags.shape),
            memories=(float, (2, max(p + d, q) + 1)),  # the filter's two rings, of values and of errors
            histories=(float, (window,)),
        )
        self.counts = np.zeros(2, np.int64)

    def refits(self) -> Counter[str]:
        return Counter(done=int(self.counts[_DONE]), skipped=int(self.counts[_SKIPPED]), failed=0)

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        self.series = with_room(self.series, rows.keys, self.columns)
        _filter(
            rows.values,
            rows.keys,
            rows.fresh,
            self.factors,
            self.lags,
            self.settings,
            self.counts,
            *verdict,
            **self.series,
        )


class _Settings(NamedTuple):
    levels: int
    first_fit: int
    min_points: int
    every: int
    min_spread: float


@in_place
def _filter(
    values: Floats,
    keys: Ints,
    fresh: Bools,
    factors: Factors,
    lags: Ints,
    settings: _Settings,
    counts: Ints,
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
        key = keys[row]
        value = values[row, column]
        status = statuses[key, column]
        memory = memories[key, column]
        if fresh[row]:
            status["seen"] = status["due_at"] = status["fitted"] = 0
        if np.isnan(value):
            continue
        model = Recursion(status["constant"], lags, weights[key, column], settings.levels)
        has_model = status["due_at"] > 0
        if has_model:
            forecast = predict(model, memory[0], memory[1], status["at"])
            expected[row, column] = status["anchor"] + forecast
            z = robust.deviation(value, expected[row, column], max(status["scale"], settings.min_spread))
            deviation[row, column] = z
            score[row] = np.fmax(score[row], abs(z))
            _advance(status, model, memory, forecast, value - status["anchor"] - forecast, abs(z) > _OUTLIER)
        histories[key, column, status["seen"] % histories.shape[2]] = value
        status["seen"] += 1
        due_at = status["due_at"] if has_model else settings.first_fit
        if status["seen"] == due_at:
            outcome = _refit(status, model, memory, histories[key, column], factors, settings)
            counts[outcome] += 1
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
    """Fit the series' history, and run the filter over it again. Returns the outcome's place in the counts."""
    points = np.zeros(min(status["seen"], len(history)))
    for at in range(len(points)):
        points[at] = history[(status["seen"] - len(points) + at) % len(history)]
    steps = arima_fit.differenced(points, factors)
    mean = centre(steps)
    coefficients = np.zeros(arima_fit.count(factors))
    can_fit = len(points) >= settings.min_points and _varies(steps)
    if can_fit:
        arima_fit.fit(steps, factors, coefficients)
    if can_fit or not status["fitted"]:  # with coefficients of 0, the model is the naive one
        status["fitted"] = can_fit
        # Counting from a point of the series keeps the digits of one that lies far from 0.
        status["anchor"] = points[-1]
        is_differenced = len(steps) < len(points)
        if not is_differenced:
            mean -= status["anchor"]
        status["constant"] = _adopt(model, arima_fit.recursion(factors, coefficients, mean))
    model = Recursion(status["constant"], model.lags, model.weights, model.levels)
    # The first pass finds the errors' scale, which the second needs to pass over spikes.
    for limit in (np.inf, _OUTLIER):
        errors = _rerun(points, status, model, memory, limit, settings.min_spread)
        _sort(errors)
        scale = robust.spread(errors, 0.0, robust.WIDE)
        status["scale"] = scale if scale > robust.ROUNDING * abs(status["anchor"]) else 0.0
    return _DONE if can_fit else _SKIPPED


@inline
def _varies(centred: Floats) -> bool:
    for value in centred:  # noqa: SIM110 (Numba compiles no generator)
        if value != 0:
            return True
    return False


@inline
def _adopt(model: Recursion, fitted: Recursion) -> float:
    """Copy the weights into a model that has a term for every lag, and return the constant."""
    for term in range(len(model.weights)):
        model.weights[term] = 0.0
    for term in range(len(fitted.weights)):
        place = fitted.lags[term] - 1
        if term >= fitted.levels:  # the errors' terms come after the values'
            place += model.levels
        model.weights[place] = fitted.weights[term]
    return fitted.constant


@inline
def _rerun(points: Floats, status: Any, model: Recursion, memory: Floats, limit: float, min_spread: float) -> Floats:
    """Run the filter over `points` from scratch, and return its errors."""
    status["outlier_run"] = 0
    status["at"] = model.levels
    for at in range(memory.shape[1]):
        memory[0, at] = points[at] - status["anchor"] if at < model.levels else 0.0
        memory[1, at] = 0.0
    errors = np.zeros(len(points) - model.levels)
    for at in range(len(errors)):
        forecast = predict(model, memory[0], memory[1], status["at"])
        errors[at] = points[model.levels + at] - status["anchor"] - forecast
        outlier = abs(errors[at]) / limit > max(status["scale"], min_spread)
        _advance(status, model, memory, forecast, errors[at], outlier)
    return errors


@kernel
def _sort(values: Floats) -> None:
    """Shell's sort, since NumPy's takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 | 1
        for end in range(gap, len(values)):
            value = values[end]
            at = end
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
