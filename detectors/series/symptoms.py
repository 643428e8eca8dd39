"""Measures each point for every way in which a series can go wrong. A larger measure is stranger."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.series import kinds, shapes
from detectors.series.kinds import DRIFT, FLAT, JUMP, RESTLESS, SHAPE, SHIFT, SPANS, SPIKE, SURGE
from detectors.series.stage import Cells, Record, Stage, clear, clip

_LEAST_DEVIATIONS = 3.0  # of the noise, for a move to be sudden
_LEAST_SPREADS = 4.0  # for a spike, in a series whose errors wander beyond its noise
_JUMP_TO_NOISE = 1.2

_QUICK, _LATELY, _LONG = 5, 32, 256  # memories, in points
_MOST_DEVIATIONS = 3.0  # that one point adds to a lasting symptom, so that a spike does not pass for one
_MOST_UNREST = 8.0  # likewise, in usual jumps
_MOST_JUMPS = 24.0  # times the usual, that one point teaches
_LEAP_FADING = 0.8
_REPEAT = 0.2
_STILL = 0.02  # of the usual movement: less is no flatter

LEANINGS = SURGE, SHIFT, DRIFT
FIGURES = np.dtype([("jump", "f8"), ("movement", "f8"), ("usual_movement", "f8"), ("offsets", "f8", (len(LEANINGS),))])
"""What a reason quotes, in the values' units."""

_MEANS = (
    *("quick", "recent_jump", "usual_jump", "restless"),
    *("movement", "usual_movement", "due_movement", "moving", "repeats", "expected", "leap"),
)


class Measures(NamedTuple):
    sizes: Floats
    """By row, column and symptom. NaN where there is none."""
    chance: Floats
    """The size that noise alone could have reached."""
    figures: Array


class Symptoms(Stage):
    layout = np.dtype(
        [
            *((name, np.float64) for name in ("seen", "last", *_MEANS)),
            *((name, np.float64, (len(LEANINGS),)) for name in ("leans", "offsets")),
            *shapes.SHAPES,
        ]
    )

    def measure(self, values: Floats, fits: Array, cells: Cells) -> Measures:
        """All symptoms but those of several values, which `Joint` adds."""
        shape = (*values.shape, kinds.SYMPTOMS)
        measures = Measures(np.full(shape, np.nan), np.full(shape, kinds.CHANCES), np.zeros(values.shape, FIGURES))
        _measure(values, fits, *cells, self._records_for(cells.keys, values.shape[1]), *measures)
        return measures


@kernel
def _measure(
    values: Floats, fits: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, sizes: Floats,
    chances: Floats, figures: Array,
) -> None:  # fmt: skip
    distances = np.empty(shapes.KEPT, np.float32)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit, figure = records[keys[row], column], fits[row, column], figures[row, column]
            if np.isnan(fit["expected"]):
                continue
            measure, chance = sizes[row, column], chances[row, column]
            error, noise = abs(fit["error"]), _JUMP_TO_NOISE * series["usual_jump"]
            measure[SPIKE] = error
            chance[SPIKE] = max(chance[SPIKE] * noise, _LEAST_SPREADS * fit["spread"])
            if not in_order[row]:
                continue
            series["seen"] += 1
            error_jump = fit["error"] - series["quick"]
            figure["jump"] = error_jump * fit["leeway"] * fit["unit"]
            measure[JUMP], measure[RESTLESS] = _jump(series, fit["error"])
            _leanings(series, fit, measure, figure)
            measure[FLAT] = _flatness(series, values[row, column], fit)
            measure[SHAPE] = _oddness(series, fit, noise, distances)
            # A series that wanders is often on new ground, so the point must be sudden too, or far off.
            sudden = min(abs(error_jump), error) / (_LEAST_DEVIATIONS * noise)
            chance[SHAPE] = np.fmax(chance[SHAPE] * noise, measure[SHAPE] / np.fmax(sudden, error / chance[SPIKE]))
            chance[FLAT] /= series["moving"] ** 2  # a value that often repeats itself is often flat by chance
            figure["movement"], figure["usual_movement"] = series["movement"], series["usual_movement"]


