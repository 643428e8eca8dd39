"""The model's inputs: each measure of a point beside what the same series has shown before. None has a unit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.parallel import by_keys
from detectors.series import innovations, measures, moments, peaks
from detectors.series.measures import APART, DRIFT, ERROR, HIGHEST, INNOVATION, LEAP, LOCAL, LOWEST, SHIFT, SIZES, STEP
from detectors.series.peaks import HIGH, LIFELONG, RECORD, TYPICAL
from detectors.series.stage import Cells, Record, Stage, clear, ewma, numbers

_QUANTILES = "typical", "high", "record"
_REFERENCES = (*_QUANTILES, "recent", "noise")
_RECENT = _REFERENCES.index("recent")
_NOISE = _REFERENCES.index("noise")
_PLAIN_MEASURES = STEP, LEAP, LOCAL
PLAIN = (*(f"{measures.NAMES[each]}/lifelong" for each in _PLAIN_MEASURES), "value/sd", "local/sd", "local/rms")
"""How far the point stands out on a plot. With nothing fitted, these do well on every family."""
EVIDENCE = (
    *PLAIN,
    *(f"{measure}/{reference}" for measure in measures.NAMES for reference in _REFERENCES),
    *(f"range/{quantile}" for quantile in _QUANTILES),
    *("beyond_range", "flatness", "repeats", "tameness", "relative/error", "relative/local"),
)
"""More of any of these is never less strange."""
CONTEXT = (
    *("age", "falling", "moving"),
    *("burstiness/high", "burstiness/record", "burstiness/mean", "wandering", "persistence"),
    *(f"tails/{quantile}" for quantile in _QUANTILES),
    *("tails/error", "tails/drift"),
)
"""What kind of series it is, which tells how much evidence it takes."""
SUMMARIES = "salience", "suddenness", "displacement"
"""Plain figures that are no input of the networks. `salience` is added to their log odds with a fixed weight."""
NAMES = (*EVIDENCE, *CONTEXT, *SUMMARIES)
SALIENCE, SUDDENNESS, DISPLACEMENT = map(NAMES.index, SUMMARIES)

_PER_MEASURE = len(_REFERENCES)
_RANGE = NAMES.index("range/typical")
_BEYOND_RANGE, _FLATNESS, _REPEATS, _TAMENESS = map(NAMES.index, ("beyond_range", "flatness", "repeats", "tameness"))
_RELATIVE_ERROR, _RELATIVE_LOCAL = range(_TAMENESS + 1, len(EVIDENCE))
_AGE, _FALLING, _MOVING = range(len(EVIDENCE), NAMES.index("burstiness/high"))
_TAILS = NAMES.index("tails/typical")
_BURSTS_HIGH, _BURSTS_RECORD, _BURSTS_MEAN, _WANDERING, _PERSISTENCE = range(_MOVING + 1, _TAILS)
_ERROR_TAILS, _DRIFT_TAILS = range(_TAILS + len(_QUANTILES), SALIENCE)
_LASTING = tuple(NAMES.index(f"{measure}/high") for measure in ("median_error", "shift", "drift", "volatility"))

_PLAIN_COUNT = len(PLAIN)
_LIFELONG_STEP, _LIFELONG_LEAP, _, _VALUE_SD, _LOCAL_SD, _LOCAL_RMS = range(_PLAIN_COUNT)
_LOCAL_NOISE = NAMES.index("local/noise")

# A step is the only plain measure that knows the seasons, so it limits the others.
_MAX_SEASONAL_SALIENCE = 1.0
_MAX_SEASONAL_LEAP = 2.5
_NOISE_SHARE = 0.25  # of suddenness
_MAX_LAG = 1.5  # times; so that a series which has turned noisier is soon judged by that
_SETTLED, _DISPLACEMENT_SLOPE = -1.2, 8.0  # the first is about 0.9 standard deviations
_UNUSUAL = 0.3
_CHANCE_REPEATS = 3
_RECENT_MEMORY = 24
_MATURE = 4000  # points
_NOISE_PEAK = 3.0  # usual jumps; it puts the noise on about the scale of the other references
_SCALES = np.ones(SIZES)
_SCALES[[SHIFT, DRIFT]] = 0.25, 0.1  # a mean of many errors is finer than one error

FIGURES = np.dtype(numbers("jump", "shift", "drift", "median_error", "movement", "usual_movement"))
"""What a reason quotes, in the units of the fit."""


class Described(NamedTuple):
    features: Array
    """By row, column and `NAMES`."""
    known: Bools
    """Whether a cell has features."""
    figures: Array


class Features(Stage):
    layout = np.dtype(
        [
            *measures.LAYOUT,
            ("moments", moments.MOMENTS),
            ("recent", np.float32, (SIZES,)),
            ("peaks", peaks.layout(measures.COUNT)),
        ]
    )

    def describe(self, values: Floats, fits: Array, misses: Array, cells: Cells) -> Described:
        features = np.zeros((*values.shape, len(NAMES)), np.float32)
        described = Described(features, np.zeros(values.shape, np.bool_), np.zeros(values.shape, FIGURES))
        records = self._records_for(cells.keys, values.shape[1])
        by_keys(partial(_describe, values, fits, misses, *cells, records, *described), cells.keys)
        return described


@inline
def contrast(size: float, reference: float) -> float:
    """The logarithm of their ratio while that is near 1, levelling off at 4 either way. It needs no logarithm."""
    root = np.sqrt(size / reference)
    return float(4 - 8 / (root + 1))


@kernel
def _describe(
    values: Floats,
    fits: Array,
    misses: Array,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    features: Array,
    known: Bools,
    figures: Array,
    rows: Ints,
) -> None:
    sizes = np.zeros(measures.COUNT)
    room = np.zeros((2, innovations.INPUTS))
    for row in rows:
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit = records[keys[row], column], fits[row, column]
            if np.isnan(fit["expected"]):
                continue
            if in_order[row]:
                rise = measures.measure(series, fit, values[row, column], sizes, room)
            else:
                rise = measures.measure_alone(series, fit, sizes)
            sizes[APART] = abs(misses[row, column]["deviation"])
            floor = measures.min_scale(series, fit)
            if peaks.are_known(series["peaks"]):
                known[row, column] = True
                _compare_sizes(series, sizes, floor, features[row, column])
                _compare_moments(series["moments"], fit, sizes, floor, features[row, column])
                _compare_ranges(series, fit, floor, features[row, column])
                _add_context(series, fit, rise, floor, features[row, column])
                _describe_tails(series, floor, features[row, column])
                _summarise(series, floor, features[row, column])
                _quote(series, fit, rise, figures[row, column])
            if in_order[row]:
                moments.learn(series["moments"], fit["value"], sizes[LOCAL], floor)
                _learn(series, fit, sizes, floor, _is_unusual(features[row, column]))


@inline
def _compare_sizes(series: Record, sizes: Floats, floor: float, features: Array) -> None:
    quantiles = series["peaks"]["quantiles"]
    for index, measure in enumerate(_PLAIN_MEASURES):
        reference = max(quantiles[measure, LIFELONG], quantiles[measure, HIGH] / _MAX_LAG)
        features[index] = contrast(sizes[measure] + floor, reference + floor)
    for measure in range(SIZES):
        least = floor * _SCALES[measure]
        noise = series["usual_jump"] * _SCALES[measure]
        if measure in (INNOVATION, APART):  # these are in deviations
            least = noise = 1.0
        size = sizes[measure] + least
        first = _PLAIN_COUNT + measure * _PER_MEASURE
        for quantile in range(len(_QUANTILES)):
            features[first + quantile] = contrast(size, quantiles[measure, quantile] + least)
        features[first + _RECENT] = contrast(size, series["recent"][measure] + least)
        features[first + _NOISE] = contrast(size, _NOISE_PEAK * noise + least)


@inline
def _compare_moments(past: Record, fit: Record, sizes: Floats, floor: float, features: Array) -> None:
    usual = _NOISE_PEAK * np.sqrt(past["variance"]) + floor
    features[_VALUE_SD] = contrast(abs(fit["value"] - past["mean"]) + floor, usual)
    features[_LOCAL_SD] = contrast(sizes[LOCAL] + floor, usual)
    features[_LOCAL_RMS] = contrast(sizes[LOCAL] + floor, _NOISE_PEAK * np.sqrt(past["local_square"]) + floor)


@inline
def _compare_ranges(series: Record, fit: Record, floor: float, features: Array) -> None:
    """How far from the level, beside how far the series has gone on that side. So no past rise hides a fall."""
    quantiles, level = series["peaks"]["quantiles"], fit["level"]
    distance = abs(fit["value"] - level)
    for quantile in range(len(_QUANTILES)):
        reach = quantiles[HIGHEST, quantile] - level if fit["value"] > level else quantiles[LOWEST, quantile] + level
        features[_RANGE + quantile] = contrast(distance + floor, max(reach, fit["swing"] / 2) + floor)
    highest = quantiles[HIGHEST, RECORD]
    lowest = -quantiles[LOWEST, RECORD]
    beyond = max(fit["value"] - highest, lowest - fit["value"], 0.0)
    tenth = (highest - lowest) / 10 + floor
    features[_BEYOND_RANGE] = contrast(beyond + tenth, tenth)


@inline
def _add_context(series: Record, fit: Record, rise: float, floor: float, features: Array) -> None:
    stillness = contrast(series["due_movement"] + floor, series["movement"] + floor)
    features[_FLATNESS] = max(stillness, 0.0) * series["moving"] ** 2
    features[_REPEATS] = contrast(max(series["repeats"] - _CHANCE_REPEATS, 0.0) + 1, 1.0)
    features[_TAMENESS] = contrast(1.0, max(fit["leeway"], 1.0))  # it falls at a time that is wild on most days

    # Traffic varies by ratio. A change counts from a thirtieth of the value.
    magnitude = abs(fit["expected"]) / fit["unit"] + floor
    features[_RELATIVE_ERROR] = contrast(min(abs(fit["error"]) * fit["leeway"] / magnitude, 3.0) + 0.03, 1.0) / 2
    features[_RELATIVE_LOCAL] = contrast(min(abs(rise) / magnitude, 3.0) + 0.03, 1.0) / 2

    steps = series["peaks"]["quantiles"][STEP]
    usual_jump = series["usual_jump"] + floor
    features[_AGE] = contrast(min(series["seen"], _MATURE), _MATURE / 4) / 2
    features[_FALLING] = rise < 0
    features[_MOVING] = series["moving"]
    features[_BURSTS_HIGH] = contrast(steps[HIGH] + floor, steps[TYPICAL] + floor)
    features[_BURSTS_RECORD] = contrast(steps[RECORD] + floor, steps[TYPICAL] + floor)
    features[_BURSTS_MEAN] = contrast(steps[TYPICAL] + floor, usual_jump)
    features[_WANDERING] = contrast(series["usual_error"] + floor, usual_jump)
    typical_shift = series["peaks"]["quantiles"][SHIFT, TYPICAL] / _SCALES[SHIFT]
    features[_PERSISTENCE] = contrast(typical_shift + floor, usual_jump)


@inline
def _describe_tails(series: Record, floor: float, features: Array) -> None:
    """How far the past peaks lie beyond those of Gaussian noise. Where they do, a slight fault cannot be told."""
    quantiles = series["peaks"]["quantiles"]
    for quantile in range(len(_QUANTILES)):
        features[_TAILS + quantile] = contrast(quantiles[INNOVATION, quantile] + 1, _NOISE_PEAK + 1)
    features[_ERROR_TAILS] = contrast(quantiles[ERROR, HIGH] + floor, quantiles[ERROR, TYPICAL] + floor)
    drift = quantiles[DRIFT, HIGH] / _SCALES[DRIFT]
    features[_DRIFT_TAILS] = contrast(drift + floor, _NOISE_PEAK * series["usual_jump"] + floor)


@inline
def _summarise(series: Record, floor: float, features: Array) -> None:
    step = features[_LIFELONG_STEP]
    features[SALIENCE] = min(features[:_PLAIN_COUNT].mean(), step + _MAX_SEASONAL_SALIENCE)
    leap = min(max(features[_LIFELONG_LEAP], step), step + _MAX_SEASONAL_LEAP)
    features[SUDDENNESS] = leap + _NOISE_SHARE * (features[_LOCAL_NOISE] - leap)

    # Unlike the errors, this outlasts the baseline's move to a new level. It says less of a series that wanders anyway.
    usual_jump = series["usual_jump"] + floor
    typical_shift = series["peaks"]["quantiles"][SHIFT, TYPICAL] / _SCALES[SHIFT]
    distance = abs(series["short_mean"] - series["long_mean"])
    displacement = contrast(distance + usual_jump, typical_shift + usual_jump) - features[_PERSISTENCE] / 2
    # It stops counting once the series has been there for long enough to widen its own standard deviation.
    features[DISPLACEMENT] = min(displacement, _DISPLACEMENT_SLOPE * (features[_VALUE_SD] - _SETTLED))


@inline
def _quote(series: Record, fit: Record, rise: float, figures: Record) -> None:
    figures["jump"] = rise
    figures["median_error"] = measures.median_error(series) * fit["leeway"]
    figures["shift"] = series["shift"]
    figures["drift"] = series["drift"]
    figures["movement"] = series["movement"]
    figures["usual_movement"] = series["usual_movement"]


@inline
def _is_unusual(features: Array) -> bool:
    """Whether a measure of lasting faults lies well beyond its past peaks."""
    highest = 0.0
    for index in _LASTING:
        highest = max(highest, features[index])
    return highest > _UNUSUAL


@inline
def _learn(series: Record, fit: Record, sizes: Floats, floor: float, is_unusual: bool) -> None:
    recent = series["recent"]
    for measure in range(SIZES):
        size = sizes[measure]
        if peaks.are_known(series["peaks"]):
            size = measures.winsorized(size, series["peaks"]["quantiles"][measure, TYPICAL], floor)
        recent[measure] = ewma(recent[measure], size, _RECENT_MEMORY, series["seen"])
    peaks.add(series["peaks"], sizes, is_unusual, fit["is_seasonal"])
