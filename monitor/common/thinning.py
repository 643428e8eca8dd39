"""Fewer points that draw the same picture: with its extremes, its spikes, its gaps and the lone points between them."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Array, Floats, Ints

_SPIKE_SHARE = 8  # one row in so many is for the sharpest turns, which may lie several to a stretch
_GAP_SHARE = 6  # and there is one gap for so many rows
_EXTREME_SHARE = 20  # of a scatter plot's rows, for each end of each axis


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


def thinned(max_rows: int, line: Floats, x: Ints | None = None) -> Ints:
    """About so many rows of a line, which is NaN in its gaps. One with no more points than that keeps them all.

    Given the sorted `x`, a quiet time gets as many rows as its width deserves.

    >>> thinned(3, np.array([np.nan, np.nan, 1, np.nan, np.nan, np.nan, 2, 3])).tolist()
    [2, 3, 6, 7]
    """
    known = np.flatnonzero(np.isfinite(line))
    before_gaps = np.flatnonzero(np.diff(known) > 1)
    if len(known) <= max_rows:
        return np.union1d(known, known[before_gaps] + 1)
    values = line[known]
    places = known if x is None else x[known]
    longest = before_gaps[_largest(np.diff(places)[before_gaps], max_rows // _GAP_SHARE)]
    sharpest = 1 + _largest(np.abs(np.diff(values / 4, 2)), max_rows // _SPIKE_SHARE)
    extremes = peaks(_stretches(places, max((max_rows - len(sharpest)) // 2, 1)), [values, -values])
    kept = np.concatenate([[0, len(known) - 1], extremes, sharpest, longest, longest + 1])
    return np.union1d(known[kept], known[longest] + 1)


def sampled_by_group(max_rows: int, groups: Array, *axes: Array) -> Ints:
    """Rows of a scatter plot, whose cloud would be distorted by peaks alone. Small groups and the ends of `axes` stay.

    >>> sampled_by_group(4, np.array(list("aaaabaaa"))).tolist()
    [0, 4, 7]
    """
    names = np.unique(groups)
    kept = [_largest(side, max_rows // _EXTREME_SHARE) for axis in axes for side in (axis, -axis)]
    max_per_group = max((max_rows - sum(map(len, kept))) // len(names), 1)
    for name in names:
        rows = np.flatnonzero(groups == name)
        evenly_spaced = np.linspace(0, len(rows) - 1, min(len(rows), max_per_group))
        kept.append(rows[evenly_spaced.round().astype(np.int64)])
    return np.unique(np.concatenate(kept))


def _stretches(places: Ints, count: int) -> Ints:
    """A quarter of them go by the number of rows, and the others by width."""
    by_rows = np.arange(len(places)) * count // len(places)
    if places[-1] == places[0]:
        return by_rows
    position = (places - places[0]) / (places[-1] - places[0])
    return np.asarray(by_rows // 4 + (position * (count * 3 // 4)).astype(np.int64))


def _largest(values: Array, count: int) -> Ints:
    return np.argsort(-values, kind="stable")[:count]
