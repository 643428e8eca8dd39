"""Sets each of a key's values against its others."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.series.stage import Cells, Record, numbers
from detectors.state import Stateful

_GROUP = 16  # neighbouring values that are set against each other, which keeps the cost linear in their number
_MEMORY = 1024
_SOLVE_EVERY = 32
_RIDGE = 1e-4  # of each variance, so that values which are copies of each other can be solved for
_OUTLIER = 4.0
_MAX_UNEXPLAINED = 0.7  # of a value's variance; beyond it, the others tell nothing of it
_PATIENCE = 256  # rows in a run that break the relation, before it is learned anew

MISS = np.dtype(numbers("size", "deviation"))
"""How far a value lies from what the others suggest: in its own units, and in standard deviations. 0 if unrelated."""


class Joint(Stateful):
    """Regresses each value's error on the others', which shows when values that move together stop doing so."""

    learned = ("records",)

    def __init__(self) -> None:
        self.records: Array = np.zeros(0)

    def misses(self, fits: Array, cells: Cells) -> Array:
        """A `MISS` for each cell."""
        columns = fits.shape[1]
        misses = np.zeros(fits.shape, MISS)
        if columns > 1:
            if not len(self.records):
                self.records = no_groups(columns)
            self.records = grown(self.records, cells.keys)
            _measure(fits, *cells, self.records, misses)
        return misses


def no_groups(columns: int) -> Array:
    """A record for each key and group of columns."""
    groups = -(-columns // _GROUP)
    matrix = np.float64, (min(columns, _GROUP),) * 2
    return np.zeros((0, groups), [*numbers("seen", "run"), ("covariance", *matrix), ("precision", *matrix)])


@kernel
def _measure(fits: Array, keys: Ints, restart: Bools, in_order: Bools, records: Array, misses: Array) -> None:
    room = np.empty(_GROUP)
    for row in range(len(fits)):
        for index in range(records.shape[1]):
            group = records[keys[row], index]
            columns = slice(index * _GROUP, (index + 1) * _GROUP)
            members = fits[row, columns]
            errors = room[: len(members)]
            if restart[row, columns].any():
                group["seen"] = group["run"] = 0
            if in_order[row] and _gather(members, errors):
                furthest = _regress(group, members, errors, misses[row, columns])
                _learn(group, errors, furthest)


@inline
def _gather(fits: Array, errors: Floats) -> bool:
    """Fill in the errors, and tell whether all are known."""
    for column in range(len(fits)):
        if np.isnan(fits[column]["expected"]):
            return False
        errors[column] = fits[column]["error"] * fits[column]["leeway"]
    return True


@inline
def _regress(group: Record, fits: Array, errors: Floats, misses: Array) -> float:
    """Fill in the misses, and return the largest deviation."""
    covariance = group["covariance"]
    precision = group["precision"]
    furthest = 0.0
    if group["seen"] < _SOLVE_EVERY:
        return furthest
    for column in range(len(errors)):
        if not covariance[column, column]:
            continue
        weighted = 0.0
        for other in range(len(errors)):
            weighted += precision[column, other] * errors[other]
        deviation = weighted / np.sqrt(precision[column, column])
        furthest = max(furthest, abs(deviation))
        if precision[column, column] * covariance[column, column] * _MAX_UNEXPLAINED > 1:
            misses[column]["size"] = weighted / precision[column, column] * fits[column]["unit"]
            misses[column]["deviation"] = deviation / fits[column]["leeway"]
    return furthest


@inline
def _learn(group: Record, errors: Floats, furthest: float) -> None:
    group["run"] = group["run"] + 1 if furthest > _OUTLIER else max(group["run"] - 1, 0)
    if group["seen"] > _PATIENCE and 1 < group["run"] < _PATIENCE:
        return
    group["seen"] += 1
    covariance = group["covariance"]
    weight = 1 / min(group["seen"], _MEMORY)
    damping = (_OUTLIER / max(furthest, _OUTLIER)) ** 2
    for column in range(len(errors)):
        for other in range(len(errors)):
            product = damping * errors[column] * errors[other]
            covariance[column, other] += weight * (product - covariance[column, other])
    if not group["seen"] % _SOLVE_EVERY:
        _invert(covariance, group["precision"], len(errors))


@inline
def _invert(covariance: Floats, precision: Floats, size: int) -> None:
    """Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting."""
    for row in range(size):
        for column in range(size):
            precision[row, column] = covariance[row, column]
        precision[row, row] = covariance[row, row] * (1 + _RIDGE) or 1.0
    for pivot in range(size):
        divisor = precision[pivot, pivot]
        precision[pivot, pivot] = 1.0
        for column in range(size):
            precision[pivot, column] /= divisor
        for row in range(size):
            if row != pivot:
                factor = precision[row, pivot]
                precision[row, pivot] = 0.0
                for column in range(size):
                    precision[row, column] -= factor * precision[pivot, column]
