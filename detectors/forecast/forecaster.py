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

MIN_POINTS = 3  # two to learn from, and one to hold out
MAX_POINTS = 50_000  # bounds the time of a fit
LEAN_PROFILE = 768  # room for a day and a week of quarter hours

_ENOUGH_POINTS = 3000  # older ones are left out, unless the season or the horizon needs them
_ENOUGH_CYCLES = 5  # of the longest season, or of the horizon
_FEW_POINTS = 10  # so few can lie on a line by chance
_MAX_ORIGINS = 40  # from which the held-out points are forecast
_MAX_LEAN_PERIOD = 52  # of an ARIMA in a lean plan
# However long the horizon, the held-out points tell models apart as a few short horizons would.
_SHORT_HORIZON = 16
_MAX_SHORT_HORIZONS = 4
_MIN_SHARE = 0.03  # a model with less is not worth its time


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
    if series.ndim != 1 or len(known) < MIN_POINTS:
        raise ValueError(f"a forecast needs a vector with at least {MIN_POINTS} values")
    negative = bool(series[known].min() < 0)
    last = known[-1]
    longest_season = max((hint for hint in hints if 2 * hint <= len(series)), default=0)
    wanted = min(max(_ENOUGH_POINTS, _ENOUGH_CYCLES * longest_season, _ENOUGH_CYCLES * horizon), MAX_POINTS)
    first = known[min(np.searchsorted(known, last - wanted), len(known) - MIN_POINTS)]
    history = series[first : last + 1]
    trailing_gap = len(series) - 1 - last
    plan, models = learn(history, trailing_gap + horizon, hints, negative, exact)
    result = np.zeros((3, trailing_gap + horizon))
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
    short, long = [*periods, 1, 1][:2]  # a period of 1 is none
    anchor = float(history[-1])
    knee = 0.0 if negative else prepare.choose_knee(history, short)
    actual = prepare.transform(history, anchor, knee)

    # Hold out the end, and forecast it with each candidate from several origins.
    known = np.flatnonzero(~np.isnan(history))
    held = min(max(2 * horizon, len(known) // 4), len(known) // 3)
    origin_count = min(held, _MAX_ORIGINS)
    origins = known[len(known) - held + np.arange(origin_count) * held // origin_count]
    training_end = known[-held - 1] + 1
    ahead = origins[:, None] + np.arange(horizon)
    full = _View(actual, periods, len(history), horizon)
    training = _View(actual, periods, training_end, horizon) if periods else full
    contenders = candidates(full.bridged[False], full.bridged[True], periods, _MAX_LEAN_PERIOD if lean else math.inf)
    trials = np.empty((len(contenders), *ahead.shape))
    for place, candidate in enumerate(contenders):
        model = candidate.fit(training.bridged[candidate.adjusted][:training_end])
        trials[place] = training.paths(model, candidate.adjusted, origins, ahead)
    future = np.full(horizon, np.nan)
    horizons_held = max(held / horizon, min(held / _SHORT_HORIZON, _MAX_SHORT_HORIZONS))
    shares = _shares(np.append(full.series[False], future)[ahead] - trials, horizons_held)
    errors = np.append(actual, future)[ahead] - np.tensordot(shares, trials, 1)

    # Refit those that earned a share on the whole history.
    members = []
    models = {}
    usual = np.zeros(max(horizon, WATCHED))
    for place in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist():
        candidate = contenders[place]
        share = float(shares[place])
        model = candidate.fit(full.bridged[candidate.adjusted], exact)
        members.append(member(model, share, candidate.adjusted))
        models[candidate.name] = share
        usual += share * full.error_size(model, candidate.adjusted) * error_growth(model, len(usual))

    lowest = history[known].min()
    highest = history[known].max()
    usual = np.maximum(usual, max(ROUNDING * max(highest, -lowest), 1e-300))
    if len(known) < _FEW_POINTS:
        usual = np.maximum(usual, np.ptp(actual[known]) / len(known) ** 3 * np.arange(1, len(usual) + 1) ** 0.5)
    floor = -math.inf if negative else 0.0
    max_excursion = 3 + 10 * horizon / len(history)
    form = np.array([(anchor, knee, full.spike, floor, lowest, highest, max_excursion, short, long)], FORM)
    profile = np.concatenate([*full.shapes, []])
    widths = half_widths(errors, usual, held, len(known))
    return Plan(form, np.array(members), profile, widths, usual[:WATCHED]), models


def _periods(history: Floats, hints: Sequence[int], max_total: float) -> list[int]:
    """At most two. Beside one that the calendar suggests, another is believed only if it is a whole multiple of it."""
    found = find_periods(history, np.array(hints, np.int64)).tolist()
    expected = [period for period in found if period in hints]
    if expected:
        found = expected + [period for period in found if period not in hints and period % expected[0] == 0]
    chosen = sorted(found[:2])
    return [period for place, period in enumerate(chosen) if sum(chosen[: place + 1]) <= max_total]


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
        # Each by whether it is adjusted.
        self.series = {True: adjusted, False: adjusted + past}
        self.bridged = {True: filled, False: filled + past}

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
    sharpness = min(max(2.5 * math.sqrt(trials), 1), 10)
    shares = (losses.min() / losses) ** sharpness
    shares[shares < _MIN_SHARE * shares.sum()] = 0
    return np.asarray(shares / shares.sum())
