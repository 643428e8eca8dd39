"""Seasonal ARIMA coefficients by conditional least squares (Box and Jenkins, 1970), compiled.

A model is a product of short polynomials, its factors. Each is kept stable on its own, and so their product is.
"""

import numpy as np

from detectors.arrays import Floats, Ints, inline, kernel
from detectors.forecast.arima_filter import Recursion

AR, MA, DIFFERENCE = range(3)
Factors = Ints
"""A row for each factor: its kind, its period and its order. Coefficients are those of 1 - c1 B - c2 B^2 - ..."""

_LARGEST_ROOT = 0.99
_MAX_STEPS = 12
_SETTLED = 0.1  # a step that gains less log-likelihood than this is the last


def factors_of(order: tuple[int, int, int], *seasonal: tuple[int, int, int, int]) -> Factors:
    """From (p, d, q), and (P, D, Q, period) for each season."""
    parts = ((*order, 1), *seasonal)
    rows = [(kind, s, size) for p, d, q, s in parts for kind, size in ((AR, p), (MA, q), (DIFFERENCE, d)) if size]
    return np.array(rows, np.int64).reshape(-1, 3)


@inline
def count(factors: Factors) -> int:
    """How many coefficients there are to fit."""
    total = 0
    for row in range(len(factors)):
        total += factors[row, 2] * (factors[row, 0] != DIFFERENCE)
    return total


@kernel
def differenced(series: Floats, factors: Factors) -> Floats:
    steps, lost = series.copy(), 0
    for row in range(len(factors)):
        for _ in range(factors[row, 2] * (factors[row, 0] == DIFFERENCE)):
            lost += factors[row, 1]
            for at in range(len(steps) - 1, lost - 1, -1):
                steps[at] -= steps[at - factors[row, 1]]
    return steps[lost:]


@kernel
def fit(steps: Floats, factors: Factors, coefficients: Floats) -> Floats:
    """Improve stable `coefficients` in place for a differenced series of mean 0, and return the residuals."""
    errors, trial_errors = steps.copy(), steps.copy()
    slopes, trial = np.zeros((len(coefficients) + 1, len(steps))), coefficients.copy()
    squares = _residuals(steps, factors, coefficients, errors)
    for _ in range(_MAX_STEPS if len(coefficients) and squares > 0 else 0):
        move, before = _gauss_newton(errors, factors, coefficients, slopes), squares
        for halvings in range(5):
            for index in range(len(trial)):
                trial[index] = coefficients[index] + move[index] / (1 << halvings)
            stabilise(factors, trial)
            trial_squares = _residuals(steps, factors, trial, trial_errors)
            if trial_squares < squares:
                errors, trial_errors, squares = trial_errors, errors, trial_squares
                for index in range(len(trial)):
                    coefficients[index] = trial[index]
                break
        if not (before - squares) * len(steps) > 2 * _SETTLED * before:
            break
    return errors


@kernel
def _residuals(steps: Floats, factors: Factors, coefficients: Floats, errors: Floats) -> float:
    """Fill `errors`, which are 0 until every autoregressive term has a value, and return their sum of squares."""
    for at in range(len(steps)):
        errors[at] = steps[at]
    unknown = 0
    for kind in range(DIFFERENCE):
        first = 0
        for row in range(len(factors)):
            period, order = factors[row, 1], factors[row, 2] * (factors[row, 0] != DIFFERENCE)
            if factors[row, 0] == kind == AR:
                unknown += period * order
                for at in range(len(errors) - 1, -1, -1):
                    past = _weighted(errors, at, period, coefficients, first, order)
                    errors[at] = errors[at] - past if at >= unknown else 0.0
            elif factors[row, 0] == kind:
                for at in range(len(errors)):
                    errors[at] += _weighted(errors, at, period, coefficients, first, order)
            first += order
    squares = 0.0
    for error in errors:
        squares += error * error
    return squares


@inline
def _weighted(series: Floats, at: int, period: int, coefficients: Floats, first: int, order: int) -> float:
    total = 0.0
    for term in range(order):
        at -= period
        if at >= 0:
            total += coefficients[first + term] * series[at]
    return total


