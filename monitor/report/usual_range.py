"""A band for the buckets whose total no detector judges, since a single payment makes up much of it."""

import numpy as np
import pandas as pd

from detectors.arrays import Array, Floats

_MAX_CLASSES = 24  # of volume
_MIN_BUCKETS = 200  # in a class, so that some lie beyond each end of its band
_COUNT = 0  # the column


def usual_range(buckets: Array, column: int, drawn: Array) -> tuple[Floats, Floats]:
    """For each drawn bucket, the middle 95% of this measure over all `buckets` that were expected to be as busy."""
    volumes = buckets["expected"][:, _COUNT]
    values = buckets["values"][:, column]
    known = np.isfinite(volumes) & np.isfinite(values)
    classes = min(int(known.sum()) // _MIN_BUCKETS, _MAX_CLASSES)
    if not classes:
        return np.full(len(drawn), np.nan), np.full(len(drawn), np.nan)
    edges = np.quantile(volumes[known], np.arange(1, classes) / classes)
    by_class = pd.Series(values[known]).groupby(edges.searchsorted(volumes[known]))
    own_volumes = drawn["expected"][:, _COUNT]
    own_classes = np.where(np.isnan(own_volumes), -1, edges.searchsorted(own_volumes))
    lower, upper = (by_class.quantile(share).reindex(own_classes).to_numpy() for share in (0.025, 0.975))
    return lower, upper
