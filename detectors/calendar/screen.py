"""Keeps from the detectors the points that a holiday or a month's end explains, so that they neither alert nor teach.

No two holidays are alike, so each is followed as it goes, and a point is explained within a wide margin of that. Any
other point is passed on, and the detectors judge it as ever.
"""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.calendar import effects, holidays, week
from detectors.calendar.days import Calendar, facts_of
from detectors.calendar.holidays import SHUT, Effect
from detectors.contract import LARGEST_VALUE, Rows
from detectors.numerics.timestamps import HOUR
from detectors.series.cadence import Cadence
from detectors.series.counters import Counters
from detectors.series.stage import Cells, Record, Stage, clear, numbers

_MARGIN = 1.5  # the factor by which a point may miss what the day has been like
_OPENING_MARGIN = 2.5  # the same before the day has shown that
_NEW_MARGIN = 6.0  # and on a series' first holidays, or over a whole day
_FIRST_HOLIDAYS = 2
_REST_SLACK = 0.35  # how far `Effect.rest` may move within a day
_CLEAR_CONTRAST = 0.2  # from which `Effect.rest` can be measured
_SETTLED = 4.0  # standard errors, by which the day's level must stand above zero to be believed
_MAX_EXCESS = 20.0  # squared deviations in a row beyond the margin, which noise may explain
_NOISE_MEMORY = 1000  # points
_SIGMA = 1.25  # a standard deviation, in mean absolute ones
_MIN_STEPS_A_DAY = 0.9
_MIN_FINE_STEPS = 40  # a day, so that an hour has several points


class Screened(NamedTuple):
    """For each cell. A counter's figures are of its rise a step."""

    observed: Floats
    is_rise: Bools
    expected: Floats
    """NaN where the calendar makes no difference."""
    spread: Floats
    explained: Bools
    """The detectors are not to see these."""
    straddles: Bools
    """A counter's first value after some that the detectors did not see. They would misjudge its rise."""

    @property
    def is_ordinary(self) -> bool:
        return bool(np.isnan(self.expected).all() and not self.straddles.any())


class Screen(Stage):
    learned = (*Stage.learned, "cadence", "counters")
    layout = np.dtype(
        [
            *effects.FOLLOWED,
            *numbers("points", "noise"),  # how far a point lies from its hour's usual, in `noise_unit`s
            ("withheld", np.int64),  # whether the last point was
            ("tracked_at", np.int64),  # the time of the day's last explained point
            *numbers("weight", "tracked_seen", "tracked_usual", "tracked_rest"),  # fading sums of those points
            *numbers("excess"),
        ]
    )

    def __init__(self, calendar: Calendar) -> None:
        super().__init__()
        self.calendar = calendar
        self.cadence = Cadence()
        self.counters = Counters()

    def process(self, rows: Rows) -> Screened:
        """The rows have times. One with no value at all has been withheld, as in a quiet window."""
        assert rows.times
        values = np.where(np.abs(rows.values) <= LARGEST_VALUE, rows.values, np.nan)
        is_blank = np.isnan(values).all(axis=1)
        moments = self.cadence.place(rows, np.ones(len(values), np.bool_), rows.times)
        restart = np.repeat(moments["restart"][:, None], values.shape[1], axis=1)
        cells = Cells(rows.keys, restart, moments["in_order"].copy())
        observed, spans = self.counters.rates(values, moments["elapsed"].copy(), cells)

        expected, spread = np.full((2, *values.shape), np.nan)
        explained, straddles = np.zeros((2, *values.shape), np.bool_)
        screened = Screened(observed, spans > 0, expected, spread, explained, straddles)
        records = self._records_for(rows.keys, values.shape[1])
        table = self.calendar.table(rows.times.wall)
        _screen(rows.times.wall, moments["day"].copy(), is_blank, *cells, records, table, screened)
        return screened


