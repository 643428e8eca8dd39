"""Keeps from the detectors the points that a holiday or a month's end explains, so that they neither alert nor teach.

No two holidays are alike, so each is followed as it goes, and a point is explained within a wide margin of that. Any
other point is passed on, and the detectors judge it as ever.
"""

from typing import Any, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.calendar import effects, holidays, week
from detectors.calendar.days import Calendar, facts_of
from detectors.calendar.holidays import SHUT, Effect
from detectors.contract import LARGEST_VALUE, Rows
from detectors.numerics.timestamps import HOUR
from detectors.series.cadence import Cadence
from detectors.series.counters import Counters
from detectors.series.stage import Cells, Record, clear, ewma, numbers
from detectors.state import State, Stateful

_MARGIN = 1.5  # the factor by which a point may miss what the day has been like
# The same before the day has shown what it is like:
_FAMILIAR_MARGIN = 1.8  # where the series has seen such a day
_UNFAMILIAR_MARGIN = 2.5  # where it has seen only other holidays
_NEW_MARGIN = 6.0  # on its first holidays; nor may a day slide further than this in all
_FIRST_HOLIDAYS = 2
_REST_SLACK = 0.35  # how far `Effect.rest` may move within a day
_CLEAR_CONTRAST = 0.2  # from which `Effect.rest` can be measured
_SETTLED = 4.0  # standard errors, by which the day's level must stand above zero to be believed
_MAX_EXCESS = 20.0  # squared deviations in a row beyond the margin, which noise may explain
_NOISE_MEMORY = 1000  # points
_NEAR_ZERO_MEMORY = 10_000
_MAX_NEAR_ZERO = 0.005  # of the points; with more, it is a habit
_ECHO = 32  # points
_ORDINARY = 3.0  # standard deviations
_SIGMA = 1.25  # a standard deviation, in mean absolute ones
_MIN_STEPS_A_DAY = 0.9
_MIN_FINE_STEPS = 40  # a day, so that an hour has several points

_FIELDS: list[Any] = [
    *numbers("points", "noise"),  # how far a point lies from its hour's usual, in `noise_unit`s
    *numbers("near_zero"),  # the share of ordinary points that were
    ("withheld", np.int64),  # whether the last point was
    ("echo", np.int64),  # the points for which the detectors will still remember a special day's fault
    ("tracked_at", np.int64),  # the time of the day's last explained point
    *numbers("weight", "tracked_seen", "tracked_usual", "tracked_rest"),  # fading sums of those points
    *numbers("excess"),
    *effects.FOLLOWED,  # not first, or Numba would warn that it takes this record for a subtype of that
]
_WITH_HOLIDAYS = np.dtype([*_FIELDS, *holidays.fields(holidays.KEPT)])
_WITHOUT_HOLIDAYS = np.dtype([*_FIELDS, *holidays.fields(1)])


class Screened(NamedTuple):
    """For each cell. A counter's figures are of its rise a step."""

    observed: Floats
    is_rise: Bools
    expected: Floats
    """NaN where the calendar makes no difference."""
    spread: Floats
    explained: Bools
    """The detectors are not to see these."""
    collapsed: Bools
    """Near zero, in a series that never is. The detectors have been blind all day, and may not see even that."""
    misleads: Bools
    """Ordinary, but the detectors may misjudge it for what they have missed: a counter's rise, or a fault's end."""

    @property
    def is_ordinary(self) -> bool:
        return bool(np.isnan(self.expected).all() and not self.misleads.any())


class Screen(Stateful):
    learned = ("records", "cadence", "counters")

    def __init__(self, calendar: Calendar) -> None:
        self.records: Array = np.zeros((0, 0), _WITH_HOLIDAYS if calendar.has_holidays else _WITHOUT_HOLIDAYS)
        self.calendar = calendar
        self.cadence = Cadence()
        self.counters = Counters()

    def restore(self, state: State) -> None:
        """Holidays may have been added to the config, or taken out of it. What was learned of them is kept."""
        super().restore(state)
        if self.records.itemsize == _WITH_HOLIDAYS.itemsize:
            self.records = self.records.view(_WITH_HOLIDAYS)
        elif self.calendar.has_holidays:
            saved = self.records
            self.records = np.zeros(self.records.shape, _WITH_HOLIDAYS)
            for name, *_ in _FIELDS:
                self.records[name] = saved[name]

    def process(self, rows: Rows) -> Screened:
        """The rows have times. One with no value at all has been withheld, as in a quiet window."""
        assert rows.times
        values = np.where(np.abs(rows.values) <= LARGEST_VALUE, rows.values, np.nan)
        is_blank = np.asarray(np.isnan(values).all(axis=1))
        moments = self.cadence.place(rows, np.ones(len(values), np.bool_), rows.times)
        restart = np.repeat(moments["restart"][:, None], values.shape[1], axis=1)
        cells = Cells(rows.keys, restart, moments["in_order"].copy())
        observed, spans = self.counters.rates(values, moments["elapsed"].copy(), cells)

        expected, spread = np.full((2, *values.shape), np.nan)
        explained, collapsed, misleads = np.zeros((3, *values.shape), np.bool_)
        screened = Screened(observed, spans > 0, expected, spread, explained, collapsed, misleads)
        self.records = grown(self.records.reshape(len(self.records), values.shape[1]), rows.keys)
        table = self.calendar.table(rows.times.wall)
        _screen(rows.times.wall, moments["day"].copy(), is_blank, *cells, self.records, table, screened)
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
                verdict = _judge(series, table, walls[row], value, is_coarse)
                out.expected[row, column] = verdict.expected
                out.spread[row, column] = verdict.spread
                out.explained[row, column] = verdict.explained
                out.collapsed[row, column] = verdict.collapsed
                series["echo"] = series["echo"] if verdict.explained else _ECHO
            elif in_order[row]:
                if series["echo"]:
                    series["echo"] -= 1
                    out.misleads[row, column] = abs(value - series["usual"]) < _ORDINARY * _noise_at(series, value)
                effects.note(series, value)
                _learn_noise(series, value)
            passed = not out.explained[row, column]
            out.misleads[row, column] |= passed and series["withheld"] and out.is_rise[row, column]
            series["withheld"] = not passed


