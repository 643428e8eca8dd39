"""Finds a fall to zero in a series that is never near zero. No model is asked about that."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.numerics.windows import push_front
from detectors.series.stage import Cells, Record, Stage, clear, ewma, numbers, smaller_move

_MEMORY = 128
_MIN_SEEN = 64
_NEAR_ZERO, _ZERO = 0.1, 0.01  # of the level
_MAX_FALL = 3  # points from near zero to zero; a slower way there is no outage
_HABIT_POINTS, _HABIT_DAYS = 400, 15  # a third dip within the longer of these is a habit
_MIN_COUNT, _MIN_MOVES = 20, 4  # a level under both, in smallest and in usual moves, meets zero by chance


class Outages(Stage):
    layout = np.dtype(
        [
            *numbers("seen", "positives", "log_level", "last", "usual_move", "smallest_move", "dip_length", "down"),
            ("dips", np.float64, (3,)),  # the points at which the last dips began, newest first; 0 for none
        ]
    )

    def find(self, values: Floats, moments: Array, cells: Cells) -> Bools:
        """Whether each cell is part of an outage."""
        outages = np.zeros(values.shape, np.bool_)
        _find(values, moments, *cells, self._records_for(cells.keys, values.shape[1]), outages)
        return outages


@in_place
def _find(
    values: Floats, moments: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, outages: Bools
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, value = records[keys[row], column], values[row, column]
            if in_order[row] and not np.isnan(value):
                _follow(series, value, moments[row]["day"])
                outages[row, column] = series["down"] > 0


@inline
def _follow(series: Record, value: float, day: float) -> None:
    series["seen"] += 1
    level = np.exp(series["log_level"]) if series["positives"] else 0.0
    if value > _NEAR_ZERO * level:
        series["dip_length"] = series["down"] = 0
    else:
        _extend_dip(series)
        is_sudden = series["down"] or series["dip_length"] <= _MAX_FALL
        is_zero = abs(value) <= _ZERO * level
        series["down"] = is_zero and is_sudden and (series["down"] or _is_never_near_zero(series, level, day))
    if not series["down"]:
        _learn(series, value)


@inline
def _extend_dip(series: Record) -> None:
    if not series["dip_length"]:
        push_front(series["dips"], series["seen"])
    series["dip_length"] += 1


@inline
def _is_never_near_zero(series: Record, level: float, day: float) -> bool:
    third_last = series["dips"][2]
    is_habit = third_last > 0 and series["seen"] - third_last < max(_HABIT_POINTS, _HABIT_DAYS * day)
    is_small_count = level < _MIN_COUNT * series["smallest_move"] and level < _MIN_MOVES * series["usual_move"]
    return bool(series["positives"] >= _MIN_SEEN and not is_habit and not is_small_count)


@inline
def _learn(series: Record, value: float) -> None:
    """The level is a geometric mean, which spikes hardly raise."""
    if value > 0:
        series["positives"] += 1
        series["log_level"] = ewma(series["log_level"], np.log(value), _MEMORY, series["positives"])
    move = abs(value - series["last"]) if series["seen"] > 1 else 0.0
    series["last"] = value
    series["usual_move"] = ewma(series["usual_move"], move, _MEMORY, series["seen"])
    series["smallest_move"] = smaller_move(series["smallest_move"], move)
