# mypy: disable-error-code="import-untyped"
"""The models of a series."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.seasonal import STL

from detectors.arrays import Floats
from detectors.numerics.robust import NORMAL_95
from detectors.numerics.seasons import NO_HINTS, find_periods
from monitor.batch.run import one_of
from monitor.batch.time_series import arima as arimas
from monitor.batch.time_series.arima import Order, Shape
from monitor.batch.time_series.diagnostics import require_noise, unit_roots
from monitor.batch.time_series.fit import Fit, Problem
from monitor.errors import InputError

_SEARCHED_POINTS = 1000  # the latest; a search fits many models, and each reads them all
_AFFORDABLE_PERIOD = 60  # the likelihood's cost grows with the cube of the period


def _arima_family(max_p: int, integrated: bool, max_q: int) -> Callable[..., Fit]:
    def method(
        problem: Problem,
        *,
        order: Order | None = None,
        criterion: str = "bic",
        drift: bool = True,
        on_levels: bool = False,
    ) -> Fit:
        one_of("the criterion", criterion, "bic", "aic")
        problem = _latest(problem)
        differences = problem.differences if integrated else 0
        orders = [order] if order else arimas.orders(max_p, differences, max_q)
        known: dict[Shape, Fit] = {}
        shape = arimas.best(problem, map(Shape, orders), criterion, drift, on_levels, known)
        return _chosen(known, shape, criterion)

    return method


def sarima(
    problem: Problem,
    *,
    period: int | None = None,
    order: Order | None = None,
    seasonal: Order | None = None,
    criterion: str = "bic",
    drift: bool = True,
) -> Fit:
    """The seasonal terms are chosen first, and then the others: all pairs would take minutes."""
    period = _period(problem, period)
    one_of("the criterion", criterion, "bic", "aic")
    problem = _latest(problem)
    values = problem.values
    if not seasonal or seasonal[1]:
        values = values[period:] - values[:-period]
    differences = min(len(unit_roots(values)) - 1, 1)
    known: dict[Shape, Fit] = {}
    best = partial(arimas.best, problem, criterion=criterion, drift=drift, on_levels=False, known=known)
    seasons = [seasonal] if seasonal else arimas.orders(1, 1, 1)
    shape = best([Shape(order or (1, differences, 1), each, period) for each in seasons])
    if not order:
        shape = best([shape._replace(order=each) for each in arimas.orders(2, differences, 2)])
    return _chosen(known, shape, criterion)


def moving_average(problem: Problem, *, window: int = 5) -> Fit:
    """The forecast is the last mean. Its interval is from how far past means were off as many steps on."""
    values = problem.values
    if window > len(values) // 2:
        raise InputError(f"a window of {window} needs {2 * window} points, and there are {len(values)}")
    means = pd.Series(values).rolling(window).mean().to_numpy()[window - 1 :]
    steps = np.minimum(np.arange(1, problem.horizon + 1), len(means) // 2)
    errors = [np.sqrt(np.mean((values[window - 1 + step :] - means[:-step]) ** 2)) for step in range(1, steps[-1] + 1)]
    width = NORMAL_95 * np.maximum.accumulate(errors)[steps - 1] * np.sqrt(np.arange(1, len(steps) + 1) / steps)
    forecast = np.full(problem.horizon, means[-1])
    name = f"the mean of the last {window}"
    return Fit(name, values[window:] - means[:-1], forecast, width, {}, parts={"smoothed": means})


def smoothing(problem: Problem, *, period: int | None = None) -> Fit:
    """Exponential smoothing, with a trend if BIC favours one, and a season if there is a period."""
    values = _latest(problem).values
    fits = {}
    scaled = pd.Series((values - values.mean()) / values.std())
    for name, slope, damped in ("no", None, False), ("a", "add", False), ("a damped", "add", True):
        model = ETSModel(
            scaled, trend=slope, damped_trend=damped, seasonal="add" if period else None, seasonal_periods=period
        )
        fits[f"exponential smoothing with {name} trend"] = model.fit(disp=False)
    name, fit = min(fits.items(), key=lambda each: each[1].bic)
    ahead = fit.get_prediction(len(values), len(values) + problem.horizon - 1)
    forecast = np.asarray(ahead.predicted_mean) * values.std() + values.mean()
    width = NORMAL_95 * np.sqrt(np.asarray(ahead.forecast_variance)) * values.std()
    parameters = {key: value for key, value in zip(fit.param_names, fit.params, strict=True) if "initial" not in key}
    bics = {key: each.bic + 2 * len(values) * np.log(values.std()) for key, each in fits.items()}
    return Fit(name, fit.resid.to_numpy() * values.std(), forecast, width, parameters, {"bic": bics[name]}, _bics(bics))


def trend(problem: Problem, *, degree: int | None = None) -> Fit:
    """A polynomial in the points' position t, from 0."""
    count = len(problem.values)
    degrees = [degree] if degree else [1, 2, 3]
    powers = np.vander(np.arange(count + problem.horizon) / count, max(degrees) + 1, increasing=True)
    fits = {each: OLS(problem.values, powers[:count, : each + 1]).fit() for each in degrees}
    exact = [each for each in degrees if fits[each].rsquared > 1 - 1e-15]
    degree = exact[0] if exact else min(degrees, key=lambda each: fits[each].bic)
    fit = fits[degree]
    ahead = fit.get_prediction(powers[count:, : degree + 1])
    width = ahead.conf_int(obs=True)[:, 1] - ahead.predicted_mean
    parameters = {f"t^{power}": value / count**power for power, value in enumerate(fit.params)}
    tables = _bics({f"degree {each}": fits[each].bic for each in degrees})
    return Fit(
        f"a trend of degree {degree}", fit.resid, ahead.predicted_mean, width, parameters, {"bic": fit.bic}, tables
    )


