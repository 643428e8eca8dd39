"""Between UTC and a zone's wall clock. Both are microseconds since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Ints


def wall_clock(times: Ints, zone: str) -> Ints:
    """
    >>> wall_clock(np.array([0]), "Europe/Berlin") // 3_600_000_000
    array([1])
    """
    if zone == "UTC":
        return times
    return _microseconds(pc.local_timestamp(pa.array(times, pa.timestamp("us", zone))))


def from_wall_clock(times: Ints, zone: str) -> Ints:
    """An hour that the clock shows twice is taken as the first; one that it skips, as the moment of the skip."""
    if zone == "UTC":
        return times
    stamps = pa.array(times, pa.timestamp("us"))
    return _microseconds(pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest"))


def _microseconds(stamps: pa.Array) -> Ints:
    return np.array(stamps.cast(pa.int64()))
