"""What the forecaster learns of a series, as plain arrays, and the compiled projection from it."""

import math
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.forecast.arima_filter import Recursion, run
from detectors.forecast.departure import WATCHED, ramp
from detectors.forecast.prepare import drop_spikes, restored, transformed

MAX_MEMBERS = 8  # as many as there can be candidates
_MAX_TERMS = 24  # of the largest candidate, multiplied out
MEMBER = np.dtype(
    [
        ("share", "f8"),
        ("constant", "f8"),
        ("adjusted", "i8"),
        ("levels", "i8"),
        ("terms", "i8"),
        ("lags", "i8", (_MAX_TERMS,)),
        ("weights", "f8", (_MAX_TERMS,)),
    ]
)
"""A `Recursion` and its share of the forecast. An `adjusted` one runs on the series less its seasonal profile."""
FORM = np.dtype(
    [
        ("anchor", "f8"),  # with the knee, the transform: see `prepare.transformed`
        ("knee", "f8"),
        ("spike", "f8"),  # the jump that may be a spike
        ("floor", "f8"),  # the lowest forecast
        ("lowest", "f8"),  # of the history
        ("highest", "f8"),
        ("stray", "f8"),  # how far a forecast may go beyond that range, as a multiple of it
        ("short", "i8"),  # the two periods, which are 1 for none
        ("long", "i8"),
    ]
)
POINT, LOWER, UPPER = range(3)


class Plan(NamedTuple):
    form: Array
    """One `FORM`."""
    members: Array
    profile: Floats
    """The mean shape of the short season and then of the long one, counted from the first point that was learned."""
    widths: Floats
    """Half the band at each step ahead, after the transform."""
    usual: Floats
    """The standard error at each of the first steps ahead, while the series behaves as the models say."""


def member(model: Recursion, share: float, adjusted: bool) -> Array:
    terms = len(model.lags)
    record = np.zeros((), MEMBER)
    record["share"] = share
    record["constant"] = model.constant
    record["adjusted"] = adjusted
    record["levels"] = model.levels
    record["terms"] = terms
    record["lags"][:terms] = model.lags
    record["weights"][:terms] = model.weights
    return record


@inline
def _season(plan: Plan, at: int) -> float:
    short, long = plan.form[0]["short"], plan.form[0]["long"]
    if short == 1:
        return 0.0
    return float(plan.profile[at % short] + (plan.profile[short + at % long] if long > 1 else 0.0))


@kernel
def project(plan: Plan, history: Floats, start: int, result: Floats) -> bool:
    """Fill the rows POINT, LOWER and UPPER of `result`, and tell whether the series has lately left its plan.

    `history` begins with a known value, `start` points after the first that the plan learned from.
    """
    watched = WATCHED if len(history) >= 2 * WATCHED else 0
    earlier, latest = _paths(plan, history, start, watched, result.shape[1])
    _fill_band(plan, history, latest, result)
    return _follow_departure(plan, history[len(history) - watched :], earlier, result)


@inline
def _fill_band(plan: Plan, history: Floats, path: Floats, result: Floats) -> None:
    """In the series' own units, and within reach of the history's range."""
    form = plan.form[0]
    lowest, highest = form["lowest"], form["highest"]
    for value in history:  # a gap compares false
        if value < lowest:
            lowest = value
        if value > highest:
            highest = value
    max_excursion = form["stray"] * (highest - lowest)
    for ahead in range(result.shape[1]):
        for row, side in ((POINT, 0), (LOWER, -1), (UPPER, 1)):
            value = restored(path[ahead] + side * plan.widths[ahead], form["anchor"], form["knee"])
            margin = max_excursion if row == POINT else 2 * max_excursion
            result[row, ahead] = min(max(value, lowest - margin), highest + margin)


@inline
def _follow_departure(plan: Plan, recent: Floats, earlier: Floats, result: Floats) -> bool:
    """If the `recent` points have left the path that was forecast `earlier`, move the result after them."""
    form = plan.form[0]
    watched = len(recent)
    errors = np.zeros(watched)
    z_scores = np.zeros(watched)
    for at in range(watched):
        errors[at] = recent[at] - restored(earlier[at], form["anchor"], form["knee"])
        z_scores[at] = (transformed(recent[at], form["anchor"], form["knee"]) - earlier[at]) / plan.usual[at]
    side, level, slope = ramp(errors, z_scores)
    for ahead in range(result.shape[1]):
        along = restored(earlier[watched + ahead], form["anchor"], form["knee"]) + level + slope * (ahead + 1)
        lead = along - result[POINT, ahead]
        move = lead if 0 < lead * side < math.inf else 0.0  # the models may have followed already
        for row in range(3):
            result[row, ahead] = max(result[row, ahead] + move, form["floor"])
    return side != 0


@inline
def _paths(plan: Plan, history: Floats, start: int, watched: int, horizon: int) -> tuple[Floats, Floats]:
    """The combined forecasts, still transformed, that were due `watched` points ago and that are due now."""
    form = plan.form[0]
    length = len(history)
    adjusted = history.copy()
    whole = history.copy()
    seasons = np.zeros(length + watched + horizon)
    for at in range(len(seasons)):
        seasons[at] = _season(plan, start + at)
    for at in range(length):
        adjusted[at] = transformed(history[at], form["anchor"], form["knee"]) - seasons[at]
    drop_spikes(adjusted, form["spike"])
    for at in range(length):
        whole[at] = adjusted[at] + seasons[at]
    origins = np.zeros(2, np.int64)
    origins[0] = length - watched
    origins[1] = length
    paths = np.zeros((2, watched + horizon))
    combined = np.zeros((2, watched + horizon))
    for each in plan.members:
        if not each["share"]:
            continue
        terms = each["terms"]
        model = Recursion(each["constant"], each["lags"][:terms], each["weights"][:terms], each["levels"])
        run(model, adjusted if each["adjusted"] else whole, origins, paths)
        for row in range(2):
            for ahead in range(watched + horizon):
                season = seasons[origins[row] + ahead] if each["adjusted"] else 0.0
                combined[row, ahead] += each["share"] * (paths[row, ahead] + season)
    return combined[0], combined[1]