@inline
def _toward(mean: float, value: float, memory: float, seen: float) -> float:
    return mean + (value - mean) / min(memory, seen)


@inline
def _ratio(size: float, usual: float) -> float:
    return size / usual if usual else 0.0


@inline
def _limited(size: float, usual: float) -> float:
    return min(size, _MOST_JUMPS * usual) if usual else size


@inline
def _jump(series: Record, error: float) -> tuple[float, float]:
    """How suddenly the error moved, against how much it has moved lately; and how restless it has been."""
    seen, jump = series["seen"], abs(error - series["quick"])
    # The return to normal is no second jump.
    sudden = _ratio(min(jump, abs(error)), series["recent_jump"] + series["usual_jump"] / 2)
    unrest = min(_ratio(jump, series["usual_jump"]), _MOST_UNREST)
    series["restless"] = _toward(series["restless"], unrest, SPANS[RESTLESS], seen)
    jump = _limited(jump, series["usual_jump"])
    series["quick"] += np.copysign(jump, error - series["quick"]) / min(_QUICK, seen)
    series["recent_jump"] = _toward(series["recent_jump"], jump, _LATELY, seen)
    series["usual_jump"] = _toward(series["usual_jump"], jump, _LONG, seen)
    return sudden, series["restless"]


@inline
def _leanings(series: Record, fit: Record, measure: Floats, figure: Record) -> None:
    """How far the errors have leant to one side, over three spans."""
    deviation = clip(_ratio(fit["error"], fit["spread"]), _MOST_DEVIATIONS)
    leans, offsets = series["leans"], series["offsets"]
    for index, symptom in enumerate(LEANINGS):
        leans[index] += (deviation - leans[index]) / SPANS[symptom]
        offsets[index] += (fit["error"] - offsets[index]) / SPANS[symptom]
        measure[symptom], figure["offsets"][index] = abs(leans[index]), offsets[index] * fit["unit"]


@inline
def _flatness(series: Record, value: float, fit: Record) -> float:
    """How much less the value has moved lately than it usually does at this time."""
    seen, move = series["seen"] - 1, _limited(abs(value - series["last"]), series["usual_movement"])
    series["last"] = value
    if not seen:
        return 0.0
    series["movement"] = _toward(series["movement"], move, SPANS[FLAT], seen)
    series["usual_movement"] = _toward(series["usual_movement"], move, _LONG, seen)
    series["moving"] = _toward(series["moving"], move > 0, _LONG, seen)
    due = series["usual_movement"] * fit["liveliness"] ** 4
    series["due_movement"] = _toward(series["due_movement"], due, SPANS[FLAT], seen)
    calm = _ratio(series["due_movement"], series["movement"] + _STILL * series["usual_movement"])
    # Exact repeats tell sooner, in a series that hardly ever has one.
    series["repeats"] = 0 if move else series["repeats"] + _REPEAT * (series["moving"] * fit["liveliness"]) ** 4
    return float(max(np.log(max(calm, 1.0)), min(series["repeats"], -np.log(_STILL))))


@inline
def _oddness(series: Record, fit: Record, noise: float, distances: Array) -> float:
    """How new the latest shape is, beyond any leap that was foreseen."""
    expected = fit["value"] - fit["error"] * fit["leeway"]
    leap = abs(expected - series["expected"]) - _LEAST_DEVIATIONS * noise
    series["expected"], series["leap"] = expected, max(leap, _LEAP_FADING * series["leap"])
    novelty = shapes.novelty(series, fit["value"], distances) - 2 * series["leap"]
    # A normal point is not blamed for those before it.
    return float(np.minimum(novelty / fit["leeway"] ** 2, 2 * abs(fit["error"])))
