"""Tests a series, fits a model to it, and forecasts."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Floats
from detectors.numerics.robust import NORMAL_95
from monitor.batch.anomalies.stretches import stretches
from monitor.batch.dataset import Dataset
from monitor.batch.plots import Bars, Lines, Plot
from monitor.batch.result import Result
from monitor.batch.run import Run, check, choose
from monitor.batch.time_series.fit import Fit, Problem
from monitor.batch.time_series.history import History, read
from monitor.common.wording import counted, number
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions

_MAX_POINTS = 20_000
_HORIZONS_IN_VIEW, _MIN_IN_VIEW = 8, 100  # points of the close-up
_DIFFERENCED = ("The series", "Its first difference", "Its second difference")


def series(
    source: Source,
    method: str = "arima",
    *,
    time: str | None = None,
    value: str | None = None,
    horizon: int = 10,
    **options: Any,
) -> Result:
    """Stationarity, autocorrelation, a model, its residuals, anomalies, and a forecast with 95% intervals.

    >>> walk = pd.DataFrame({"level": np.random.default_rng(0).normal(1, 1, 100).cumsum()})
    >>> series(walk, order=(0, 1, 0)).findings[0][:28]
    'The series is not stationary'
    """
    read_options = ReadOptions.pop_from(options)
    from monitor.batch.time_series import diagnostics, methods

    model = choose(methods.METHODS, method, **options)
    check(horizon=horizon)
    run = Run()
    table = Dataset(source, read_options, run)
    history = read(table, time, value, run)
    values = history.values[-_MAX_POINTS:]
    if len(values) < len(history.values):
        run.note(f"The tests look at the last {_MAX_POINTS:,} points, and no model looks at more.")
    if diagnostics.is_flat(values, values):
        raise InputError(f"{history.name!r} is {number(float(values[0]))} throughout, so there is nothing to model")
    with run.fitting(method):
        adf = diagnostics.unit_roots(values)
        fit = model(Problem(values, horizon, len(adf) - 1, run))
        differenced = (np.diff(values, count) for count in range(len(adf)))
        varying = [steps for steps in differenced if not diagnostics.is_flat(steps, values)]
        boxes = [diagnostics.ljung_box(steps).assign(differences=count) for count, steps in enumerate(varying)]
        correlations = diagnostics.correlations(varying[-1])
        exact = diagnostics.is_flat(fit.residuals / 100, values)
        residuals = pd.DataFrame() if exact else diagnostics.residual_tests(fit.residuals / fit.spreads, fit.arma_terms)
        period = methods.main_period(values)
        anomalies = stretches(history.observed, history.name)

    box = boxes[-1].iloc[: len(values) // 5].iloc[-1]  # longer lags blunt the test
    findings = _findings_of_tests(adf, box)
    bic = f", BIC {fit.figures['bic']:.2f}" if "bic" in fit.figures else ""
    findings.append(f"The model is {fit.name}{bic}.")
    if not exact:
        findings.append(f"Its residuals are {', '.join(residuals['verdict'])}.")
    if period and method not in ("sarima", "decompose") and not options.get("period"):
        findings.append(f"The series repeats every {period} points; --method sarima or decompose would use that.")
    findings.append(f"It has {counted(len(anomalies), 'anomalous spell')}." if len(anomalies) else "It has no anomaly.")

    anomalies = anomalies.assign(start=history.times[anomalies["start"]], end=history.times[anomalies["end"]])
    band = {"lower": fit.forecast - fit.half_width, "upper": fit.forecast + fit.half_width}
    forecast = pd.DataFrame({"time": history.future(horizon), "forecast": fit.forecast, **band})
    ljung_box = pd.concat(boxes, ignore_index=True)[["differences", "lag", "statistic", "p_value"]]
    tables = {
        "Forecast, with 95% intervals": forecast,
        "Anomalies": anomalies,
        "ADF": pd.DataFrame(adf),
        "Ljung-Box": ljung_box[ljung_box["lag"].isin([1, box["lag"], 10])],
        f"Autocorrelation of {_DIFFERENCED[len(boxes) - 1].lower()}": correlations,
        **fit.tables,
        "Parameters": pd.DataFrame(fit.parameters.items(), columns=["parameter", "value"]),
        "Residuals": residuals,
    }
    figures = {
        "method": method,
        "model": fit.name,
        "order": None,
        "bic": None,
        **fit.figures,
        "parameters": fit.parameters,
        "times": forecast["time"],
        "forecast": fit.forecast,
        **band,
        "adf": adf,
        "ljung_box": ljung_box,
        "acf": correlations["acf"],
        "pacf": correlations["pacf"],
        "criteria": fit.tables.get("Criteria"),
        "residuals": residuals,
        "period_found": period,
        "anomalies": anomalies,
    }
    rows = partial(_rows, history, fit, forecast)
    plots = partial(_plots, history, fit, forecast, anomalies, correlations, NORMAL_95 / np.sqrt(len(varying[-1])))
    return Result(f"{history.name} in {table.name}, by {method}", findings, run.notes, tables, figures, rows, plots)


def _findings_of_tests(adf: list[dict[str, Any]], box: "pd.Series[Any]") -> list[str]:
    """`box` is one row of the Ljung-Box test."""
    from monitor.batch.time_series.diagnostics import LEVEL

    findings = []
    for name, test in zip(_DIFFERENCED, adf, strict=False):
        verdict = "is stationary" if test["stationary"] else "is not stationary"
        findings.append(f"{name} {verdict} by the ADF test (p {test['p_value']:.3g}).")
    name = _DIFFERENCED[int(box["differences"])]
    verdict = "is not white noise" if box["p_value"] < LEVEL else "may be white noise"
    findings.append(f"{name} {verdict} (Ljung-Box p {box['p_value']:.2g} at lag {box['lag']:.0f}).")
    return findings


def _rows(history: History, fit: Fit, forecast: pd.DataFrame) -> pd.DataFrame:
    """The past with what the model made of it, and then the forecast."""
    columns = {"fitted": history.values[-len(fit.residuals) :] - fit.residuals} | fit.parts
    aligned = {name: _padded_at_start(values, len(history.values)) for name, values in columns.items()}
    past = pd.DataFrame({"time": history.times, "value": history.observed, **aligned})
    return pd.concat([past, forecast], ignore_index=True)


def _plots(
    history: History,
    fit: Fit,
    forecast: pd.DataFrame,
    anomalies: pd.DataFrame,
    correlations: pd.DataFrame,
    limit: float,
) -> list[Plot]:
    rows = _rows(history, fit, forecast)
    column = {str(name): values.to_numpy() for name, values in rows.items()}
    times = column["time"]
    anomalous = np.zeros(len(rows), np.bool_)
    for start, end in zip(anomalies["start"], anomalies["end"], strict=True):
        anomalous[history.times.slice_indexer(start, end)] = True
    lines = {name: column[name] for name in ("value", "fitted", "forecast")}
    lower, upper = column["lower"], column["upper"]
    marks = np.where(anomalous, lines["value"], np.nan)
    plots: list[Plot] = [Lines(fit.name, "time", history.name, times, lines, (lower, upper), marks)]
    in_view = max(_HORIZONS_IN_VIEW * len(forecast), _MIN_IN_VIEW)
    if len(rows) > 2 * in_view:  # or the forecast would be a few pixels wide
        end = slice(-in_view, None)
        latest = {name: values[end] for name, values in lines.items()}
        plots.append(
            Lines("The forecast, close up", "time", history.name, times[end], latest, (lower[end], upper[end]))
        )
    parts = {"residual": column["value"] - column["fitted"]} | {name: column[name] for name in fit.parts}
    plots += [Lines(name.capitalize(), "time", name, times, {name: values}) for name, values in parts.items()]
    lags = list(map(str, correlations["lag"]))
    for name, title in (("acf", "Autocorrelation (ACF)"), ("pacf", "Partial autocorrelation (PACF)")):
        note = "A bar between the dotted lines may be chance."
        plots.append(Bars(title, lags, correlations[name].to_numpy(), limit, "correlation", "lag", note=note))
    return plots


def _padded_at_start(values: Floats, length: int) -> Floats:
    return np.concatenate((np.full(length - len(values), np.nan), values))
