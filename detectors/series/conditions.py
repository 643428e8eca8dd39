"""Whether a fault still goes on once its score has fallen, or has become the new level."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.contract import NEW_LEVEL, NORMAL, ONGOING
from detectors.series import drifts
from detectors.series.diagnosis import Evidence
from detectors.series.features import Described
from detectors.series.model import FAULT
from detectors.series.stage import Cells, Record, Stage, clear, ewma, numbers

_SUSPECT = 3.0  # the surprise from which a value is taken to be at fault
_MIN_CALM, _MAX_CALM = 64, 1024  # points after which a suspect value begins a new fault, and a fault is forgotten
_MIN_REPEATS, _MIN_MOVING, _MEMORY = 4, 0.8, 256  # a flat line is stuck in a series that moves at most points
_FAR_OFF = 3.0  # spreads
_LASTING = 0.4  # the share of its points that are off, in a fault that has not passed
_BACK = 0.25  # of a fault's error, within which a value is back to normal


class Conditions(Stage):
    layout = np.dtype(
        [
            *numbers("seen", "last", "moving", "repeats", "stuck"),
            *numbers("calm_left", "length", "points_off", "level", "swing", "spread"),  # of the latest fault
            ("drift", drifts.DRIFT),
        ]
    )

    def follow(self, evidence: Evidence, by_cell: Floats, by_row: Floats, cells: Cells) -> Array:
        """The condition of each row's key, given the surprise of each cell and of the row."""
        values, fits, leaks, described = evidence.values, evidence.fits, evidence.leaks, evidence.described
        conditions = np.full(values.shape, NORMAL, np.int8)
        records = self._records_for(cells.keys, values.shape[1])
        _follow(values, fits, leaks, described, by_cell, by_row, *cells, records, conditions)
        is_ongoing = (evidence.outages | leaks["is_growing"] | (conditions == ONGOING)).any(axis=1)
        return np.where(is_ongoing, ONGOING, conditions.max(axis=1, initial=NORMAL)).astype(np.int8)


@in_place
def _follow(
    values: Floats,
    fits: Array,
    leaks: Array,
    described: Described,
    by_cell: Floats,
    by_row: Floats,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    conditions: Array,
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit = records[keys[row], column], fits[row, column]
            drift = series["drift"]
            if in_order[row] and not np.isnan(fit["expected"]):
                confirmed = min(by_cell[row, column], by_row[row])  # among many values, one is often far out
                drifts.follow(drift, fit, leaks[row, column], described.features[row, column], confirmed)
                is_suspect = by_cell[row, column] > _SUSPECT
                _follow_repeats(series, values[row, column], fit, is_suspect)
                _follow_fault(series, fit, is_suspect or drift["is_drifting"] > 0)
            # A drift counts only between flags, or a spike on it would alert again as if it were a new lasting fault.
            if series["stuck"] or (drift["is_drifting"] and by_row[row] <= FAULT):
                conditions[row, column] = ONGOING
            elif series["calm_left"] and _has_moved(series, fit, described.figures[row, column]["median_error"]):
                conditions[row, column] = NEW_LEVEL


@inline
def _follow_repeats(series: Record, value: float, fit: Record, is_suspect: bool) -> None:
    """A suspect zero or flat line is stuck until the value moves."""
    has_moved = value != series["last"]
    series["last"] = value
    if has_moved:
        series["repeats"] = series["stuck"] = 0
    else:
        series["repeats"] += 1
    if series["repeats"] < _MIN_REPEATS or not is_suspect:
        series["seen"] += 1
        series["moving"] = ewma(series["moving"], has_moved, _MEMORY, series["seen"])
    is_flat = series["repeats"] >= _MIN_REPEATS and series["moving"] > _MIN_MOVING
    has_fallen_to_zero = value == 0 and has_moved and fit["error"] < 0
    if is_suspect and (is_flat or has_fallen_to_zero):
        series["stuck"] = True


@inline
def _follow_fault(series: Record, fit: Record, is_suspect: bool) -> None:
    """Keep what the series was like before its latest fault, and how many points have been off since."""
    if is_suspect and series["calm_left"] < _MAX_CALM - _MIN_CALM:
        series["level"] = fit["level"]
        series["swing"] = fit["swing"]
        series["spread"] = fit["spread"]
        series["length"] = series["points_off"] = 0
    series["calm_left"] = _MAX_CALM if is_suspect else max(series["calm_left"] - 1, 0)
    series["length"] += 1
    series["points_off"] += is_suspect or abs(fit["error"]) > _FAR_OFF * fit["spread"]


@inline
def _has_moved(series: Record, fit: Record, median_error: float) -> bool:
    """Whether the fault has lasted, and the values lie far from the level before it, or from what is expected."""
    if np.isnan(fit["expected"]) or series["points_off"] < _LASTING * series["length"]:
        return False
    if abs(fit["error"] * fit["leeway"]) < _BACK * abs(median_error):  # the median lags half a window behind
        median_error = 0.0
    moved = abs(fit["level"] + median_error - series["level"])
    has_left_level = moved > series["swing"] and (series["swing"] > 0 or fit["value"] != series["level"])
    return bool(has_left_level or abs(median_error) > _FAR_OFF * max(series["spread"], fit["spread"]))
