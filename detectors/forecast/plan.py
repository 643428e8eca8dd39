"""What the forecaster learns of a series, as plain arrays, and the compiled projection from it."""

import math
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.forecast.arima_filter import Recursion, run
from detectors.forecast.departure import WATCHED, ramp
from detectors.forecast.prepare import drop_spikes, restored, transformed

MAX_MEMBERS, _MAX_TERMS = 8, 24
MEMBER = np.dtype(
    [
        *((name, "f8") for name in ("share", "constant")),
        *((name, "i8") for name in ("adjusted", "levels", "terms")),
        ("lags", "i8", (_MAX_TERMS,)),
        ("weights", "f8", (_MAX_TERMS,)),
    ]
)
"""A `Recursion` and its share of the forecast. An `adjusted` one runs on the series less its seasonal profile."""
FORM = np.dtype(
    [(name, "f8") for name in ("anchor", "knee", "spike", "floor", "lowest", "highest", "stray")]
    + [("short", "i8"), ("long", "i8")]
)
"""The transform; the jump that may be a spike; the lowest forecast; the history's range, and how many times as
far a forecast may stray beyond it; and the two periods, which are 1 for none."""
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
    record, terms = np.zeros((), MEMBER), len(model.lags)
    record["share"], record["constant"], record["adjusted"] = share, model.constant, adjusted
    record["levels"], record["terms"] = model.levels, terms
    record["lags"][:terms], record["weights"][:terms] = model.lags, model.weights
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
    form, length, horizon = plan.form[0], len(history), result.shape[1]
    watched = WATCHED if length >= 2 * WATCHED else 0
    earlier, latest = _paths(plan, history, start, watched, horizon)
    lowest, highest = form["lowest"], form["highest"]
    for value in history:
        lowest, highest = value if value < lowest else lowest, value if value > highest else highest
    stray = form["stray"] * (highest - lowest)
    for ahead in range(horizon):
        for row, side in ((POINT, 0), (LOWER, -1), (UPPER, 1)):
            value = restored(latest[ahead] + side * plan.widths[ahead], form["anchor"], form["knee"])
            room = stray * (1 + abs(side))
            result[row, ahead] = min(max(value, lowest - room), highest + room)

    misses, strays = np.zeros(watched), np.zeros(watched)
    for at in range(watched):
        value = history[length - watched + at]
        misses[at] = value - restored(earlier[at], form["anchor"], form["knee"])
        strays[at] = (transformed(value, form["anchor"], form["knee"]) - earlier[at]) / plan.usual[at]
    departed, level, slope = ramp(misses, strays)
    for ahead in range(horizon):
        along = restored(earlier[watched + ahead], form["anchor"], form["knee"]) + level + slope * (ahead + 1)
        lead = along - result[POINT, ahead]
        move = lead if 0 < lead * departed < math.inf else 0.0  # the models may have followed already
        for row in range(3):
            result[row, ahead] = max(result[row, ahead] + move, form["floor"])
    return departed != 0


@inline
def _paths(plan: Plan, history: Floats, start: int, watched: int, horizon: int) -> tuple[Floats, Floats]:
    """The combined forecasts, still transformed, that were due `watched` points ago and that are due now."""
    form, length = plan.form[0], len(history)
    adjusted, whole, seasons = history.copy(), history.copy(), np.zeros(length + watched + horizon)
    for at in range(len(seasons)):
        seasons[at] = _season(plan, start + at)
    for at in range(length):
        adjusted[at] = transformed(history[at], form["anchor"], form["knee"]) - seasons[at]
    drop_spikes(adjusted, form["spike"])
    for at in range(length):
        whole[at] = adjusted[at] + seasons[at]
    origins = np.zeros(2, np.int64)
    origins[0], origins[1] = length - watched, length
    paths, combined = np.zeros((2, watched + horizon)), np.zeros((2, watched + horizon))
    for each in plan.members:
        if each["share"]:
            terms = each["terms"]
            model = Recursion(each["constant"], each["lags"][:terms], each["weights"][:terms], each["levels"])
            run(model, adjusted if each["adjusted"] else whole, origins, paths)
            for row in range(2):
                for ahead in range(watched + horizon):
                    season = seasons[origins[row] + ahead] * each["adjusted"]
                    combined[row, ahead] += each["share"] * (paths[row, ahead] + season)
    return combined[0], combined[1]
