"""A model that has seen few values cannot be sure of anything."""

import numpy as np

from detectors.arrays import Floats

_VALUES_A_DEGREE = 10  # of freedom; far more than one, since the values come from models that are young too
_GROWN_UP = 2048  # values, after which the correction at a surprise of 3 is under 0.1


def tempered_deviations(deviations: Floats, seen: int) -> Floats:
    """Reads each deviation as Student's t, and gives about the normal one that is as rare.

    `seen` is the number of values before these. NaN is none.

    >>> [tempered_deviations(np.array([6.0]), seen).round(1).item() for seen in (4, 300, 20_000)]
    [1.5, 4.9, 6.0]
    """
    if seen >= _GROWN_UP:
        return deviations
    return np.asarray(np.copysign(np.sqrt(_tempered(deviations**2, seen)), deviations))


def tempered_surprises(surprises: Floats, seen: int) -> Floats:
    """The same for surprises, of which one is as much as 2 ln 10 of a deviation's square."""
    if seen >= _GROWN_UP:
        return surprises
    return _tempered(surprises, seen, unit=2 * np.log(10))


def _tempered(squares: Floats, seen: int, unit: float = 1.0) -> Floats:
    counts = seen + np.cumsum(~np.isnan(squares))
    degrees = np.maximum(counts, 1) / _VALUES_A_DEGREE / unit
    return np.where(counts > _GROWN_UP, squares, degrees * np.log1p(squares / degrees))
