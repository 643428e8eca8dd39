"""Measures each point for every way in which a series can go wrong, in the units of its fit."""

import numpy as np

from detectors.arrays import Floats, inline
from detectors.numerics import robust, windows
from detectors.series import grain, innovations
from detectors.series.stage import Record, clip, effective_count, ewma, numbers

NAMES = (
    "error",  # from what was expected
    "local",  # of the value from its median of late, whatever the season says
    "step",  # of both the value and the error, from the medians of the last three points
    "leap",  # of the value alone, likewise
    "median_error",
    "shift",  # the errors' mean over tens of points
    "drift",  # and over hundreds
    "volatility",  # the errors' mean change of late
    "innovation",  # from what the last errors and moves suggest; it and the next are in deviations
    "apart",  # from what the key's other values suggest
)
ERROR, LOCAL, STEP, LEAP, MEDIAN_ERROR, SHIFT, DRIFT, VOLATILITY, INNOVATION, APART = range(len(NAMES))
SIZES = len(NAMES)

# The value and its negative, whose peaks give the range in which the series has been.
HIGHEST, LOWEST, COUNT = range(SIZES, SIZES + 3)

_WINDOW = 15
_FEW, _LATELY, _TENS, _THOUSANDS = 8, 16, 32, 2048  # memories, in points
DRIFT_MEMORY = 160
_USUAL = 256
_MAX_BIAS = 3.0  # spreads that one point adds to a mean of errors, so that a spike does not pass for a shift
_GROSS = 6.0  # spreads; such an error is no drift, and would linger in that mean long after a fault
_MAX_LEARNED = 8.0  # times the usual; so that a spike does not blunt the next
_FLICKER = 0.03  # of the usual movement; a stuck sensor may still move so much
_MIN_SCALE = 1e-3  # of the swing
_RESOLUTION_SHARE = 0.25  # of the smallest move
_FIRST_RESOLUTION = 0.01  # of a value that has never moved
_TINY = 1e-12

LAYOUT = [
    *numbers("seen", "last_value", "last_error", "offset", "resolution", "moving", "repeats"),
    *numbers("usual_jump", "usual_error"),
    *numbers("shift", "drift", "volatility", "short_mean", "long_mean", "movement", "usual_movement", "due_movement"),
    *((name, np.float32, (2, _WINDOW)) for name in ("values", "errors")),
    ("grain", grain.GRAIN),
    ("regression", innovations.REGRESSION),
]


@inline
def min_scale(series: Record, fit: Record) -> float:
    """What no scale may fall below: a series that mostly repeats itself is no finer than its smallest move."""
    finest = _RESOLUTION_SHARE * series["resolution"] * (1 - series["moving"])
    one_event = grain.size(series["grain"]) / fit["unit"]
    return float(max(finest, one_event) + _MIN_SCALE * fit["swing"] + _TINY)


@inline
def measure_alone(series: Record, fit: Record, sizes: Floats) -> float:
    """As `measure`. A point that is out of order has no neighbours, so it can only be a spike."""
    sizes[:SIZES] = 0.0
    sizes[ERROR] = sizes[LOCAL] = sizes[STEP] = sizes[LEAP] = abs(fit["error"])
    sizes[INNOVATION] = abs(fit["error"]) / (fit["spread"] + min_scale(series, fit))
    sizes[HIGHEST] = fit["value"]
    sizes[LOWEST] = -fit["value"]
    return float(fit["value"] - fit["level"])


@inline
def measure(series: Record, fit: Record, given: float, sizes: Floats, room: Floats) -> float:
    """Fill in all sizes but `APART`, move on by one point, and return how far it lies above the median of late.

    `given` is the value in the user's units.
    """
    value, error = fit["value"], fit["error"]
    if not series["seen"]:
        series["last_value"] = value
        series["last_error"] = error
    move = abs(value - series["last_value"])
    _refine_resolution(series, fit, given, move)
    near_value = _median_of_three(series["values"], int(series["seen"]), value)
    near_error = _median_of_three(series["errors"], int(series["seen"]), error)
    median_value = _median_before(series["values"], int(series["seen"]), value)
    recent_error = _median_before(series["errors"], int(series["seen"]), error)
    series["seen"] += 1

    sizes[ERROR] = abs(error)
    sizes[LOCAL] = abs(value - median_value)
    sizes[LEAP] = min(abs(value - near_value), 2 * sizes[LOCAL])  # the end of a short burst is no leap
    sizes[STEP] = min(abs(error - near_error), sizes[LEAP] / fit["leeway"])
    sizes[MEDIAN_ERROR] = min(abs(recent_error), 2 * abs(error))  # a normal point is not blamed for those before it
    sizes[INNOVATION] = innovations.measure(series["regression"], fit, min_scale(series, fit), room)
    sizes[HIGHEST] = value
    sizes[LOWEST] = -value
    jump = min(abs(error - recent_error), sizes[LOCAL] / fit["leeway"])
    _measure_means(series, fit, jump, sizes)
    _follow_movement(series, fit, move)
    grain.learn(series["grain"], given)
    series["last_value"] = value
    series["last_error"] = error
    return float(value - median_value)


