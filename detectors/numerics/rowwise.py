"""Matrix arithmetic that gives a row the same bits whichever rows come with it, which BLAS does not."""

import numpy as np

from detectors.arrays import Floats, Ints, inline, kernel


@kernel
def product(values: Floats, weights: Floats) -> Floats:
    """`values @ weights`."""
    result = np.zeros((len(values), weights.shape[1]))
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            for output in range(weights.shape[1]):
                result[row, output] += value * weights[column, output]
    return result


@kernel
def squared_distances(values: Floats, points: Floats) -> Floats:
    """From each row to each point."""
    result = np.empty((len(values), len(points)))
    coordinates = points.T.copy()
    for row in range(len(values)):
        _squares_from(values[row], coordinates, result[row])
    return result


@kernel
def scan_for_nearest(values: Floats, points: Floats, count: int) -> tuple[Floats, Ints]:
    """For each row, the distances to so many points, nearest first, and which points they are."""
    nearest_squares = np.full((len(values), count), np.inf)
    nearest_points = np.zeros((len(values), count), np.int64)
    coordinates = points.T.copy()
    squares = np.empty(len(points))
    for row in range(len(values)):
        _squares_from(values[row], coordinates, squares)
        furthest = np.inf
        for point in range(len(points)):
            if squares[point] < furthest:
                place = count - 1
                while place and nearest_squares[row, place - 1] > squares[point]:
                    nearest_squares[row, place] = nearest_squares[row, place - 1]
                    nearest_points[row, place] = nearest_points[row, place - 1]
                    place -= 1
                nearest_squares[row, place] = squares[point]
                nearest_points[row, place] = point
                furthest = nearest_squares[row, count - 1]
    return np.sqrt(nearest_squares), nearest_points


@inline
def _squares_from(row: Floats, coordinates: Floats, squares: Floats) -> None:
    """`coordinates` has a row for each column, so that one instruction serves several points."""
    squares[:] = 0
    for column in range(len(row)):
        value = row[column]
        for point in range(len(squares)):
            squares[point] += (value - coordinates[column, point]) ** 2


def log_sum_exp(logs: Floats) -> Floats:
    largest = logs.max(axis=1)
    return np.asarray(largest + np.log(np.exp(logs - largest[:, None]).sum(axis=1)))
