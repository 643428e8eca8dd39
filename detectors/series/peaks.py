"""Block maxima: the peak that each of several measures reached in each block of points, and their quantiles."""

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.numerics.windows import push_front
from detectors.series import codes
from detectors.series.stage import Record, ewma

# The median peak, the ninth decile, the highest, and the ninth decile's mean over a far longer time.
TYPICAL, HIGH, RECORD, LIFELONG = range(4)
_LIFE, _MAX_LEARNED = 1024, 2.0  # blocks; and the most that one of them counts for, in times that mean
_KEPT, _MIN_KEPT = 96, 4  # blocks
_START = 0.4  # the share of the blocks so far that may be forgotten
_SHORTEST, _LONGEST, _SHARE_OF_AGE = 8, 32, 1 / 24  # the points of a block
_PATIENCE = 10  # times its usual length, at which a block ends in any case, and the change is learned
_MAX_DELAY = 4  # blocks before a peak counts as the record, so that a fault is not compared with its own start


def layout(measures: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            *((name, np.int64) for name in ("seen", "blocks", "length", "overdue")),
            ("open", np.float32, (measures,)),
            ("quantiles", np.float32, (measures, 4)),
            ("kept", np.int16, (measures, _KEPT)),  # newest first
        ]
    )


@inline
def are_known(peaks: Record) -> bool:
    return bool(peaks["blocks"] >= _MIN_KEPT)


@inline
def add(peaks: Record, sizes: Floats, is_unusual: bool, forgets_start: bool) -> None:
    """Take one point's measures. A block does not end at an unusual point, so that a lasting fault is one peak.

    With `forgets_start`, the first blocks leave the quantiles long before they leave those that are kept.
    """
    for measure in range(len(sizes)):
        if not peaks["length"] or sizes[measure] > peaks["open"][measure]:
            peaks["open"][measure] = sizes[measure]
    peaks["seen"] += 1
    peaks["length"] += 1
    due = min(max(peaks["seen"] * _SHARE_OF_AGE, _SHORTEST), _LONGEST)
    if is_unusual and not peaks["overdue"]:
        due *= _PATIENCE
    if peaks["length"] >= due:
        peaks["overdue"] = is_unusual
        peaks["blocks"] += 1
        count = peaks["blocks"] - int(peaks["blocks"] * _START) if forgets_start else peaks["blocks"]
        for measure in range(len(sizes)):
            _close_block(peaks, measure, min(count, _KEPT))
        peaks["length"] = 0


@inline
def _close_block(peaks: Record, measure: int, count: int) -> None:
    """The quantiles are those of the latest `count` blocks."""
    newest = peaks["blocks"] - 1
    push_front(peaks["kept"][measure], codes.encode_upwards(peaks["open"][measure]))
    kept = peaks["kept"][measure, :count]
    quantiles = peaks["quantiles"][measure]
    high = record = _select(kept, round(0.9 * (count - 1)))
    for age in range(min(_MAX_DELAY, newest // _SHORTEST), count):
        record = max(record, kept[age])
    quantiles[TYPICAL] = codes.decode(_select(kept, (count - 1) // 2))
    quantiles[HIGH] = codes.decode(high)
    quantiles[RECORD] = codes.decode(record)
    if newest < _KEPT or not quantiles[LIFELONG]:
        quantiles[LIFELONG] = quantiles[HIGH]
    else:
        winsorized = min(quantiles[HIGH], _MAX_LEARNED * quantiles[LIFELONG])
        quantiles[LIFELONG] = ewma(quantiles[LIFELONG], winsorized, _LIFE, newest)


@inline
def _select(kept: Array, rank: int) -> int:
    """The code that has `rank` others before it in order. Counting is vectorised, so bisection beats a sort."""
    low, high = -codes.MAX_CODE, codes.MAX_CODE
    while low < high:
        middle = (low + high) // 2
        count = 0
        for index in range(len(kept)):
            count += kept[index] <= middle  # without a branch
        if count > rank:
            high = middle
        else:
            low = middle + 1
    return low
