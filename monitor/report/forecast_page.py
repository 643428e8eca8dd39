"""The page of `monitor forecast`."""

import numpy as np
import pandas as pd

from detectors.arrays import Array, Ints
from monitor.common.digits import column
from monitor.common.thinning import thinned
from monitor.forecasting.result import Forecasts, SeriesForecast
from monitor.forecasting.summary import figures, summary
from monitor.report.figures import (
    AMBER,
    BLUE,
    GREY,
    HOLIDAY,
    SAND,
    TEAL,
    Trace,
    as_axis_value,
    band,
    dots,
    level,
    line,
    plot,
    spans,
    upright_line,
)
from monitor.report.page import MAX_ROWS, Cell, Chart, Choice, Figure, Page, Section, Table

_MAX_SERIES = 50
_POINTS = 40_000  # of all histories together, which bounds the page's size
_MAX_SERIES_POINTS = 10_000
_STEPS = 25_000  # of all forecasts together
_HORIZONS_IN_VIEW = 8
_MIN_IN_VIEW = 60  # points of the history
_MAX_HOLIDAYS = 60


def forecast_page(forecasts: Forecasts, source: str) -> Page:
    series = _most_changing(forecasts.series)
    columns = forecasts.columns
    points = min(_POINTS // len(series), _MAX_SERIES_POINTS)
    choices = [Choice(_figure(forecasts, each, points), each.history.key or "") for each in series]
    caption = "The backtest forecasts the end of the history from what came before it. Drag to zoom."
    if len(series) < len(forecasts.series):
        caption += f" Of {len(forecasts.series):,} series, these {len(series)} are forecast to change the most."
    sections: list[Section] = [Chart("History and forecast", choices, caption)]
    if len(series) > 1 and any(each.backtest for each in series):
        sections.append(_backtests(series, str(columns.key)))
    sections.append(_table(forecasts))
    return Page("Forecast", f"Forecast of {columns.value}", source, findings=[*summary(forecasts)], sections=sections)


def _most_changing(series: list[SeriesForecast]) -> list[SeriesForecast]:
    """All in their own order, if there is room."""
    room = min(max(_STEPS // len(series[0].times), 1), _MAX_SERIES)
    return series if len(series) <= room else sorted(series, key=_change, reverse=True)[:room]


def _change(series: SeriesForecast) -> float:
    """From the level of the recent history to that of the forecast, as a share of both."""
    values = series.history.values
    before = float(np.mean(values[~np.isnan(values)][-max(len(series.times), _MIN_IN_VIEW) :]))
    after = float(np.mean(series.forecast.point))
    return abs(after - before) / (abs(after) + abs(before) or 1)


def _figure(forecasts: Forecasts, series: SeriesForecast, points: int) -> Figure:
    values, ahead = series.history.values, series.forecast
    past = _axis(forecasts, series.history.times)
    future = _axis(forecasts, series.times)
    start = max(len(past) - max(_HORIZONS_IN_VIEW * len(future), _MIN_IN_VIEW), 0)
    rows = np.union1d(thinned(points // 2, values), start + thinned(points // 2, values[start:]))
    steps = thinned(_STEPS, ahead.point)
    traces = [
        band("95% interval", future[steps], ahead.lower[steps], ahead.upper[steps], SAND),
        line("history", past[rows], values[rows], BLUE),
    ]
    if test := series.backtest:
        rows = thinned(points // 4, test.forecast.point)
        traces.append(line("backtest", _axis(forecasts, test.times)[rows], test.forecast.point[rows], TEAL, dash="dot"))
    traces.append(line("forecast", future[steps], ahead.point[steps], AMBER, width=2))
    special = steps[series.special[steps]]
    traces.append(dots("adjusted for the calendar", future[special], ahead.point[special], AMBER, symbol="diamond"))
    traces += _bounds(series, future)

    dates = past.dtype.kind == "M"
    end = future[-1] + (future[-1] - past[start]) / 40  # so that the last step is not cut in half
    view = {"range": [as_axis_value(past[start]), as_axis_value(end)]} if start else {}
    layout = {"xaxis": view, "yaxis": {"fixedrange": True}, "shapes": [upright_line(past[-1:], "")], "height": 400}
    figure = plot(traces, "" if dates else forecasts.columns.time, forecasts.columns.value, dates, **layout)
    if dates and series.history.grid.has_days:
        figure["spans"] = [_holidays(series, past[0], future[-1])]
    return figure


def _bounds(series: SeriesForecast, future: Array) -> list[Trace]:
    """Those that hold the interval in."""
    ahead, method = series.forecast, series.method
    bounds = ("floor", method.floor, ahead.lower.min()), ("cap", method.cap, ahead.upper.max())
    return [level(name, future, bound, GREY) for name, bound, reached in bounds if bound == reached]


def _holidays(series: SeriesForecast, first: np.datetime64, last: np.datetime64) -> dict[str, object]:
    by_day = series.method.calendar.holidays(pd.Timestamp(first).date(), pd.Timestamp(last).date())
    days = np.array([*by_day][-_MAX_HOLIDAYS:], "M8[D]")
    edges = np.column_stack([days, days + 1]).astype(first.dtype)
    if series.history.grid.day_and_week[0] == 1:
        edges -= np.timedelta64(12, "h")  # a day's value stands at its midnight
    return spans("holiday", HOLIDAY, edges, [*by_day.values()][-_MAX_HOLIDAYS:])


def _axis(forecasts: Forecasts, times: Ints) -> Array:
    given = pd.Series(forecasts.columns.times_as_given(times))
    if given.dtype.kind == "M":
        given = given.dt.tz_localize(None)
    return given.to_numpy()


def _backtests(series: list[SeriesForecast], key: str) -> Table:
    headers = [Cell(key), *(Cell(name, style="number") for name in ("mean error", "naive error", "interval held"))]
    rows = []
    for each in series:
        if test := each.backtest:
            texts = [*column(np.array([test.error, test.naive_error])), f"{test.covered / test.points:.0%}"]
            rows.append([Cell(each.history.key or ""), *(Cell(text, style="number") for text in texts)])
    caption = "The naive forecast repeats the last season, or the last value. The interval should hold about 95%."
    return Table("Backtests", headers, rows, len(rows), caption)


def _table(forecasts: Forecasts) -> Table:
    """Where it cannot hold all, each series gets its first steps."""
    series = forecasts.series[:MAX_ROWS]
    horizon = len(forecasts.series[0].times)
    steps = min(MAX_ROWS // len(series), horizon)
    places = (np.arange(len(series))[:, None] * horizon + np.arange(steps)).ravel()
    frame = forecasts.frame.iloc[places]
    names = {"key": forecasts.columns.key, "time": forecasts.columns.time}
    headers = [Cell(heading) for heading in names.values() if heading]
    styles = {"key": "", "time": "brief"}
    columns = [[Cell(text, style=styles[name]) for text in frame[name].astype(str)] for name in names if names[name]]
    for name, texts in figures(series).items():
        headers.append(Cell(name, style="number"))
        columns.append([Cell(texts[place], style="number") for place in places.tolist()])
    table = Table("Forecasts", headers, [list(row) for row in zip(*columns, strict=True)], len(forecasts.frame))
    if len(places) < table.total:
        table.caption = f"They are the first {steps:,} of each series' {horizon:,} steps. --output writes them all."
    return table
