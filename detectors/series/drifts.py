"""Follows a slow drift once it is flagged. Its score dips now and then, which would end its incident while it lasts."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, in_place, inline
from detectors.series.features import NAMES
from detectors.series.model import FAULT
from detectors.series.stage import Cells, Record, Stage, clear, numbers

_DRIFT = NAMES.index("drift/typical")
_BEGINS, _ENDS = 1.0, 0.0  # the errors' long mean is about three times its usual peak, and is back at that peak
_OUTLIER = 3.5  # spreads
_MIN_STEADY = 160  # points without an outlier, which is that mean's memory; sooner, it may only recall a passed fault


class Drifts(Stage):
    layout = np.dtype(numbers("steady", "is_drifting"))

    def follow(self, features: Array, fits: Array, leaks: Array, surprises: Floats, cells: Cells) -> Bools:
        """Whether each cell is part of a drift."""
        drifting = np.zeros(fits.shape, np.bool_)
        _follow(features, fits, leaks, surprises, *cells, self._records_for(cells.keys, fits.shape[1]), drifting)
        return drifting


@in_place
def _follow(
    features: Array,
    fits: Array,
    leaks: Array,
    surprises: Floats,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    records: Array,
    drifting: Bools,
) -> None:
    for row in range(len(fits)):
        for column in range(fits.shape[1]):
            if restart[row, column]:
                clear(records, keys[row], column)
            series, fit = records[keys[row], column], fits[row, column]
            if in_order[row] and not np.isnan(fit["expected"]):
                _take_point(series, fit, leaks[row, column], features[row, column, _DRIFT], surprises[row, column])
            drifting[row, column] = series["is_drifting"]


@inline
def _take_point(series: Record, fit: Record, leak: Record, drift: float, surprise: float) -> None:
    is_outlier = abs(fit["error"]) > _OUTLIER * fit["spread"]
    series["steady"] = 0 if is_outlier else series["steady"] + 1
    if drift <= _ENDS or leak["size"]:  # a leak tells its own end more promptly
        series["is_drifting"] = False
    elif surprise > FAULT and drift > _BEGINS and series["steady"] > _MIN_STEADY:
        series["is_drifting"] = True
