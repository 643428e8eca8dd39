"""Finds a series that has left its level and keeps going, which a baseline would follow and call normal."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, in_place, inline
from detectors.series.stage import Cells, Record, Stage, clear, ewma, numbers

_STRIDE = 16  # points whose mean is one reading
_MIN_AGE = 128  # points before a climb is followed
_MAX_DAY = 1440  # points; until a day has passed, a climb may be the day's own
_MEMORY = 512  # readings
_SIGNS = 1.0, -1.0
_MIN_GAIN = 0.5  # deviations by which a record beats the last
_MIN_RECORDS, _MIN_DEVIATIONS = 10, 6.0  # before a climb is a leak
_FIRST_RECORDS = 3  # a shift of the level sets two at most
_FIRST_PATIENCE, _MIN_PATIENCE, _PATIENCE = 16, 4, 4.0  # readings without a record; and times the usual wait for one

_CLIMB = np.dtype(numbers("start", "deviation", "age", "record", "records", "length", "wait"))
LEAK = np.dtype([*numbers("size", "start"), ("is_growing", np.bool_)], align=True)
"""How far a series has gone, in multiples of the least that is a leak, and from what value. 0 where there is none.

A climb `is_growing` before it is sure to be a leak, as on a series' first day. That only keeps an incident open.
"""


class Leaks(Stage):
    """Follows a climb in each direction: a run of record readings. It ends once they stop, or half of it is lost."""

    layout = np.dtype([*numbers("seen", "total", "mean", "variance"), ("climbs", _CLIMB, (2,))])

    def find(self, fits: Array, moments: Array, cells: Cells) -> Array:
        """A `LEAK` for each cell, in the units of its fit."""
        leaks = np.zeros(fits.shape, LEAK)
        _find(fits, moments, *cells, self._records_for(cells.keys, fits.shape[1]), leaks)
        return leaks


@in_place
def _find(
    fits: Array, moments: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, leaks: Array
) -> None:
    for row in range(len(fits)):
        for column in range(fits.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit = records[keys[row], column], fits[row, column]
            if np.isnan(fit["expected"]) or not in_order[row]:
                continue
            series["seen"] += 1
            series["total"] += fit["value"]
            if not series["seen"] % _STRIDE:
                _take_reading(series, fit["swing"])
            is_mature = series["seen"] > min(moments[row]["day"], _MAX_DAY)
            for index, sign in enumerate(_SIGNS):
                _report(series["climbs"][index], sign, fit["value"], is_mature, leaks[row, column])


@inline
def _take_reading(series: Record, swing: float) -> None:
    reading, count = series["total"] / _STRIDE, series["seen"] / _STRIDE
    series["total"] = 0
    deviation = max(np.sqrt(series["variance"]), swing) if series["seen"] > _MIN_AGE else 0.0
    for index, sign in enumerate(_SIGNS):
        _follow(series["climbs"][index], sign * reading, deviation, min(count, _MEMORY))
    series["mean"] = ewma(series["mean"], reading, _MEMORY, count)
    series["variance"] = ewma(series["variance"], (reading - series["mean"]) ** 2, _MEMORY, count)


@inline
def _follow(climb: Record, reading: float, deviation: float, age: float) -> None:
    climb["length"] += 1
    climb["wait"] += 1
    if reading > climb["record"] + _MIN_GAIN * climb["deviation"]:
        climb["record"] = reading
        climb["wait"] = 0
        climb["records"] += 1
    patience = _FIRST_PATIENCE
    if climb["records"] >= _MIN_RECORDS:
        patience = max(_PATIENCE * (climb["length"] - climb["wait"]) / climb["records"], _MIN_PATIENCE)
    has_fallen = reading < (climb["start"] + climb["record"]) / 2 - _MIN_GAIN * climb["deviation"]
    if not climb["deviation"] or has_fallen or climb["wait"] > patience:
        climb["start"] = climb["record"] = reading
        climb["deviation"] = deviation
        climb["age"] = age
        climb["records"] = climb["length"] = climb["wait"] = 0


@inline
def _report(climb: Record, sign: float, value: float, is_mature: bool, leak: Record) -> None:
    is_confirmed = climb["records"] >= _MIN_RECORDS
    if not is_confirmed and (climb["records"] < _FIRST_RECORDS or climb["wait"] > 1):
        return
    size = (min(sign * value, climb["record"]) - climb["start"]) / (_MIN_DEVIATIONS * climb["deviation"])
    # A series that has always grown so has a deviation in proportion to its age, and never passes this.
    if size < max(climb["length"] / climb["age"], 1):
        return
    leak["is_growing"] = True
    if is_confirmed and is_mature:
        leak["size"] = size
        leak["start"] = sign * climb["start"]
