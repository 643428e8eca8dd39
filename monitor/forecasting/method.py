"""Forecasts one series: the models see its ordinary days, and the calendar and the user's bounds do the rest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.calendar import effects
from detectors.calendar.closed import closed_ahead
from detectors.calendar.days import HOLIDAY, Calendar
from detectors.forecast import MIN_POINTS, Forecast, forecast
from monitor.forecasting.history import History


class Prediction(NamedTuple):
    forecast: Forecast
    special: Bools
    """The steps that a holiday or a month's end has changed."""


@dataclass(frozen=True)
class Method:
    calendar: Calendar
    floor: float = -np.inf
    cap: float = np.inf
    exact: bool = False

    def predict(self, history: History, horizon: int) -> Prediction:
        """Each of the next steps, open or not."""
        values, grid = history.values, history.grid
        special = np.zeros(horizon, np.bool_)
        if not grid.has_days:
            return Prediction(self._bounded(forecast(values, horizon, grid.periods, self.exact)), special)

        walls = history.walls(horizon)
        past, future = walls[: len(values)], walls[len(values) :]
        table = self.calendar.table(walls)
        learned = np.zeros(1, effects.SERIES)
        effects.follow_all(learned, table, past, values)
        was_special = np.zeros(len(values), np.bool_)
        effects.adjust(learned[0], table, past, np.zeros((3, len(values))), was_special)

        made = forecast(_without(values, was_special), horizon, grid.periods, self.exact)
        band = np.array(made[:3])
        effects.adjust(learned[0], table, future, band, special)
        point, lower, upper = band if np.nanmin(values) < 0 else np.maximum(band, 0)
        return Prediction(self._bounded(made._replace(point=point, lower=lower, upper=upper)), special)

    def closed(self, history: History, horizon: int) -> Bools:
        """Those of the next steps at which the series will have no row, since it never has."""
        values, grid = history.values, history.grid
        if not grid.has_days or not np.isnan(values).any():
            return np.zeros(horizon, np.bool_)
        facts = self.calendar.facts(history.walls(horizon))
        names = np.where(facts["holiday"] == HOLIDAY, facts["name"], -1)
        closed = closed_ahead(values, *grid.day_and_week, horizon)
        return closed | _closed_holidays(values, names, grid.day_and_week[1])

    def _bounded(self, made: Forecast) -> Forecast:
        point, lower, upper = np.clip(made[:3], self.floor, self.cap)
        return made._replace(point=point, lower=lower, upper=upper)


def _without(values: Floats, special: Bools) -> Floats:
    """Unless they are most of what there is."""
    ordinary = np.where(special, np.nan, values)
    enough = max(MIN_POINTS, np.count_nonzero(~np.isnan(values)) / 2)
    return ordinary if np.count_nonzero(~np.isnan(ordinary)) >= enough else values


def _closed_holidays(values: Floats, names: Ints, week: int) -> Bools:
    """A holiday is closed if it had no row the last time; a new one, if most others had none.

    `names` has each step's holiday, past and future, and -1 on other days.
    """
    past, future = names[: len(values)], names[len(values) :]
    has_row = ~np.isnan(values)
    # A holiday says nothing where the same step of the week before or after had no row either.
    is_open = np.roll(has_row, week) | np.roll(has_row, -week)
    was_closed = {}
    for name in np.unique(past[is_open & (past >= 0)]).tolist():
        steps = np.flatnonzero(is_open & (past == name))
        was_closed[name] = not has_row[steps[steps >= steps[-1] - week]].any()
    mostly = 2 * sum(was_closed.values()) > len(was_closed)
    return np.isin(future, [name for name in np.unique(future[future >= 0]).tolist() if was_closed.get(name, mostly)])
