"""Per-series state as one plain array for each part, since a kernel is compiled anew for a field of a record."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from detectors.arrays import Array, Ints, grown

Parts = dict[str, Array]


def no_series(**parts: tuple[DTypeLike, tuple[int, ...]]) -> Parts:
    """From each part's type, and its shape for one series. The first two axes are the key and the column."""
    return {name: np.zeros((0, 0, *shape), kind) for name, (kind, shape) in parts.items()}


def with_room(parts: Mapping[str, Array], keys: Ints, columns: int) -> Parts:
    """The parts, with a row for each of the keys. The first call gives the empty ones their columns."""
    roomy = {}
    for name, part in parts.items():
        by_column = part.reshape(len(part), columns, *part.shape[2:])
        roomy[name] = grown(by_column, keys)
    return roomy
