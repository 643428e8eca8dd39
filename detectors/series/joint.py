"""Judges each of a key's values by its others."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.series.kinds import APART, SPANS, STAYS_APART
from detectors.series.stage import Cells, clip
from detectors.state import Stateful

_MEMORY = 1024
_SOLVE_EVERY = 32
_RIDGE = 1e-4  # of each variance, so that values which are copies of each other can be solved for
_OUTLIER = 4.0
_RELATED = 0.7  # the most of a value's variance that the others may leave unexplained
_PATIENCE = 256  # rows in a run that break the relation, before it is learned anew

_COVARIANCE, _PRECISION = 0, 1


class Joint(Stateful):
    """Regresses each value's error on the others', which shows when values that move together stop doing so."""

    learned = ("records",)

    def __init__(self) -> None:
        self.records: Array = np.zeros(0)

    def measure(self, fits: Array, cells: Cells, measures: Floats) -> Floats:
        """Add to `measures`, and return how far each cell lies from what the others suggest, in its own units."""
        columns, misses = fits.shape[1], np.zeros(fits.shape)
        if columns > 1:
            if not len(self.records):
                counts = [("seen", np.int64), ("run", np.int64)]
                self.records = np.zeros(0, [*counts, ("leans", "f8", (columns,)), ("of", "f8", (2, columns, columns))])
            self.records = grown(self.records, cells.keys)
            records = self.records
            _measure(fits, *cells, records["seen"], records["run"], records["leans"], records["of"], measures, misses)
        return misses


@kernel
def _measure(
    fits: Array,
    keys: Ints,
    restart: Bools,
    in_order: Bools,
    seen: Ints,
    runs: Ints,
    leans: Floats,
    matrices: Floats,
    measures: Floats,
    misses: Floats,
) -> None:
    columns = fits.shape[1]
    errors = np.empty(columns)
    for row in range(len(fits)):
        key, complete = keys[row], in_order[row]
        covariance, precision = matrices[key, _COVARIANCE], matrices[key, _PRECISION]
        for column in range(columns):
            fit = fits[row, column]
            errors[column] = fit["error"] * fit["leeway"]
            complete &= not np.isnan(fit["expected"])
            if restart[row, column]:
                seen[key] = runs[key] = 0
                leans[key] = 0
        if not complete:
            continue
        furthest = 0.0
        for column in range(columns if seen[key] >= _SOLVE_EVERY else 0):
            miss = 0.0
            for other in range(columns):
                miss += precision[column, other] * errors[other] / precision[column, column]
            deviation = miss * np.sqrt(precision[column, column]) if covariance[column, column] else 0.0
            furthest = max(furthest, abs(deviation))
            deviation /= fits[row, column]["leeway"]
            leans[key, column] += (clip(deviation, _OUTLIER) - leans[key, column]) / SPANS[STAYS_APART]
            if precision[column, column] * covariance[column, column] * _RELATED > 1:
                measures[row, column, APART] = abs(deviation)
                measures[row, column, STAYS_APART] = abs(leans[key, column])
                misses[row, column] = miss * fits[row, column]["unit"]
        runs[key] = runs[key] + 1 if furthest > _OUTLIER else max(runs[key] - 1, 0)
        if seen[key] > _PATIENCE and 1 < runs[key] < _PATIENCE:
            continue
        if furthest > _OUTLIER:
            errors *= _OUTLIER / furthest
        seen[key] += 1
        weight = 1 / min(seen[key], _MEMORY)
        for column in range(columns):
            for other in range(columns):
                kept = (1 - weight) * covariance[column, other]
                covariance[column, other] = kept + weight * errors[column] * errors[other]
        if not seen[key] % _SOLVE_EVERY:
            _invert(covariance, precision)


@inline
def _invert(covariance: Floats, precision: Floats) -> None:
    """Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting."""
    size = len(covariance)
    for row in range(size):
        for column in range(size):
            precision[row, column] = covariance[row, column]
        precision[row, row] = covariance[row, row] * (1 + _RIDGE) or 1.0
    for pivot in range(size):
        divisor, precision[pivot, pivot] = precision[pivot, pivot], 1.0
        for column in range(size):
            precision[pivot, column] /= divisor
        for row in range(size):
            if row != pivot:
                factor, precision[row, pivot] = precision[row, pivot], 0.0
                for column in range(size):
                    precision[row, column] -= factor * precision[pivot, column]
