"""The classifier's input, whose columns have names, so that what was stored outlives a change in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats
from monitor.fraud.features.feature import Feature

LEVELS = "levels of "
"""Starts the name of a feature whose numbers only tell values apart, and have no order."""
_MAX_VALUE = 1e37  # so that the mean of two is still a float32


class Matrix(NamedTuple):
    values: Array
    """A row for each event. NaN is a missing value."""
    columns: list[str]

    def aligned(self, columns: list[str]) -> Array:
        """The values under these columns. One that it lacks is missing."""
        if columns == self.columns:
            return self.values
        places = {name: place for place, name in enumerate(self.columns)}
        shared = [place for place, name in enumerate(columns) if name in places]
        values = np.full((len(self.values), len(columns)), np.nan, np.float32)
        values[:, shared] = self.values[:, [places[columns[place]] for place in shared]]
        return values


def matrix_of(features: Sequence[Feature], scores: Sequence[Floats]) -> tuple[Matrix, list[list[str]]]:
    """The features' columns and then the scores; and the names of each feature's columns.

    Columns of features with no name, and the scores, are numbered in order. They are never missing: NaN is 0.
    """
    numbered: list[Floats] = []
    named: dict[str, Floats] = {}
    names_by_feature = []
    for feature in features:
        if feature.name:
            names = [f"{feature.name}/{place}" for place in range(len(feature.columns))]
            named.update(zip(names, feature.columns, strict=True))
        else:
            names = [str(len(numbered) + place) for place in range(len(feature.columns))]
            numbered += feature.columns
        names_by_feature.append(names)
    numbered += scores

    with np.errstate(over="ignore"):
        by_column = np.array([*numbered, *named.values()], np.float32)
    by_column.clip(-_MAX_VALUE, _MAX_VALUE, out=by_column)
    never_missing = by_column[: len(numbered)]
    never_missing[np.isnan(never_missing)] = 0
    return Matrix(by_column.T.copy(), [*map(str, range(len(numbered))), *named]), names_by_feature
