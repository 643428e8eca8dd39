"""Learns a plan for a series: its seasons and transform, the models that earn a share, and the band."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detectors.arrays import Floats, Ints
from detectors.contract import LARGEST_VALUE, at_least
from detectors.forecast import prepare
from detectors.forecast.arima_filter import Recursion, error_growth, one_step_errors, run
from detectors.forecast.band import half_widths
from detectors.forecast.candidates import candidates
from detectors.forecast.departure import WATCHED
from detectors.forecast.plan import FORM, Plan, member, project
from detectors.numerics.robust import ROUNDING
from detectors.numerics.seasons import find_periods

FEWEST_POINTS, MAX_POINTS = 3, 50_000
LEAN_PROFILE = 768  # room for a day and a week of quarter hours

_ENOUGH_POINTS, _ENOUGH_CYCLES = 3000, 5
_HANDFUL = 10
_ORIGINS = 40
_LEAN_PERIOD = 52
_MIN_SHARE = 0.03


class Forecast(NamedTuple):
    point: Floats
    lower: Floats
    upper: Floats
    """With `lower`, a 95% band."""
    periods: tuple[int, ...]
    models: dict[str, float]
    """Each model's share of the forecast, largest first."""


def forecast(values: ArrayLike, horizon: int, hints: Sequence[int] = (), exact: bool = False) -> Forecast:
    """The next `horizon` points of an evenly spaced series, in which NaN is a gap.

    >>> forecast([10, 20, 30, 20] * 6, 4).point.round(3)
    array([10., 20., 30., 20.])

    Args:
        hints: Periods that the calendar suggests, shortest first.
        exact: Fit the ARIMA models by statsmodels' exact likelihood, which is far slower.
    """
    at_least(1, horizon=horizon)
    series = np.array(values, np.float64)
    series[~(np.abs(series) <= LARGEST_VALUE)] = np.nan
    known = np.flatnonzero(~np.isnan(series))
    if series.ndim != 1 or len(known) < FEWEST_POINTS:
        raise ValueError(f"a forecast needs a vector with at least {FEWEST_POINTS} values")
    negative, last = bool(series[known].min() < 0), known[-1]
    longest = max((hint for hint in hints if 2 * hint <= len(series)), default=0)
    wanted = min(max(_ENOUGH_POINTS, _ENOUGH_CYCLES * longest, _ENOUGH_CYCLES * horizon), MAX_POINTS)
    first = known[min(np.searchsorted(known, last - wanted), len(known) - FEWEST_POINTS)]
    history, result = series[first : last + 1], np.zeros((3, horizon + len(series) - 1 - last))
    plan, models = learn(history, result.shape[1], hints, negative, exact)
    project(plan, history, 0, result)
    periods = tuple(period for period in plan.form[["short", "long"]].item() if period > 1)
    point, lower, upper = result[:, -horizon:]
    return Forecast(point, lower, upper, periods, models)


