"""The distance to a row's nearest neighbours among the recent rows."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.contract import WARM_UP, Verdict, at_least
from detectors.models.windowed import Windowed

_GROUPS = 16  # each gives a row one neighbour
_BLOCK = 256  # rows that meet a point together, many at an instruction
_PRECISION = 1e-5  # of a value that has been through a point's float32 and back


class Tuning(NamedTuple):
    """What was fitted to data."""

    window: int


TUNED = Tuning(window=512)  # by `python -m benchmarks.tune_neighbours`


class NearestNeighbours(Windowed):
    """A row's mean distance to its nearest neighbour in each of 16 random groups of recent rows.

    It sees a row that is unlike all others though each of its values is usual. The nearest of each small group
    stands in for the k nearest of all, and needs no sorting. Distances are between the inverse hyperbolic sines of the
    deviations, so that one long-tailed column does not decide alone. Anomalies that are alike, and several in a
    hundred, are each other's neighbours. After Ting, Washio, Wells and Aryal (2017).

    >>> rows = np.random.default_rng(0).normal(size=(1000, 1)) + np.random.default_rng(1).normal(0, 0.05, (1000, 2))
    >>> rows[-1] = [1, -1]
    >>> int(np.nanargmax(NearestNeighbours().process(rows).score[500:])) + 500
    999

    Args:
        window: Rows that the next as many are compared with. More show finer structure, and score more slowly.
        seed: Seeds the split into groups.
    """

    pooled = False
    learned = ("columns", "schedule", "recent", "scaler", "points")

    def __init__(self, *, window: int = TUNED.window, seed: int = 0) -> None:
        at_least(WARM_UP, window=window)
        at_least(0, seed=seed)
        super().__init__(window)
        self.seed = seed
        self.points: Array = np.empty((0, 0, 0), np.float32)  # by group, member and column

    def fit(self, values: Floats) -> None:
        """Split these rows into groups: at random, since a stream may take its sources in turn."""
        self.scaler.fit(values)
        group_size = len(values) // _GROUPS
        drawn = np.random.default_rng(self.seed).permutation(len(values))[: _GROUPS * group_size]
        points = np.arcsinh(self.scaler.scaled(values[drawn]))
        self.points = points.astype(np.float32).reshape(_GROUPS, group_size, -1)

    def score(self, values: Floats, verdict: Verdict) -> None:
        """What is expected of a row is the mean of its neighbours."""
        self.scaler.score_excess(values, verdict)
        _score(values, self.points, self.scaler.scale, *verdict)


@kernel
def _score(values: Floats, points: Array, scale: Floats, score: Floats, expected: Floats, deviation: Floats) -> None:
    """The verdict comes in as the scaler left it, with each column's median as what is expected."""
    for start in range(0, len(values), _BLOCK):
        rows = slice(start, start + _BLOCK)
        places = _places(values[rows], deviation[rows])
        distances, neighbours = _mean_of_the_nearest(places, points)
        for row in range(len(distances)):
            score[start + row] = distances[row]
            for column in range(len(places)):
                if scale[column] > 0 and not np.isnan(places[column, row]):
                    neighbours_deviation = _sinh(neighbours[column, row])
                    expected[start + row, column] = _unscaled(
                        neighbours_deviation, expected[start + row, column], scale[column]
                    )
                    deviation[start + row, column] -= neighbours_deviation


@kernel
def _places(values: Floats, deviation: Floats) -> Array:
    """Where the rows lie among the points, by column and then by row. NaN for a missing cell."""
    places = np.empty((values.shape[1], len(values)), np.float32)
    for row in range(len(values)):
        for column in range(len(places)):
            is_missing = np.isnan(values[row, column])
            places[column, row] = np.nan if is_missing else _arcsinh(deviation[row, column])
    return places


@kernel
def _mean_of_the_nearest(places: Array, points: Array) -> tuple[Floats, Array]:
    """Over the groups, each row's mean distance to the nearest member, and the mean place of those members."""
    columns, rows = places.shape
    distances = np.zeros(rows)
    neighbours = np.zeros((columns, rows), np.float32)
    for group in range(_GROUPS):
        nearest, squares = _nearest(places, points[group])
        for row in range(rows):
            distances[row] += np.sqrt(squares[row]) / _GROUPS
        for column in range(columns):
            for row in range(rows):
                neighbours[column, row] += points[group, nearest[row], column] / np.float32(_GROUPS)
    return distances, neighbours


@kernel
def _nearest(places: Array, members: Array) -> tuple[Array, Array]:
    """Each row's nearest member, and the square of its distance."""
    columns, rows = places.shape
    nearest = np.zeros(rows, np.uint32)
    nearest_squares = np.full(rows, np.inf, np.float32)
    squares = np.zeros(rows, np.float32)
    for member in range(len(members)):
        for column in range(columns):
            coordinate = members[member, column]
            for row in range(rows):
                difference = places[column, row] - coordinate
                square = difference * difference
                squares[row] += square if square > 0 else np.float32(0)  # a missing cell is NaN, and adds nothing
        for row in range(rows):
            if squares[row] < nearest_squares[row]:
                nearest_squares[row] = squares[row]
                nearest[row] = member
            squares[row] = 0
    return nearest, nearest_squares


@inline
def _unscaled(deviation: float, median: float, scale: float) -> float:
    """Neighbours that are all 0 give exactly 0, so that a count is never expected just below it."""
    value = median + deviation * scale
    return 0.0 if abs(value) < _PRECISION * abs(median) else value


@inline
def _arcsinh(value: float) -> float:
    """Faster than NumPy's, which spends its time on the last digits near 0."""
    return float(np.copysign(np.log(abs(value) + np.sqrt(value * value + 1)), value))


@inline
def _sinh(value: float) -> float:
    growth = np.exp(value)
    return float((growth - 1 / growth) / 2)