@kernel
def _gauss_newton(errors: Floats, factors: Factors, coefficients: Floats, slopes: Floats) -> Floats:
    """The move that would be best if the errors were linear in the coefficients."""
    size, first = len(coefficients), 0
    echo = slopes[size]
    for row in range(len(factors)):
        period, order = factors[row, 1], factors[row, 2] * (factors[row, 0] != DIFFERENCE)
        # The errors' slope along a coefficient is the errors, divided by its factor and delayed by its lag.
        for at in range(len(errors) if order else 0):
            echo[at] = errors[at] + _weighted(echo, at, period, coefficients, first, order)
        for term in range(order):
            lag, sign = (term + 1) * period, 1.0 if factors[row, 0] == AR else -1.0
            for at in range(lag, len(errors)):
                slopes[first + term, at] = sign * echo[at - lag]
        first += order
    system = np.zeros((size, size + 1))
    for row in range(size):
        for column in range(row, size + 1):
            other, total = slopes[column] if column < size else errors, 0.0
            for at in range(len(errors)):
                total += slopes[row, at] * other[at]
            system[row, column] = total
        system[row, row] = system[row, row] * (1 + 1e-4) + 1e-300  # settles terms that cancel each other
    return _solved(system)


@inline
def _solved(system: Floats) -> Floats:
    """Solve symmetric equations, given as their upper triangle and then their right-hand side."""
    size = len(system)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            for column in range(row, size + 1):
                system[row, column] -= system[pivot, row] / system[pivot, pivot] * system[pivot, column]
    solution = np.zeros(size)
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            system[row, size] -= system[row, column] * solution[column]
        solution[row] = system[row, size] / system[row, row]
    return solution


@kernel
def stabilise(factors: Factors, coefficients: Floats) -> None:
    """Draw each factor's roots in until its recursion dies away."""
    first, work = 0, coefficients.copy()
    for row in range(len(factors)):
        order = factors[row, 2] * (factors[row, 0] != DIFFERENCE)
        while not _dies_away(coefficients, first, order, work):
            shrink = 1.0
            for term in range(first, first + order):
                shrink *= 0.98
                coefficients[term] = coefficients[term] * shrink if abs(coefficients[term]) < 1e3 else 0.0
        first += order


@inline
def _dies_away(coefficients: Floats, first: int, order: int, work: Floats) -> bool:
    """Levinson's recursion, run backwards: every partial autocorrelation must lie within (-1, 1)."""
    radius = 1.0
    for term in range(order):
        radius *= _LARGEST_ROOT
        work[term] = coefficients[first + term] / radius
    for last in range(order - 1, -1, -1):
        partial = work[last]
        if not abs(partial) < 1:
            return False
        for low in range((last + 1) // 2):
            a, b = work[low], work[last - 1 - low]
            work[low], work[last - 1 - low] = (a + partial * b) / (1 - partial**2), (b + partial * a) / (1 - partial**2)
    return True


@kernel
def recursion(factors: Factors, coefficients: Floats, mean: float) -> Recursion:
    """Multiply the factors out. `mean` is that of the differenced series."""
    longest, first = 0, 0
    for row in range(len(factors)):
        longest += factors[row, 1] * factors[row, 2]
    products = np.zeros((2, longest + 1))
    products[0, 0] = products[1, 0] = 1.0
    for row in range(len(factors)):
        kind, period, order = factors[row, 0], factors[row, 1], factors[row, 2]
        product = products[int(kind == MA)]
        for _ in range(order if kind == DIFFERENCE else 1):
            for lag in range(longest, period - 1, -1):
                if kind == DIFFERENCE:
                    product[lag] -= product[lag - period]
                else:
                    product[lag] -= _weighted(product, lag, period, coefficients, first, order)
        remaining = 1.0
        for term in range(order * (kind == AR)):
            remaining -= coefficients[first + term]
        mean *= remaining
        first += order * (kind != DIFFERENCE)
    lags, weights, terms, levels = np.zeros(2 * longest, np.int64), np.zeros(2 * longest), 0, 0
    for side in range(2):
        levels = terms
        for lag in range(1, longest + 1):
            if products[side, lag]:
                lags[terms], weights[terms] = lag, products[side, lag] * (2 * side - 1)
                terms += 1
    return Recursion(mean, lags[:terms], weights[:terms], levels)
