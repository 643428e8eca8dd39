"""Forecasts in a few lines, and as a table for the terminal."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from monitor.common import masking
from monitor.common.digits import with_interval
from monitor.common.text_table import TextColumn, text_table
from monitor.common.wording import counted, number, printable
from monitor.forecasting.result import Backtest, Forecasts, SeriesForecast, describe_left_out

MAX_BACKTESTS = 200  # each costs as much as a forecast


def table(forecasts: Forecasts, max_rows: int | None = None) -> Iterator[str]:
    frame = forecasts.frame[:max_rows]
    columns = []
    if forecasts.columns.key:
        names = {key: printable(masking.mask(str(key))) for key in frame["key"].unique()}
        columns.append(TextColumn("key", frame["key"].map(names).tolist()))
    columns.append(TextColumn("time", frame["time"].astype(str).tolist()))
    series_shown = math.ceil(len(frame) / len(forecasts.series[0].times))
    for name, cells in figures(forecasts.series[:series_shown], len(frame)).items():
        columns.append(TextColumn(name, cells, is_numeric=True))
    return text_table(columns)


def figures(series: Sequence[SeriesForecast], max_rows: int | None = None) -> dict[str, list[str]]:
    """The columns of numbers. Each series has the digits that its own interval needs."""
    texts = [with_interval(*each.forecast[:3]) for each in series]
    names = ("forecast", "lower", "upper")
    return {name: [text for each in texts for text in each[place]][:max_rows] for place, name in enumerate(names)}


def summary(forecasts: Forecasts) -> Iterator[str]:
    columns = forecasts.columns
    series = forecasts.series
    steps = Counter(each.history.grid.name for each in series)
    step = f"steps of {next(iter(steps))}" if len(steps) == 1 else f"{len(steps)} different steps"
    each_key = f" for {len(series):,} series of {columns.key!r}" if columns.key else ""
    yield f"Forecast {columns.value!r} by {columns.time!r}{each_key}, in {step}, with a 95% interval."
    if len(series) == 1:
        yield _models(series[0])
    if special := sum(int(each.special.sum()) for each in series):
        yield f"Adjusted {counted(special, 'step')} for holidays or month ends."
    if skipped := sum(each.skipped for each in series):
        yield f"Skipped {counted(skipped, 'closed step')}, at times that have never had a row."
    if gaps := sum(int(np.isnan(each.history.values).sum()) for each in series if not each.skipped):
        yield f"Bridged {counted(gaps, 'empty step')}."
    if merged := sum(each.history.merged for each in series):
        advice = " If they belong to different series, name each column that tells them apart with --key."
        yield f"Averaged {counted(merged, 'row')} with others in the same step.{advice}"
    if forecasts.left_out:
        yield describe_left_out(forecasts.left_out)
    sample = series[:: math.ceil(len(series) / MAX_BACKTESTS)]
    yield _backtest([each.backtest for each in sample if each.backtest])


def _models(series: SeriesForecast) -> str:
    periods = " and ".join(map(str, series.forecast.periods))
    models = ", ".join(f"{share:.0%} {name}" for name, share in series.forecast.models.items())
    seasons = f"Seasons: {periods} steps." if periods else "No season found."
    return f"{seasons} Models: {models}."


def _backtest(tests: list[Backtest]) -> str:
    if not tests:
        return "Too few points for a backtest."
    coverage = sum(each.covered for each in tests) / sum(each.points for each in tests)
    covered = f"the interval held {coverage:.0%}."
    if len(tests) == 1:
        test = tests[0]
        naive = "seasonal naive" if test.forecast.periods else "naive (the last value)"
        errors = f"mean error {number(test.error)}, against {number(test.naive_error)} for {naive}"
        return f"Backtest on the last {counted(len(test.actual), 'step')}: {errors}; {covered}"
    wins = sum(each.error < each.naive_error for each in tests)
    ratio = np.median([each.error / each.naive_error for each in tests if each.naive_error] or [1])
    return (
        f"Backtest on the ends of {len(tests):,} series: better than seasonal naive in {wins:,}, "
        f"with a median error {ratio:.2f} times as large; {covered}"
    )