@inline
def _learn_noise(series: Record, value: float) -> None:
    unit = week.noise_unit(series, series["usual"])
    if not series["misses"] and series["count"] == 1 and week.is_known(series, series["hour"]):
        series["points"] = 0  # the first week was measured against other weekdays
    if unit > 0:
        series["points"] += 1
        miss = abs(value - series["usual"]) / unit
        series["noise"] = week.robust_mean(series["noise"], miss, _NOISE_MEMORY, series["points"])
        is_near_zero = value < SHUT * series["usual"]
        series["near_zero"] = ewma(series["near_zero"], is_near_zero, _NEAR_ZERO_MEMORY, series["points"])


class _Verdict(NamedTuple):
    expected: float
    spread: float
    explained: bool
    collapsed: bool


class _Range(NamedTuple):
    expected: float
    low: float
    high: float
    floor: float
    """Below it lies an outage, whatever the margin."""


@kernel
def _judge(series: Record, table: Array, wall: int, value: float, is_coarse: bool) -> _Verdict:
    """Of a point on a day that makes a difference."""
    if series["tracked_at"] // HOUR // 24 != series["hour"] // 24:
        series["weight"] = series["tracked_seen"] = series["tracked_usual"] = series["tracked_rest"] = 0
        series["excess"] = 0
        series["tracked_at"] = series["hour"] * HOUR
    facts = facts_of(table, series["hour"] // 24)
    effect, slack, margin = _so_far(series, facts)
    if np.isnan(series["rest"]):  # a month end that does little, or was found by chance, must not hide much
        margin = min(margin, 1 + abs(series["expected"] / series["usual"] - 1))
    expected, low, high, floor = _range(series, facts, effect, slack)
    if not is_coarse:
        expected = _within_the_hour(series, facts, effect, expected, wall)

    lowest = max(low - abs(low) * (1 - 1 / margin), floor)
    highest = high + abs(high) * (margin - 1)
    is_near_zero = 0 <= value < max(SHUT * low, floor)
    nearest = max(low, floor / SHUT) if is_near_zero else min(max(value, low), high)
    if lowest <= value <= highest:
        series["excess"] = 0
    else:
        series["excess"] += ((value - nearest) / _noise_at(series, nearest)) ** 2
    explained = series["excess"] <= _MAX_EXCESS
    if explained:
        _track(series, facts, wall, value)
    # A fault within a day that was seen to be sound is no part of that day's effect.
    effects.note(series, expected if series["weight"] and not explained else value)
    spread = max(_noise_at(series, expected), abs(expected) * (1 - 1 / _MARGIN) / 2)
    collapsed = not explained and is_near_zero and series["near_zero"] < _MAX_NEAR_ZERO
    return _Verdict(expected, spread, explained, collapsed)


@inline
def _noise_at(series: Record, level: float) -> float:
    return float(_SIGMA * series["noise"] * week.noise_unit(series, level))


@inline
def _prior(series: Record) -> Effect:
    return Effect(0.0, 1.0) if np.isnan(series["rest"]) else Effect(series["rest"], series["scale"])


@inline
def _so_far(series: Record, facts: Record) -> tuple[Effect, float, float]:
    """The day's effect as its latest points show it, the slack in its `rest`, and the margin around that."""
    prior = _prior(series)
    weight, seen = series["weight"], series["tracked_seen"]
    if not weight or abs(seen) <= _SETTLED * np.sqrt(weight) * _noise_at(series, seen / weight):
        return prior, 1.0, _opening_margin(series, facts)
    usual, rest = series["tracked_usual"], series["tracked_rest"]
    share, scale = holidays.measured(seen, usual, rest, prior)
    scale = min(max(scale, prior.scale / _NEW_MARGIN), max(prior.scale, 1.0) * _NEW_MARGIN)
    clarity = min(holidays.contrast(usual, rest) / _CLEAR_CONTRAST, 1.0)
    return Effect(share, scale), 1 - clarity * (1 - _REST_SLACK), _MARGIN


@inline
def _opening_margin(series: Record, facts: Record) -> float:
    if np.isnan(series["rest"]) or holidays.is_familiar(series, facts):
        return _FAMILIAR_MARGIN
    return _NEW_MARGIN if series["holidays"] < _FIRST_HOLIDAYS else _UNFAMILIAR_MARGIN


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