@inline
def winsorized(size: float, usual: float, floor: float) -> float:
    """As much of a size as a mean may learn."""
    return min(size, _MAX_LEARNED * (usual + floor))


@inline
def _median_before(window: Floats, seen: int, value: float) -> float:
    """The window's median, after which it takes the value."""
    median = robust.median(window[windows.SORTED, : min(seen, _WINDOW)]) if seen else value
    windows.push(window, seen, value)
    return median


@inline
def _median_of_three(window: Floats, seen: int, value: float) -> float:
    """Of the window's last three; the value itself until there are so many."""
    if seen < 3:
        return value
    first = window[windows.ARRIVED, (seen - 3) % _WINDOW]
    second = window[windows.ARRIVED, (seen - 2) % _WINDOW]
    third = window[windows.ARRIVED, (seen - 1) % _WINDOW]
    return float(max(min(first, second), min(max(first, second), third)))


@inline
def _refine_resolution(series: Record, fit: Record, given: float, move: float) -> None:
    """The smallest move so far. The first move has none before it, so it is guessed from the kind of number."""
    if not move:
        return
    if not series["resolution"]:
        series["resolution"] = _FIRST_RESOLUTION * abs(fit["expected"]) / fit["unit"] or move
        if given == np.floor(given):
            series["resolution"] = min(series["resolution"], 1 / fit["unit"])
    series["resolution"] = min(series["resolution"], move)


@inline
def _measure_means(series: Record, fit: Record, jump: float, sizes: Floats) -> None:
    if fit["offset"] != series["offset"]:  # the baseline has moved to a new level, so the way there is forgotten
        series["offset"] = fit["offset"]
        series["shift"] = series["drift"] = 0

    seen = series["seen"]
    floor = min_scale(series, fit)
    spread = max(fit["spread"], floor)
    bias = clip(fit["error"], _MAX_BIAS * spread)
    series["shift"] += (bias - series["shift"]) / _TENS
    slight_bias = bias if abs(fit["error"]) < _GROSS * spread else 0.0
    series["drift"] += (slight_bias - series["drift"]) / DRIFT_MEMORY
    sizes[SHIFT] = abs(series["shift"])
    sizes[DRIFT] = abs(series["drift"])

    counted = effective_count(seen) if fit["is_seasonal"] else seen
    usual_jump = series["usual_jump"] if seen > _WINDOW else np.inf
    change = min(abs(fit["error"] - series["last_error"]), 2 * sizes[ERROR])  # a return to normal does not count
    series["volatility"] = ewma(series["volatility"], winsorized(change, usual_jump, floor), _LATELY, seen)
    series["usual_jump"] = ewma(series["usual_jump"], winsorized(jump, usual_jump, floor), _THOUSANDS, counted)
    series["usual_error"] = ewma(series["usual_error"], abs(bias), _THOUSANDS, counted)
    sizes[VOLATILITY] = series["volatility"]

    seasonless = fit["level"] + median_error(series) + clip(fit["error"] - median_error(series), _MAX_BIAS * spread)
    series["short_mean"] = ewma(series["short_mean"], seasonless, _FEW, seen)
    series["long_mean"] = ewma(series["long_mean"], seasonless, _THOUSANDS, seen)


@inline
def _follow_movement(series: Record, fit: Record, move: float) -> None:
    """How much the value has moved lately, and how much it should have at this time of day."""
    seen = series["seen"]
    usual = series["usual_movement"]
    liveliness = fit["liveliness"] ** 4
    if usual:
        move = winsorized(move, usual, min_scale(series, fit))
    has_moved = move > _FLICKER * usual
    series["repeats"] = 0 if has_moved else series["repeats"] + series["moving"] ** 4 * liveliness
    series["moving"] = ewma(series["moving"], has_moved, _USUAL, seen)
    series["movement"] = ewma(series["movement"], move, _LATELY, seen)
    series["usual_movement"] = ewma(usual, move, _USUAL, seen)
    series["due_movement"] = ewma(series["due_movement"], series["usual_movement"] * liveliness, _LATELY, seen)


@inline
def median_error(series: Record) -> float:
    """Of the last points."""
    return robust.median(series["errors"][windows.SORTED, : min(int(series["seen"]), _WINDOW)])