def decompose(problem: Problem, *, period: int | None = None) -> Fit:
    """Trend, season and remainder by STL. The forecast is the last season on top of the rest, smoothed."""
    period = _period(problem, period)
    jumps = {f"{part}_jump": max(period // 10, 1) for part in ("trend", "low_pass")}
    split = STL(problem.values, period, seasonal=13, robust=True, **jumps).fit()
    fit = smoothing(problem._replace(values=problem.values - split.seasonal))
    strength = max(1 - split.resid.var() / (split.resid + split.seasonal).var(), 0)
    return replace(
        fit,
        name=f"a season of {period} on {fit.name}",
        figures={"period": period},
        tables={},
        forecast=fit.forecast + np.resize(split.seasonal[-period:], problem.horizon),
        parameters={"seasonal_strength": strength} | fit.parameters,
        parts={"trend": split.trend, "season": split.seasonal, "remainder": split.resid},
    )


def _volatility_family(lagged_variances: int) -> Callable[..., Fit]:
    def method(problem: Problem, *, lags: int = 1) -> Fit:
        """A constant mean and a changing variance: of the series if it is stationary, or else of its steps."""
        from arch import arch_model

        values = problem.values
        differenced = problem.differences > 0
        steps = np.diff(values) if differenced else values
        require_noise(steps, values)
        centre = steps.mean()
        scale = steps.std()
        fit = arch_model((steps - centre) / scale, p=lags, q=lagged_variances, rescale=False).fit(disp="off")
        variance = fit.forecast(horizon=problem.horizon).variance.to_numpy()[-1] * scale**2
        parameters = {str(name): float(value) for name, value in fit.params.items()}
        parameters = {"mean": centre + scale * parameters.pop("mu")} | parameters
        parameters["omega"] *= scale**2
        forecast = np.full(problem.horizon, parameters["mean"])
        volatility = np.asarray(fit.conditional_volatility)
        figures = {"bic": fit.bic + 2 * len(steps) * np.log(scale), "volatility": np.sqrt(variance)}
        name = f"GARCH({lags},1)" if lagged_variances else f"ARCH({lags})"
        if differenced:
            name += " of the steps"
            forecast = values[-1] + forecast.cumsum()
            variance = variance.cumsum()
        return Fit(
            name,
            np.asarray(fit.resid) * scale,
            forecast,
            NORMAL_95 * np.sqrt(variance),
            parameters,
            figures,
            parts={"volatility": volatility * scale},
            spreads=volatility,
        )

    return method


METHODS: dict[str, Callable[..., Fit]] = {
    "arima": _arima_family(max_p=3, integrated=True, max_q=3),
    "ar": _arima_family(max_p=5, integrated=False, max_q=0),
    "ma": _arima_family(max_p=0, integrated=False, max_q=5),
    "arma": _arima_family(max_p=3, integrated=False, max_q=3),
    "sarima": sarima,
    "moving_average": moving_average,
    "smoothing": smoothing,
    "trend": trend,
    "decompose": decompose,
    "arch": _volatility_family(lagged_variances=0),
    "garch": _volatility_family(lagged_variances=1),
}


def main_period(values: Floats) -> int | None:
    """The longest that a model can afford, since it covers its own fractions too."""
    found = find_periods(np.array(values), NO_HINTS)
    return int(found[found <= _AFFORDABLE_PERIOD].max(initial=found[0])) if len(found) else None


def _period(problem: Problem, given: int | None) -> int:
    period = given or main_period(problem.values)
    if not period:
        raise InputError("the series shows no season; give its length in points with --period")
    if len(problem.values) < 2 * period + 4:
        raise InputError(f"a season of {period} needs {2 * period + 4} points, and there are {len(problem.values)}")
    return period


def _latest(problem: Problem) -> Problem:
    if len(problem.values) > _SEARCHED_POINTS:
        problem.run.note(f"The model was fitted on the last {_SEARCHED_POINTS:,} points.")
    return problem._replace(values=problem.values[-_SEARCHED_POINTS:])


def _chosen(known: dict[Shape, Fit], shape: Shape, criterion: str) -> Fit:
    return replace(known[shape], tables={"Criteria": arimas.criterion_table(known, criterion)})


def _bics(by_model: dict[str, float]) -> dict[str, pd.DataFrame]:
    return {"Criteria": pd.DataFrame(sorted(by_model.items(), key=lambda each: each[1]), columns=["model", "bic"])}
