"""Fewer points that draw the same picture: of each stretch, those where a column is lowest and highest."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Array, Ints


def extremes(stretch: Ints, columns: Sequence[Array]) -> Ints:
    """The rows, in order, that hold each column's extremes within each stretch. Stretches are numbered from 0.

    >>> extremes(np.array([0, 0, 0, 0, 1]), [np.array([2.0, 9.0, 3.0, 1.0, np.nan])]).tolist()
    [1, 3]
    """
    count = int(stretch.max(initial=-1)) + 1
    kept = np.zeros(len(stretch) + 1, np.bool_)  # the last place takes the stretches with nothing to show
    for column in columns:
        for better in (np.fmin, np.fmax):
            best, holder = np.full(count, np.nan, column.dtype), np.full(count, len(stretch))
            better.at(best, stretch, column)
            rows = np.flatnonzero(column == best[stretch])
            np.minimum.at(holder, stretch[rows], rows)
            kept[holder] = True
    return np.flatnonzero(kept[:-1])


def thinned(columns: Sequence[Array], most: int) -> Ints:
    """At most about so many rows of one series, with its spikes and its two ends."""
    count = len(columns[0])
    if count <= most:
        return np.arange(count)
    stretches = max(most // (2 * len(columns)), 1)
    return np.union1d(extremes(np.arange(count) * stretches // count, columns), [0, count - 1])