def learn(
    history: Floats, horizon: int, hints: Sequence[int], negative: bool, exact: bool = False, lean: bool = False
) -> tuple[Plan, dict[str, float]]:
    """A plan, and its models' shares. `history` begins and ends with a value.

    A `lean` plan is small and quick to project: it leaves long seasons to the profile and to seasonal naive.
    """
    periods = _periods(history, hints, LEAN_PROFILE if lean else math.inf)
    anchor, knee = float(history[-1]), 0.0 if negative else prepare.choose_knee(history, [*periods, 1][0])
    actual, length = prepare.transform(history, anchor, knee), len(history)
    known = np.flatnonzero(~np.isnan(history))
    held = min(max(2 * horizon, len(known) // 4), len(known) // 3)
    trial_count = min(held, _ORIGINS)
    origins = known[len(known) - held + np.arange(trial_count) * held // trial_count]
    head = known[-held - 1] + 1
    ahead = origins[:, None] + np.arange(horizon)

    now = _View(actual, periods, length, horizon)
    then = _View(actual, periods, head, horizon) if periods else now
    entrants = candidates(now.bridged[False], now.bridged[True], periods, _LEAN_PERIOD if lean else math.inf)
    trials = np.array(
        [then.paths(each.fit(then.bridged[each.adjusted][:head]), each.adjusted, origins, ahead) for each in entrants]
    )
    future = np.full(horizon, np.nan)
    shares = _shares(np.append(now.series[False], future)[ahead] - trials, held / horizon)
    errors = np.append(actual, future)[ahead] - np.tensordot(shares, trials, 1)

    members, models, usual = [], {}, np.zeros(max(horizon, WATCHED))
    for place in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]:
        each, share = entrants[place], float(shares[place])
        model = each.fit(now.bridged[each.adjusted], exact)
        members.append(member(model, share, each.adjusted))
        models[each.name] = share
        usual += share * now.error_size(model, each.adjusted) * error_growth(model, len(usual))
    lowest, highest = history[known].min(), history[known].max()
    usual = np.maximum(usual, max(ROUNDING * max(highest, -lowest), 1e-300))
    if len(known) < _HANDFUL:  # so few can lie on a line by chance
        usual = np.maximum(usual, np.ptp(actual[known]) / len(known) ** 3 * np.arange(1, len(usual) + 1) ** 0.5)
    floor, stray = -math.inf if negative else 0.0, 3 + 10 * horizon / length
    form = np.array([(anchor, knee, now.spike, floor, lowest, highest, stray, *[*periods, 1, 1][:2])], FORM)
    profile, widths = np.concatenate([*now.shapes, []]), half_widths(errors, usual, held, len(known))
    return Plan(form, np.array(members), profile, widths, usual[:WATCHED]), models


def _periods(history: Floats, hints: Sequence[int], room: float) -> list[int]:
    """At most two. Beside one that the calendar suggests, another is believed only if it is a whole multiple of it."""
    found = find_periods(history, np.array(hints, np.int64)).tolist()
    if expected := [period for period in found if period in hints]:
        found = expected + [period for period in found if period not in hints and period % expected[0] == 0]
    chosen = sorted(found[:2])
    return [period for place, period in enumerate(chosen) if sum(chosen[: place + 1]) <= room]


class _View:
    """A series, whole and adjusted by the seasonal profile that its first `known` points show."""

    def __init__(self, actual: Floats, periods: Sequence[int], known: int, horizon: int) -> None:
        self.shapes = prepare.profiles(actual[:known], periods)
        self.seasons = prepare.repeated(self.shapes, len(actual) + horizon)
        past = self.seasons[: len(actual)]
        adjusted = actual - past
        self.spike = prepare.spike_size(adjusted)
        prepare.drop_spikes(adjusted, self.spike)
        filled = prepare.bridged(adjusted)
        self.series, self.bridged = {True: adjusted, False: adjusted + past}, {True: filled, False: filled + past}

    def paths(self, model: Recursion, adjusted: bool, origins: Ints, ahead: Ints) -> Floats:
        paths = np.zeros(ahead.shape)
        run(model, self.series[adjusted], origins, paths)
        return paths + self.seasons[ahead] if adjusted else paths

    def error_size(self, model: Recursion, adjusted: bool) -> float:
        errors = one_step_errors(model, self.series[adjusted])
        errors = errors[~np.isnan(errors)]
        return math.sqrt(errors @ errors / max(len(errors) - 1, 1))


def _shares(errors: Floats, trials: float) -> Floats:
    """The smaller a model's held-out errors, the larger its share; the more horizons were held out, the more so."""
    losses = np.abs(errors[:, ~np.isnan(errors[0])]).sum(axis=1) + 1e-300
    shares = (losses.min() / losses) ** min(max(2.5 * math.sqrt(trials), 1), 10)
    shares[shares < _MIN_SHARE * shares.sum()] = 0
    return np.asarray(shares / shares.sum())
