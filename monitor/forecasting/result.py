"""Forecasts with all that they came from, for a summary or a report."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from detectors.arrays import Bools, Floats, Ints
from detectors.forecast import MIN_POINTS, Forecast
from monitor.common.wording import counted
from monitor.forecasting.columns import Columns
from monitor.forecasting.history import History
from monitor.forecasting.method import Method


@dataclass(frozen=True)
class Backtest:
    """The end of a series, forecast from the rest alone. `actual` is NaN in a gap."""

    times: Ints
    actual: Floats
    forecast: Forecast
    naive: Floats
    """The last cycle before, repeated; without a season, the last value."""

    @property
    def error(self) -> float:
        """Mean absolute."""
        return float(np.nanmean(np.abs(self.actual - self.forecast.point)))

    @property
    def naive_error(self) -> float:
        return float(np.nanmean(np.abs(self.actual - self.naive)))

    @property
    def points(self) -> int:
        return int(np.sum(~np.isnan(self.actual)))

    @property
    def covered(self) -> int:
        return int(np.sum((self.forecast.lower <= self.actual) & (self.actual <= self.forecast.upper)))


@dataclass(frozen=True)
class SeriesForecast:
    history: History
    times: Ints
    """Microseconds since 1970, in UTC. `Columns.times_as_given` makes them readable."""
    forecast: Forecast
    method: Method
    special: Bools
    """The steps that a holiday or a month's end has changed."""
    skipped: int
    """Steps on the way at which the series is closed."""

    @cached_property
    def backtest(self) -> Backtest | None:
        """Over the horizon, or a quarter of the series if that is less. It costs as much as the forecast did."""
        values = self.history.values
        held = min(len(self.times) + self.skipped, len(values) // 4)
        past, actual = np.split(values, [len(values) - held])
        known = np.flatnonzero(~np.isnan(past))
        if not held or len(known) < MIN_POINTS:
            return None
        predicted = self.method.predict(replace(self.history, values=past), held).forecast
        period = predicted.periods[0] if predicted.periods else 1
        by_phase = np.full(period, past[known[-1]])
        by_phase[known % period] = past[known]  # the latest of each phase stays
        naive = by_phase[(len(past) + np.arange(held)) % period]
        return Backtest(self.history.times[-held:], actual, predicted, naive)


@dataclass(frozen=True)
class Forecasts:
    columns: Columns
    series: list[SeriesForecast]
    left_out: Counter[str]
    """Rows, by reason."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        keys = self.columns.keys_as_given([each.history.key for each in self.series])
        times = self.columns.times_as_given(np.concatenate([each.times for each in self.series]))
        point, lower, upper = np.concatenate([each.forecast[:3] for each in self.series], axis=1)
        horizon = len(self.series[0].times)
        of_series = {name: column.repeat(horizon) for name, column in keys.items()}
        return pd.DataFrame(of_series | {"time": times, "forecast": point, "lower": lower, "upper": upper})


def describe_left_out(left_out: Counter[str]) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.most_common())
    return f"Left out {counted(left_out.total(), 'row')}: {reasons}."
