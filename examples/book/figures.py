"""A figure of the book or of its study notes, beside ours."""

from typing import Any, NamedTuple

import numpy as np


class Figure(NamedTuple):
    what: str
    book: Any
    ours: Any
    within: float | None = None
    """How far apart numbers may be. Without it they must be equal."""

    @property
    def agrees(self) -> bool:
        if self.within is None:
            return self.book == self.ours
        return np.shape(self.book) == np.shape(self.ours) and np.allclose(self.ours, self.book, 0, self.within)


def ids(result) -> list:
    return sorted(outlier["id"] for outlier in result["outliers"])