@kernel
def _screen(
    walls: Ints,
    steps_a_day: Floats,
    is_blank: Bools,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    table: Array,
    out: Screened,
) -> None:
    for row in range(len(walls)):
        for column in range(out.observed.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series = records[keys[row], column]
            value = out.observed[row, column]
            series["withheld"] |= is_blank[row]
            if np.isnan(value) or 0 < steps_a_day[row] < _MIN_STEPS_A_DAY:
                continue
            if in_order[row] or walls[row] // HOUR > series["hour"]:
                effects.turn_to(series, table, walls[row] // HOUR)
            if not np.isnan(series["expected"]):
                is_coarse = steps_a_day[row] < _MIN_FINE_STEPS
                expected, spread, explained = _judge(series, table, walls[row], value, is_coarse)
                out.expected[row, column] = expected
                out.spread[row, column] = spread
                out.explained[row, column] = explained
            elif in_order[row]:
                effects.note(series, value)
                _learn_noise(series, value)
            passed = not out.explained[row, column]
            out.straddles[row, column] = passed and series["withheld"] and out.is_rise[row, column]
            series["withheld"] = not passed


@inline
def _learn_noise(series: Record, value: float) -> None:
    unit = week.noise_unit(series, series["usual"])
    if unit > 0:
        series["points"] += 1
        miss = abs(value - series["usual"]) / unit
        series["noise"] = week.robust_mean(series["noise"], miss, _NOISE_MEMORY, series["points"])


class _Range(NamedTuple):
    expected: float
    low: float
    high: float
    floor: float
    """Below it lies an outage, whatever the margin."""


@kernel
def _judge(series: Record, table: Array, wall: int, value: float, is_coarse: bool) -> tuple[float, float, bool]:
    """What was expected of a point of a special day, with what spread, and whether the day explains it."""
    if series["tracked_at"] // HOUR // 24 != series["hour"] // 24:
        series["weight"] = series["tracked_seen"] = series["tracked_usual"] = series["tracked_rest"] = 0
        series["excess"] = 0
        series["tracked_at"] = series["hour"] * HOUR
    facts = facts_of(table, series["hour"] // 24)
    effect, slack, margin = _so_far(series)
    expected, low, high, floor = _range(series, facts, effect, slack)
    if not is_coarse:
        expected = _within_the_hour(series, facts, effect, expected, wall)

    lowest = max(low - abs(low) * (1 - 1 / margin), floor)
    highest = high + abs(high) * (margin - 1)
    nearest = min(max(value, max(low, floor)), high)
    if lowest <= value <= highest:
        series["excess"] = 0
    else:
        series["excess"] += ((value - nearest) / _noise_at(series, nearest)) ** 2
    explained = series["excess"] <= _MAX_EXCESS
    if explained:
        _track(series, facts, wall, value)
    # A fault within a day that was seen to be sound is no part of that day's effect.
    effects.note(series, expected if series["weight"] and not explained else value)
    return expected, max(_noise_at(series, expected), abs(expected) * (1 - 1 / _MARGIN) / 2), explained


@inline
def _noise_at(series: Record, level: float) -> float:
    return float(_SIGMA * series["noise"] * week.noise_unit(series, level))


@inline
def _prior(series: Record) -> Effect:
    return Effect(0.0, 1.0) if np.isnan(series["rest"]) else Effect(series["rest"], series["scale"])


@inline
def _so_far(series: Record) -> tuple[Effect, float, float]:
    """The day's effect as its latest points show it, the slack in its `rest`, and the margin around that."""
    prior = _prior(series)
    weight, seen = series["weight"], series["tracked_seen"]
    if not weight or abs(seen) <= _SETTLED * np.sqrt(weight) * _noise_at(series, seen / weight):
        is_new = not np.isnan(series["rest"]) and series["holidays"] < _FIRST_HOLIDAYS
        return prior, 1.0, _NEW_MARGIN if is_new else _OPENING_MARGIN
    usual, rest = series["tracked_usual"], series["tracked_rest"]
    share, scale = holidays.measured(seen, usual, rest, prior)
    scale = min(max(scale, prior.scale / _NEW_MARGIN), max(prior.scale, 1.0) * _NEW_MARGIN)
    clarity = min(holidays.contrast(usual, rest) / _CLEAR_CONTRAST, 1.0)
    return Effect(share, scale), 1 - clarity * (1 - _REST_SLACK), _MARGIN


@inline
def _range(series: Record, facts: Record, effect: Effect, slack: float) -> _Range:
    """Of this hour and the two beside it, since a day may begin late and end early."""
    expected = holidays.applied(effect, *effects.poles(series, facts, series["hour"]))
    low = high = least = expected
    for hour in range(series["hour"] - 1, series["hour"] + 2):
        usual, rest = effects.poles(series, facts, hour)
        if np.isnan(usual):
            continue
        least = min(least, holidays.applied(effect, usual, rest))
        for share in (max(effect.rest - slack, 0.0), min(effect.rest + slack, 1.0)):
            level = holidays.applied(Effect(share, effect.scale), usual, rest)
            low = min(low, level)
            high = max(high, level)
    if not series["weight"] or low < 0:
        return _Range(expected, low, high, -np.inf)
    return _Range(expected, low, high, SHUT * min(least, series["tracked_seen"] / series["weight"]))


@inline
def _within_the_hour(series: Record, facts: Record, effect: Effect, mean: float, wall: int) -> float:
    """An hour's mean is that of its middle."""
    from_middle = (wall - series["hour"] * HOUR) / HOUR - 0.5
    nearer = series["hour"] + (1 if from_middle > 0 else -1)
    beside = holidays.applied(effect, *effects.poles(series, facts, nearer))
    return mean if np.isnan(beside) else mean + min(abs(from_middle), 0.5) * (beside - mean)


@inline
def _track(series: Record, facts: Record, wall: int, value: float) -> None:
    kept = np.exp(-max(wall - series["tracked_at"], 0) / HOUR)
    usual, rest = effects.poles(series, facts, series["hour"])
    series["tracked_at"] = max(wall, series["tracked_at"])
    series["weight"] = kept * series["weight"] + 1
    series["tracked_seen"] = kept * series["tracked_seen"] + value
    series["tracked_usual"] = kept * series["tracked_usual"] + usual
    series["tracked_rest"] = kept * series["tracked_rest"] + rest
