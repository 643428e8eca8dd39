"""Seasonal ARIMA coefficients by conditional least squares (Box and Jenkins, 1970), compiled.

A model is a product of short polynomials, its factors. Each is kept stable on its own, and so their product is.
"""

import numpy as np

from detectors.arrays import Floats, Ints, inline, kernel
from detectors.forecast.arima_filter import Recursion

AR, MA, DIFFERENCE = range(3)
_KIND, _PERIOD, _ORDER = range(3)  # the columns of `Factors`
Factors = Ints
"""A row for each factor: its kind, its period and its order. Coefficients are those of 1 - c1 B - c2 B^2 - ..."""

_MAX_ROOT = 0.99  # a margin inside the unit circle
_SHRINKAGE = 0.98  # of an unstable factor's roots, at each try
_MAX_STEPS = 12  # of Gauss-Newton
_MAX_HALVINGS = 5  # of a step that overshoots
_MIN_GAIN = 0.1  # a step that gains less log-likelihood than this is the last


def factors_of(order: tuple[int, int, int], *seasonal: tuple[int, int, int, int]) -> Factors:
    """From (p, d, q), and (P, D, Q, period) for each season."""
    rows = []
    for p, d, q, period in ((*order, 1), *seasonal):
        for kind, size in ((AR, p), (MA, q), (DIFFERENCE, d)):
            if size:
                rows.append((kind, period, size))
    return np.array(rows, np.int64).reshape(-1, 3)


@inline
def _terms(factors: Factors, row: int) -> int:
    """A factor's coefficients. A difference has none to fit."""
    return 0 if factors[row, _KIND] == DIFFERENCE else int(factors[row, _ORDER])


@inline
def count(factors: Factors) -> int:
    """How many coefficients there are to fit."""
    total = 0
    for row in range(len(factors)):
        total += _terms(factors, row)
    return total


@kernel
def differenced(series: Floats, factors: Factors) -> Floats:
    steps = series.copy()
    lost = 0
    for row in range(len(factors)):
        if factors[row, _KIND] != DIFFERENCE:
            continue
        period = factors[row, _PERIOD]
        for _ in range(factors[row, _ORDER]):
            lost += period
            for at in range(len(steps) - 1, lost - 1, -1):
                steps[at] -= steps[at - period]
    return steps[lost:]


@kernel
def fit(steps: Floats, factors: Factors, coefficients: Floats) -> Floats:
    """Improve stable `coefficients` in place for a differenced series of mean 0, and return the residuals."""
    errors = steps.copy()
    trial_errors = steps.copy()
    trial = coefficients.copy()
    jacobian = np.zeros((len(coefficients) + 1, len(steps)))  # the last row is scratch
    squares = _residuals(steps, factors, coefficients, errors)
    if not (len(coefficients) and squares > 0):
        return errors
    for _ in range(_MAX_STEPS):
        move = _gauss_newton(errors, factors, coefficients, jacobian)
        before = squares
        for halvings in range(_MAX_HALVINGS):
            for index in range(len(trial)):
                trial[index] = coefficients[index] + move[index] / (1 << halvings)
            stabilise(factors, trial)
            trial_squares = _residuals(steps, factors, trial, trial_errors)
            if trial_squares < squares:
                errors, trial_errors = trial_errors, errors
                squares = trial_squares
                for index in range(len(trial)):
                    coefficients[index] = trial[index]
                break
        if not (before - squares) * len(steps) > 2 * _MIN_GAIN * before:
            break
    return errors


