"""Measures each point for every way in which a series can go wrong."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.series import kinds, novelty
from detectors.series.kinds import DRIFT, FLAT, JUMP, REGIME, RESTLESS, SHAPE, SHIFT, SPANS, SPIKE, SURGE
from detectors.series.stage import Cells, Record, Stage, clear, clip, numbers, toward

_QUICK, _LATELY, _LONG = 5, 32, 256  # memories, in points
_JUMP_TO_NOISE = 1.2  # the noise's standard deviation, in usual jumps
_SUDDEN = 3.0  # deviations of the noise
_FAR_OFF, _WANDERING = 4.0, 0.4  # what a spike and a regime take, where the errors' spread goes beyond the noise

# The most that one point counts for, so that a spike neither passes for a lasting symptom nor blunts the next.
_MAX_LEAN = 3.0  # spreads
_MAX_UNREST, _MAX_TAUGHT = 8.0, 24.0  # times the usual

_STILL = 0.02  # of the usual movement: less is no flatter
_REPEAT = 0.2  # the flatness of each exact repeat in a row

LEANINGS = SURGE, SHIFT, DRIFT
FIGURES = np.dtype([*numbers("jump", "movement", "usual_movement"), ("offsets", np.float64, (len(LEANINGS),))])
"""What a reason quotes, in the values' units."""


class Measures(NamedTuple):
    sizes: Floats
    """By row, column and symptom; larger is stranger. NaN where there is none."""
    chance: Floats
    """The size that noise alone could have reached."""
    figures: Array


class Symptoms(Stage):
    layout = np.dtype(
        [
            *numbers("seen", "quick", "recent_jump", "usual_jump", "restless"),
            *numbers("last", "movement", "usual_movement", "due_movement", "moving", "repeats"),
            *((name, np.float64, (len(LEANINGS),)) for name in ("leans", "offsets")),
            *novelty.FIELDS,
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
    values: Floats,
    fits: Array,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    sizes: Floats,
    chances: Floats,
    figures: Array,
) -> None:
    distances = np.empty(novelty.KEPT, np.float32)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit, figure = records[keys[row], column], fits[row, column], figures[row, column]
            if np.isnan(fit["expected"]):
                continue
            size, chance, noise = sizes[row, column], chances[row, column], _JUMP_TO_NOISE * series["usual_jump"]
            size[SPIKE], chance[SPIKE] = abs(fit["error"]), max(chance[SPIKE] * noise, _FAR_OFF * fit["spread"])
            if not in_order[row]:
                continue
            series["seen"] += 1
            jump = fit["error"] - series["quick"]
            size[JUMP], size[RESTLESS] = _jumpiness(series, fit["error"], jump)
            size[FLAT] = _flatness(series, values[row, column], fit["liveliness"])
            size[SHAPE], size[REGIME] = novelty.measure(series, fit, noise, distances)
            _leanings(series, fit, size, figure["offsets"])
            _allow_for_chance(series, fit, jump, noise, size, chance)
            figure["jump"] = jump * fit["leeway"] * fit["unit"]
            figure["movement"], figure["usual_movement"] = series["movement"], series["usual_movement"]


@inline
def _jumpiness(series: Record, error: float, jump: float) -> tuple[float, float]:
    """How suddenly the error moved, against how much it has moved lately; and how restless it has been."""
    seen, usual = series["seen"], series["usual_jump"]
    # Neither counts the return to normal.
    sudden = _ratio(min(abs(jump), abs(error)), series["recent_jump"] + usual / 2)
    unrest = min(_ratio(min(abs(jump), 2 * abs(error)), usual), _MAX_UNREST)
    series["restless"] = toward(series["restless"], unrest, SPANS[RESTLESS], seen)
    taught = _taught(jump, usual)
    series["quick"] += taught / min(_QUICK, seen)
    series["recent_jump"] = toward(series["recent_jump"], abs(taught), _LATELY, seen)
    series["usual_jump"] = toward(usual, abs(taught), _LONG, seen)
    return sudden, series["restless"]


@inline
def _flatness(series: Record, value: float, liveliness: float) -> float:
    """How much less the value has moved lately than it usually does at this time, as a logarithm."""
    seen, move = series["seen"] - 1, _taught(abs(value - series["last"]), series["usual_movement"])
    series["last"] = value
    if not seen:
        return 0.0
    series["movement"] = toward(series["movement"], move, SPANS[FLAT], seen)
    series["usual_movement"] = toward(series["usual_movement"], move, _LONG, seen)
    series["moving"] = toward(series["moving"], move > 0, _LONG, seen)
    series["due_movement"] = toward(series["due_movement"], series["usual_movement"] * liveliness**4, SPANS[FLAT], seen)
    calm = _ratio(series["due_movement"], series["movement"] + _STILL * series["usual_movement"])
    # Exact repeats tell sooner, in a series that hardly ever has one.
    series["repeats"] = 0 if move else series["repeats"] + _REPEAT * (series["moving"] * liveliness) ** 4
    return float(max(np.log(max(calm, 1.0)), min(series["repeats"], -np.log(_STILL))))


@inline
def _leanings(series: Record, fit: Record, size: Floats, in_units: Floats) -> None:
    """How far the errors have leant to one side, over three spans."""
    deviation = clip(_ratio(fit["error"], fit["spread"]), _MAX_LEAN)
    leans, offsets = series["leans"], series["offsets"]
    for index, symptom in enumerate(LEANINGS):
        leans[index] += (deviation - leans[index]) / SPANS[symptom]
        offsets[index] += (fit["error"] - offsets[index]) / SPANS[symptom]
        size[symptom], in_units[index] = abs(leans[index]), offsets[index] * fit["unit"]


@inline
def _allow_for_chance(series: Record, fit: Record, jump: float, noise: float, size: Floats, chance: Floats) -> None:
    """A value that often repeats itself is often flat, and a series that wanders is often on new ground."""
    chance[FLAT] /= series["moving"] ** 2
    chance[REGIME] *= max(noise, _WANDERING * fit["spread"] ** 2 / noise)
    # So a new shape counts only at a point that is sudden, or far off.
    striking = np.fmax(min(abs(jump), size[SPIKE]) / (_SUDDEN * noise), size[SPIKE] / chance[SPIKE])
    chance[SHAPE] = np.fmax(chance[SHAPE] * noise, size[SHAPE] / striking)


@inline
def _ratio(size: float, usual: float) -> float:
    return size / usual if usual else 0.0


@inline
def _taught(size: float, usual: float) -> float:
    return clip(size, _MAX_TAUGHT * usual) if usual else size
