"""ARIMA per key and column: periodic fits, and a compiled filter between them."""

from collections import Counter

import numpy as np

from detectors import arima_fit, robust
from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.contract import Detector, Rows, Verdict, at_least

_FIRST_FIT = 32
_OUTLIER = 4.0
_SHIFT_AFTER = 3  # outliers in a row, after which the filter believes them


class Arima(Detector):
    """How far each value lies from its one-step forecast, in deviations of the series' past errors.

    The filter passes over a spike, so that the return to normal is not a second anomaly; after three outliers in
    a row it follows the new level. A fit takes well under a millisecond, so it runs in line. If it fails, the last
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
        self, *, order: tuple[int, int, int] = (2, 1, 1), window: int = 1024, every: int = 512,
        least_spread: float = 0.0,
    ) -> None:  # fmt: skip
        p, d, q = self.order = order
        at_least(0, order=min(order), least_spread=least_spread)
        at_least(max(5, p + d + 2), window=window)
        at_least(1, every=every)
        self.every, self.least_spread = every, float(least_spread)
        self.first_fit = max(min(_FIRST_FIT, window), p + d + 2)
        self.series: Array = np.zeros((0, 0), _series_type(p + d, q, window))
        self.tally = {"done": 0, "failed": 0}

    def refits(self) -> Counter[str]:
        return Counter(self.tally)

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        self.series = grown(self.series.reshape(len(self.series), self.columns), rows.keys)
        fields = self.series["status"], self.series["weights"], self.series["memory"], self.series["history"]
        cell = 0
        while (cell := _filter(*rows, *fields, self.order[2], self.first_fit, self.least_spread, cell, *verdict)) >= 0:
            row, column = divmod(cell, self.columns)
            self._refit(self.series[rows.keys[row], column])
            cell += 1

    def _refit(self, series: Array) -> None:
        status, history = series["status"], series["history"]
        seen = int(status["seen"])
        points = np.roll(history, -seen) if seen >= len(history) else history[:seen].copy()
        # Counting from a point of the series keeps the digits of one that lies far from 0.
        anchor = points[-1]
        try:
            model = arima_fit.fit(points - anchor, self.order)
        except ValueError:
            self.tally["failed"] += 1
            if not status["fitted"]:
                _adopt(series, anchor, arima_fit.naive(points - anchor, self.order))
        else:
            self.tally["done"] += 1
            status["fitted"] = True
            _adopt(series, anchor, model)
        weights, memory = series["weights"], series["memory"]
        # The first pass finds the errors' scale, which the second needs to pass over spikes.
        for limit in (np.inf, _OUTLIER):
            errors = np.sort(_rerun(points, status, weights, memory, self.order[2], limit, self.least_spread))
            status["scale"] = _error_scale(errors, float(status["anchor"]))
        status["due_at"] = seen + min(self.every, seen)


def _series_type(levels: int, errors: int, window: int) -> np.dtype[np.void]:
    """`memory` holds the last levels and then the last errors, newest first; `weights` holds their coefficients."""
    status = [(name, np.float64) for name in ("anchor", "constant", "scale")]
    counts = [(name, np.int64) for name in ("seen", "due_at", "outlier_run", "fitted")]
    terms = (levels + errors,)
    return np.dtype(
        [("status", status + counts), ("weights", "f8", terms), ("memory", "f8", terms), ("history", "f8", (window,))]
    )


def _adopt(series: Array, anchor: float, model: arima_fit.Coefficients) -> None:
    series["status"]["anchor"], series["status"]["constant"] = anchor, model.constant
    series["weights"] = np.append(model.ar, model.ma)


@inline
def _forecast(status: Array, weights: Floats, memory: Floats) -> float:
    forecast = status["constant"]
    for term in range(len(weights)):
        forecast += weights[term] * memory[term]
    return float(forecast)


@inline
def _observe(status: Array, memory: Floats, error_terms: int, forecast: float, error: float, outlier: bool) -> None:
    levels = len(memory) - error_terms
    status["outlier_run"] = status["outlier_run"] + 1 if outlier else 0
    shifted = status["outlier_run"] >= _SHIFT_AFTER
    for term in range(len(memory) - 1, 0, -1):
        memory[term] = memory[term - 1]
    if levels:
        memory[0] = forecast
        for term in range(levels if shifted else 0 if outlier else 1):
            memory[term] += error
    if error_terms:
        memory[levels] = 0.0 if outlier else error


@kernel
def _filter(
    values: Floats, keys: Ints, fresh: Bools, statuses: Array, weights: Floats, memories: Floats, histories: Floats,
    error_terms: int, first_fit: int, least_spread: float, start: int,
    score: Floats, expected: Floats, deviation: Floats,
) -> int:  # fmt: skip
    """Score from cell `start` on. Stops at a cell whose series is due for a fit and returns it; -1 at the end."""
    for cell in range(start, values.size):
        row, column = divmod(cell, values.shape[1])
        key, value = keys[row], values[row, column]
        status = statuses[key, column]
        if fresh[row]:
            status["seen"] = status["due_at"] = status["fitted"] = 0
        if np.isnan(value):
            continue
        if status["due_at"]:
            forecast = _forecast(status, weights[key, column], memories[key, column])
            expected[row, column] = status["anchor"] + forecast
            z = robust.deviation(value, expected[row, column], max(status["scale"], least_spread))
            deviation[row, column], score[row] = z, np.fmax(score[row], abs(z))
            error = value - status["anchor"] - forecast
            _observe(status, memories[key, column], error_terms, forecast, error, abs(z) > _OUTLIER)
        histories[key, column, status["seen"] % histories.shape[2]] = value
        status["seen"] += 1
        if status["seen"] == (status["due_at"] or first_fit):
            return cell
    return -1


@kernel
def _rerun(
    points: Floats, status: Array, weights: Floats, memory: Floats, error_terms: int, limit: float, least_spread: float
) -> Floats:
    """Run the filter over `points` from scratch, and return its errors."""
    levels = len(memory) - error_terms
    status["outlier_run"] = 0
    for term in range(len(memory)):
        memory[term] = points[levels - 1 - term] - status["anchor"] if term < levels else 0.0
    errors = np.empty(len(points) - levels)
    for index in range(len(errors)):
        forecast = _forecast(status, weights, memory)
        errors[index] = points[levels + index] - status["anchor"] - forecast
        outlier = abs(errors[index]) / limit > max(status["scale"], least_spread)
        _observe(status, memory, error_terms, forecast, errors[index], outlier)
    return errors


@kernel
def _error_scale(ordered: Floats, level: float) -> float:
    scale = robust.spread(ordered, 0.0, robust.WIDE)
    return scale if scale > robust.ROUNDING * abs(level) else 0.0
