"""Makes the columns fit for a classifier: a text becomes the log odds of its frauds, and a gap the usual value."""

import numpy as np

from detectors.arrays import Array, Bools, Floats
from detectors.state import Stateful
from monitor.fraud.labels.columns import LEVELS, Matrix

_FOLDS = 5
_PRIOR_FRAUDS = 2.0  # that a level must have, or lack, to stand apart from the whole


class Encoder(Stateful):
    """Target encoding, after Micci-Barreca (2001). A level that it has not seen is like the whole."""

    learned = ("columns", "typical", "levels", "log_ratios")

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.typical: Array = np.empty(0)
        """Of each column, once it is encoded."""
        self.levels: dict[str, Array] = {}
        """Of each column of levels, in order."""
        self.log_ratios: dict[str, Array] = {}
        """Of each level's odds of fraud to the whole's."""

    def fit_transform(self, matrix: Matrix, fraud: Bools, weight: Floats) -> Array:
        """The rows are in time order. Each is encoded by other stretches of time, so it never sees its own label."""
        self.columns = [name for name, column in zip(matrix.columns, matrix.values.T, strict=True) if _varies(column)]
        values = matrix.aligned(self.columns).copy()
        fold = np.arange(len(values)) * _FOLDS // len(values)
        usual_rows = weight >= np.median(weight)
        self.typical = np.zeros(len(self.columns), np.float32)
        for place, name in enumerate(self.columns):
            column = values[:, place]
            if name.startswith(LEVELS):
                self.levels[name], level = np.unique(np.nan_to_num(column), return_inverse=True)
                self.log_ratios[name] = _log_ratios(level, fraud, weight)
                for each in range(_FOLDS):
                    inside = fold == each
                    column[inside] = _log_ratios(level, fraud, np.where(inside, 0, weight))[level[inside]]
            known = column[usual_rows & ~np.isnan(column)]
            if len(known):
                self.typical[place] = np.median(known)
        return self._filled(values)

    def transform(self, matrix: Matrix) -> Array:
        values = matrix.aligned(self.columns)
        if self.levels:
            values = values.copy()
        for name in self.levels:
            place = self.columns.index(name)
            values[:, place] = self.log_ratio(name, values[:, place])
        return self._filled(values)

    def log_ratio(self, name: str, codes: Array) -> Array:
        levels = self.levels[name]
        codes = np.where(np.isnan(codes), 0, codes)
        places = np.minimum(levels.searchsorted(codes), len(levels) - 1)
        return np.where(levels[places] == codes, self.log_ratios[name][places], 0)

    def _filled(self, values: Array) -> Array:
        missing = np.isnan(values)
        return np.where(missing, self.typical, values) if np.count_nonzero(missing) else values


def _varies(column: Array) -> bool:
    return bool(np.fmax.reduce(column) > np.fmin.reduce(column))


def _log_ratios(level: Array, fraud: Bools, weight: Floats) -> Array:
    """Each level's frauds, over those that its genuine rows would lead one to expect."""
    frauds = np.bincount(level, np.where(fraud, weight, 0))
    genuine = np.bincount(level, np.where(fraud, 0, weight))
    expected = genuine * frauds.sum() / max(genuine.sum(), np.finfo(float).tiny)
    return np.asarray(np.log((frauds + _PRIOR_FRAUDS) / (expected + _PRIOR_FRAUDS)), np.float32)
