"""Fewer points that draw the same picture. A line keeps only its peaks in each stretch."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Array, Ints


def peaks(stretch: Ints, columns: Sequence[Array]) -> Ints:
    """The rows, in order, where a column is highest within its stretch. Stretches are numbered from 0.

    >>> peaks(np.array([0, 0, 0, 1, 1, 2]), [np.array([2, 9, 3, 1, 1, np.nan])]).tolist()
    [1, 3, 5]
    """
    count = int(stretch.max(initial=-1)) + 1
    kept = np.zeros(len(stretch) + 1, np.bool_)  # the last place takes the stretches that have no row
    for column in columns:
        column = np.where(np.isnan(column), -np.inf, column)
        best = np.full(count, -np.inf)
        peak_row = np.full(count, len(stretch))
        np.maximum.at(best, stretch, column)
        rows = np.flatnonzero(column == best[stretch])
        np.minimum.at(peak_row, stretch[rows], rows)
        kept[peak_row] = True
    return np.flatnonzero(kept[:-1])


def thinned(max_rows: int, *columns: Array, x: Ints | None = None) -> Ints:
    """About so many rows of one series: its two ends, and its peaks. A column's negative keeps its dips.

    Given the sorted `x`, a quiet time gets as many rows as its width deserves.
    """
    count = len(columns[0])
    if count <= max_rows:
        return np.arange(count)
    stretches = max(max_rows // len(columns), 1)
    stretch = np.arange(count) * stretches // count
    if x is not None and x[-1] > x[0]:
        # A quarter of the stretches go by the count of rows, and the others by width.
        position = (x - x[0]) / (x[-1] - x[0])
        stretch = stretch // 4 + (position * (stretches * 3 // 4)).astype(np.int64)
    return np.union1d(peaks(stretch, columns), [0, count - 1])


def sampled_by_group(max_rows: int, groups: Array) -> Ints:
    """Rows of a scatter plot, whose cloud would be distorted by peaks alone. A small group is kept whole.

    >>> sampled_by_group(4, np.array(list("aaaabaaa"))).tolist()
    [0, 4, 7]
    """
    names = np.unique(groups)
    max_per_group = max(max_rows // len(names), 1)
    kept = []
    for name in names:
        rows = np.flatnonzero(groups == name)
        evenly_spaced = np.linspace(0, len(rows) - 1, min(len(rows), max_per_group))
        kept.append(rows[evenly_spaced.round().astype(np.int64)])
    return np.sort(np.concatenate(kept))
