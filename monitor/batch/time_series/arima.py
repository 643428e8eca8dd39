# mypy: disable-error-code="import-untyped"
"""AR, MA, ARMA and ARIMA, with or without a season, by exact maximum likelihood."""

import itertools
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.statespace.sarimax import SARIMAX

from detectors.arrays import Floats
from detectors.numerics.robust import NORMAL_95
from monitor.batch.time_series import likelihood
from monitor.batch.time_series.diagnostics import require_noise
from monitor.batch.time_series.fit import Fit, Problem
from monitor.errors import InputError

Order = tuple[int, int, int]
_MAX_STATES = 120  # the likelihood's cost grows with their cube


class Shape(NamedTuple):
    order: Order
    seasonal: Order = (0, 0, 0)
    period: int = 0

    def __str__(self) -> str:
        season = f"{self.seasonal}[{self.period}]" if self.period else ""
        return f"ARIMA{self.order}{season}".replace(" ", "")

    @property
    def terms(self) -> int:
        """Autoregressive and moving-average, with the season's."""
        return sum(self.order[::2]) + sum(self.seasonal[::2])

    @property
    def differences(self) -> int:
        return self.order[1] + self.seasonal[1]

    @property
    def differencing(self) -> Floats:
        """The lag polynomial that takes the differences."""
        lags = [1] * self.order[1] + [self.period] * self.seasonal[1]
        polynomial = np.ones(1)
        for lag in lags:
            polynomial = np.convolve(polynomial, np.r_[1, np.zeros(lag - 1), -1])
        return polynomial


def best(
    problem: Problem, shapes: Iterable[Shape], criterion: str, drift: bool, on_levels: bool, known: dict[Shape, Fit]
) -> Shape:
    """Fit each shape that `known` lacks and add it there. Gives the best of all."""
    shapes = list(shapes)
    for shape in shapes:
        if max(shape.order) + shape.period * max(shape.seasonal[::2]) > _MAX_STATES:
            raise InputError(f"{shape} looks back too far to be fitted in reasonable time; try --method decompose")
    fit = _on_levels if on_levels else _on_differences
    refusal = "the series is too short for it"
    for shape in shapes:
        long_enough = len(problem.values) - len(shape.differencing) > shape.terms + 3
        if shape in known or not long_enough:
            continue
        # A constant after two differences would be a parabola that runs away.
        constant = drift and shape.differences < 2
        try:
            with warnings.catch_warnings(action="ignore"):
                known[shape] = fit(problem, shape, constant)
        except ValueError as error:
            refusal = str(error)
    if not known:
        raise ValueError(refusal)
    return min(known, key=lambda shape: known[shape].figures[criterion])


def criterion_table(known: dict[Shape, Fit], criterion: str) -> pd.DataFrame:
    rows = [{"model": str(shape), "bic": fit.figures["bic"], "aic": fit.figures["aic"]} for shape, fit in known.items()]
    return pd.DataFrame(rows).sort_values(criterion, kind="stable", ignore_index=True)


def orders(max_p: int, differences: int, max_q: int) -> list[Order]:
    return [(p, differences, q) for p, q in itertools.product(range(max_p + 1), range(max_q + 1))]


def _on_differences(problem: Problem, shape: Shape, constant: bool) -> Fit:
    """Fitted to the differences in z-scores, the result is the same in any units."""
    values = problem.values
    horizon = problem.horizon
    steps = np.convolve(values, shape.differencing, "valid")
    require_noise(steps, values)
    centre = steps.mean() if constant else 0.0
    scale = np.sqrt(np.mean((steps - centre) ** 2))
    p, _, q = shape.order
    seasonal_p, _, seasonal_q = shape.seasonal
    model = SARIMAX(
        (steps - centre) / scale,
        exog=np.ones(len(steps)) if constant else None,
        order=(p, 0, q),
        seasonal_order=(seasonal_p, 0, seasonal_q, shape.period if seasonal_p or seasonal_q else 0),
        concentrate_scale=True,
    )
    result = model.filter(likelihood.maximise(model), cov_type="none")
    fitted = dict(zip(model.param_names, result.params, strict=True))
    mean = centre + scale * fitted.pop("const", 0.0)

    # With the path that the constant alone would take subtracted, the same terms carry the levels forward.
    path = lfilter([1], shape.differencing, np.full(len(values) + horizon, mean))
    if shape.differences:
        path += values[0]
    levels = SARIMAX(
        (values - path[:-horizon]) / scale,
        order=shape.order,
        seasonal_order=(*shape.seasonal, shape.period),
        use_exact_diffuse=True,
    )
    ahead = levels.filter([*fitted.values(), result.scale], cov_type="none").get_forecast(horizon)
    forecast = path[-horizon:] + scale * ahead.predicted_mean

    parameters = fitted | {"sigma2": result.scale * scale**2}
    if constant:
        parameters = {"const": mean} | parameters
    log_likelihood = result.llf - len(steps) * np.log(scale)
    fit = _fit(shape, scale * result.resid, forecast, scale * ahead.se_mean, parameters, log_likelihood)
    return replace(fit, spreads=np.sqrt(result.forecasts_error_cov[0, 0]))


def _on_levels(problem: Problem, shape: Shape, constant: bool) -> Fit:
    """As statsmodels' ARIMA class fits by default, for comparison with figures that came from it."""
    trend = "n"
    if constant:
        trend = "t" if shape.differences else "c"
    model = ARIMA(problem.values, order=shape.order, seasonal_order=(*shape.seasonal, shape.period), trend=trend)
    result = model.fit()
    ahead = result.get_forecast(problem.horizon)
    names = ["const" if name == "x1" else name for name in model.param_names]
    parameters = dict(zip(names, result.params, strict=True))
    residuals = result.resid[len(shape.differencing) - 1 :]
    return _fit(shape, residuals, ahead.predicted_mean, ahead.se_mean, parameters, result.llf)


def _fit(
    shape: Shape, residuals: Floats, forecast: Floats, errors: Floats, parameters: dict[str, Any], log_likelihood: float
) -> Fit:
    if not (np.isfinite(log_likelihood) and np.isfinite(forecast + errors).all()):
        raise ValueError(f"the likelihood of {shape} is not finite")
    costs = {"aic": 2, "bic": np.log(len(residuals)), "hqic": 2 * np.log(np.log(len(residuals)))}
    figures = {"order": shape.order, "log_likelihood": log_likelihood}
    figures |= {name: cost * len(parameters) - 2 * log_likelihood for name, cost in costs.items()}
    if shape.period:
        figures["seasonal_order"] = (*shape.seasonal, shape.period)
    drifts = shape.differences > 0 and "const" in parameters
    named = {"const": "drift" if drifts else "mean", "sigma2": "variance"}
    parameters = {named.get(name, name): value for name, value in parameters.items()}
    name = f"{shape} with drift" if drifts else str(shape)
    return Fit(name, residuals, forecast, NORMAL_95 * errors, parameters, figures, arma_terms=shape.terms)
