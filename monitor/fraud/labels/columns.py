"""The classifier's input, whose columns have names, so that what was stored outlives a change in them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, Ints, kernel
from monitor.fraud.features.feature import Feature

LEVELS = "levels of "
"""Starts the name of a feature whose numbers only tell values apart, and have no order."""
_MAX_VALUE = 1e37  # so that the mean of two is still a float32
_TILE = 64  # rows, which stay in the cache until all their columns are written


class Matrix(NamedTuple):
    values: Array
    """A row for each event. NaN is a missing value."""
    columns: list[str]

    def aligned(self, columns: list[str]) -> Array:
        """The values under these columns. One that it lacks is missing."""
        if columns == self.columns:
            return self.values
        wanted, held = _shared_places(tuple(columns), tuple(self.columns))
        if len(wanted) == len(columns):
            return self.values.take(held, axis=1)
        values = np.full((len(self.values), len(columns)), np.nan, np.float32)
        values[:, wanted] = self.values[:, held]
        return values


@lru_cache(maxsize=16)
def _shared_places(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Where the columns that both have are in each."""
    places = {name: place for place, name in enumerate(second)}
    shared = [place for place, name in enumerate(first) if name in places]
    return np.array(shared, np.int64), np.array([places[first[place]] for place in shared], np.int64)


def matrix_of(features: Sequence[Feature], scores: Sequence[Floats]) -> tuple[Matrix, list[list[str]]]:
    """The features' columns and then the scores; and the names of each feature's columns.

    Columns of features with no name, and the scores, are numbered in order. They are never missing: NaN is 0.
    """
    numbered: list[Floats] = []
    named: list[Floats] = []
    for feature in features:
        (named if feature.name else numbered).extend(feature.columns)
    numbered += scores
    widths = tuple([(feature.name, len(feature.columns)) for feature in features])
    names, names_by_feature = _names(widths, len(scores))
    with np.errstate(over="ignore"):
        by_column = np.array(numbered + named, np.float32)
    return Matrix(_by_row(by_column, len(numbered)), names), names_by_feature


@lru_cache(maxsize=16)
def _names(widths: tuple[tuple[str, int], ...], scores: int) -> tuple[list[str], list[list[str]]]:
    """Of all columns, and of each feature's, from each feature's name and its number of columns."""
    numbered = 0
    named = []
    by_feature = []
    for name, width in widths:
        if name:
            by_feature.append([f"{name}/{place}" for place in range(width)])
            named += by_feature[-1]
        else:
            by_feature.append([str(numbered + place) for place in range(width)])
            numbered += width
    return [*map(str, range(numbered + scores)), *named], by_feature


@kernel
def _by_row(by_column: Array, never_missing: int) -> Array:
    """Transposed and bounded, with 0 for NaN in so many columns."""
    columns, rows = by_column.shape
    by_row = np.empty((rows, columns), np.float32)
    for start in range(0, rows, _TILE):
        tile = by_row[start : start + _TILE]
        for column in range(columns):
            missing = 0.0 if column < never_missing else np.nan
            for row in range(len(tile)):
                value = by_column[column, start + row]
                tile[row, column] = missing if np.isnan(value) else min(max(value, -_MAX_VALUE), _MAX_VALUE)
    return by_row