@kernel
def _residuals(steps: Floats, factors: Factors, coefficients: Floats, errors: Floats) -> float:
    """Fill `errors`, which are 0 until every autoregressive term has a value, and return their sum of squares."""
    for at in range(len(steps)):
        errors[at] = steps[at]
    unknown = 0
    for kind in range(AR, MA + 1):
        first = 0
        for row in range(len(factors)):
            period = factors[row, _PERIOD]
            order = _terms(factors, row)
            if factors[row, _KIND] == kind == AR:
                unknown += period * order
                for at in range(len(errors) - 1, -1, -1):
                    past = _weighted(errors, at, period, coefficients, first, order)
                    errors[at] = errors[at] - past if at >= unknown else 0.0
            elif factors[row, _KIND] == kind == MA:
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
def _gauss_newton(errors: Floats, factors: Factors, coefficients: Floats, jacobian: Floats) -> Floats:
    """The move that would be best if the errors were linear in the coefficients."""
    size = len(coefficients)
    filtered = jacobian[size]
    first = 0
    for row in range(len(factors)):
        period = factors[row, _PERIOD]
        order = _terms(factors, row)
        if not order:
            continue
        # The errors' slope along a coefficient is the errors, divided by its factor and delayed by its lag.
        for at in range(len(errors)):
            filtered[at] = errors[at] + _weighted(filtered, at, period, coefficients, first, order)
        sign = 1.0 if factors[row, _KIND] == AR else -1.0
        for term in range(order):
            lag = (term + 1) * period
            for at in range(lag, len(errors)):
                jacobian[first + term, at] = sign * filtered[at - lag]
        first += order
    system = np.zeros((size, size + 1))
    for row in range(size):
        for column in range(row, size + 1):
            other = jacobian[column] if column < size else errors
            total = 0.0
            for at in range(len(errors)):
                total += jacobian[row, at] * other[at]
            system[row, column] = total
        system[row, row] = system[row, row] * (1 + 1e-4) + 1e-300  # settles terms that cancel each other
    return _solve(system)


@inline
def _solve(system: Floats) -> Floats:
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
    first = 0
    work = coefficients.copy()
    for row in range(len(factors)):
        order = _terms(factors, row)
        while not _is_stable(coefficients, first, order, work):
            shrink = 1.0
            for term in range(first, first + order):
                shrink *= _SHRINKAGE
                coefficients[term] = coefficients[term] * shrink if abs(coefficients[term]) < 1e3 else 0.0
        first += order


@inline
def _is_stable(coefficients: Floats, first: int, order: int, work: Floats) -> bool:
    """Levinson's recursion, run backwards: every partial autocorrelation must lie within (-1, 1)."""
    radius = 1.0
    for term in range(order):
        radius *= _MAX_ROOT
        work[term] = coefficients[first + term] / radius
    for last in range(order - 1, -1, -1):
        partial = work[last]
        if not abs(partial) < 1:
            return False
        for low in range((last + 1) // 2):
            high = last - 1 - low
            a, b = work[low], work[high]
            work[low] = (a + partial * b) / (1 - partial**2)
            work[high] = (b + partial * a) / (1 - partial**2)
    return True


@kernel
def recursion(factors: Factors, coefficients: Floats, mean: float) -> Recursion:
    """Multiply the factors out. `mean` is that of the differenced series."""
    max_lag = 0
    for row in range(len(factors)):
        max_lag += factors[row, _PERIOD] * factors[row, _ORDER]
    of_values = np.zeros(max_lag + 1)
    of_errors = np.zeros(max_lag + 1)
    of_values[0] = of_errors[0] = 1.0
    constant = mean
    first = 0
    for row in range(len(factors)):
        kind = factors[row, _KIND]
        period = factors[row, _PERIOD]
        order = factors[row, _ORDER]
        if kind == DIFFERENCE:
            for _ in range(order):
                for lag in range(max_lag, period - 1, -1):
                    of_values[lag] -= of_values[lag - period]
            continue
        product = of_errors if kind == MA else of_values
        for lag in range(max_lag, period - 1, -1):
            product[lag] -= _weighted(product, lag, period, coefficients, first, order)
        if kind == AR:
            remaining = 1.0
            for term in range(order):
                remaining -= coefficients[first + term]
            constant *= remaining
        first += order

    lags = np.zeros(2 * max_lag, np.int64)
    weights = np.zeros(2 * max_lag)
    levels = _append_terms(of_values, -1.0, lags, weights, 0)
    terms = _append_terms(of_errors, 1.0, lags, weights, levels)
    return Recursion(constant, lags[:terms], weights[:terms], levels)


@inline
def _append_terms(polynomial: Floats, sign: float, lags: Ints, weights: Floats, terms: int) -> int:
    """Write those that are not 0 after so many `terms`, and return the new count."""
    for lag in range(1, len(polynomial)):
        if polynomial[lag]:
            lags[terms] = lag
            weights[terms] = sign * polynomial[lag]
            terms += 1
    return terms
