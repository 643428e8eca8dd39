"""Matrix arithmetic that gives a row the same bits whichever rows come with it, which BLAS does not."""

import numpy as np

from detectors.arrays import Floats, kernel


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
    result, coordinates = np.zeros((len(values), len(points))), points.T.copy()
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            for point in range(len(points)):
                result[row, point] += (value - coordinates[column, point]) ** 2
    return result


def log_sum_exp(logs: Floats) -> Floats:
    largest = logs.max(axis=1)
    return np.asarray(largest + np.log(np.exp(logs - largest[:, None]).sum(axis=1)))
