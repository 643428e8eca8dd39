"""The page of `monitor forecast`."""

import numpy as np
import pandas as pd

from detectors.arrays import Array, Ints
from monitor.common.thinning import thinned
from monitor.forecasting.result import Forecasts, SeriesForecast
from monitor.forecasting.summary import summary
from monitor.report.figures import AMBER, BLUE, GREY, TEAL, band, line, plot
from monitor.report.page import Chart, Figure, Page, Section, Table

_MAX_SERIES = 50
_POINTS = 40_000  # of all series together, which bounds the page's size
_MAX_SERIES_POINTS = 10_000
_HORIZONS_IN_VIEW = 8


def forecast_page(forecasts: Forecasts, source: str) -> Page:
    series = forecasts.series[:_MAX_SERIES]
    columns = forecasts.columns
    points = min(_POINTS // len(series), _MAX_SERIES_POINTS)
    figures = [(each.history.key or "", _figure(forecasts, each, points)) for each in series]
    caption = "Drag to zoom; reset it for the whole history. The backtest did not see the points that it covers."
    if len(series) < len(forecasts.series):
        caption += f" These are the first {len(series)} of {len(forecasts.series):,} series."
    sections: list[Section] = [Chart("History and forecast", figures, caption)]
    if len(series) > 1:
        backtests = _backtests(series, str(columns.key))
        if len(backtests):
            sections.append(Table.of("Backtests", backtests, {"interval held": ".0%"}))
    frame = forecasts.frame if columns.key else forecasts.frame.drop(columns="key")
    sections.append(Table.of("Forecasts", frame))
    return Page("Forecast", f"Forecast of {columns.value}", source, findings=[*summary(forecasts)], sections=sections)


def _figure(forecasts: Forecasts, series: SeriesForecast, points: int) -> Figure:
    history = series.history
    ahead = series.forecast
    past = _axis(forecasts, history.times)
    future = _axis(forecasts, series.times)
    start = max(len(past) - max(_HORIZONS_IN_VIEW * len(future), 60), 0)
    early, recent = np.split(history.values, [start])
    rows = np.r_[thinned(points // 2, early), start + thinned(points // 2, recent)]
    traces = [line("history", past[rows], history.values[rows], BLUE)]
    if test := series.backtest:
        rows = thinned(points // 4, test.forecast.point)
        traces.append(line("backtest", _axis(forecasts, test.times)[rows], test.forecast.point[rows], TEAL, dash="dot"))
    rows = thinned(points // 4, ahead.point)
    traces.append(band("95% interval", future[rows], ahead.lower[rows], ahead.upper[rows], AMBER))
    traces.append(line("forecast", future[rows], ahead.point[rows], AMBER, width=2))
    dates = past.dtype.kind == "M"
    first, now, last = (str(each) if dates else float(each) for each in (past[start], past[-1], future[-1]))
    divide = {"xref": "x", "x0": now, "x1": now, "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY}}
    view = {"range": [first, last]} if start else {}
    return plot(traces, "", forecasts.columns.value, dates, xaxis=view, shapes=[divide], height=400)


def _axis(forecasts: Forecasts, times: Ints) -> Array:
    given = pd.Series(forecasts.columns.times_as_given(times))
    if given.dtype.kind == "M":
        given = given.dt.tz_localize(None)
    return given.to_numpy()


def _backtests(series: list[SeriesForecast], key: str) -> pd.DataFrame:
    rows = []
    for each in series:
        if test := each.backtest:
            rows.append((each.history.key, test.error, test.naive_error, test.covered / test.points))
    return pd.DataFrame(rows, columns=[key, "mean error", "naive error", "interval held"])
