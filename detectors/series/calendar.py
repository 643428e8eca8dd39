"""What a series did at this time of the last days, or of the last weeks."""

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.series.cadence import DAY, MOST_BINS, WEEK
from detectors.series.consensus import MOST_CYCLES, Scale, consensus
from detectors.series.stage import Record

# What is kept of each bin: the mean value, and the furthest that one lay from the level and from what was expected.
VALUE, SWING, ERROR = range(3)
_CYCLES = MOST_CYCLES, 3  # days and weeks: enough that one incident is outvoted
_DAILY_SLACK = 4  # bins by which a habit may be early or late, where bins are shortest

_OPEN_BIN = np.dtype([("bin", np.int64), ("count", np.int64), ("seen", np.float64, (3,)), ("usual", np.float64, (3,))])
CALENDAR = [
    ("open_bins", _OPEN_BIN, (2,)),
    ("days", np.float32, (MOST_BINS[DAY], 3, _CYCLES[DAY])),
    ("weeks", np.float32, (MOST_BINS[WEEK], 3, _CYCLES[WEEK])),
]


@inline
def look_up(
    table: Array, open_bin: Record, moment: Record, season: int, scale: Scale, past: Floats, usual: Floats
) -> None:
    """Fill `usual` for a moment, with NaN for what is unknown. A point in order turns the calendar to its bin.

    `past` is room for a value from each cycle.
    """
    bins, current = moment["bins"][season], moment["bin"][season]
    if not bins:
        usual[:] = np.nan
    elif current == open_bin["bin"] and open_bin["count"]:
        for kind in range(3):
            usual[kind] = open_bin["usual"][kind]
    else:
        if moment["in_order"] and open_bin["count"]:
            _file(table, bins, open_bin)
        for cycle in range(table.shape[2]):
            past[cycle] = table[current % bins, VALUE, cycle]
        usual[VALUE] = consensus(past, table.shape[2], scale)
        _habits(table, bins, current, usual)
        if moment["in_order"]:
            open_bin["bin"] = current
            for kind in range(3):
                open_bin["usual"][kind] = usual[kind]


@inline
def _file(table: Array, bins: int, open_bin: Record) -> None:
    cycle, phase = divmod(open_bin["bin"], bins)
    open_bin["seen"][VALUE] /= open_bin["count"]
    open_bin["count"] = 0
    for kind in range(3):
        table[phase, kind, cycle % table.shape[2]] = open_bin["seen"][kind]
        open_bin["seen"][kind] = 0.0


@inline
def _habits(table: Array, bins: int, current: int, usual: Array) -> None:
    """A swing or an error is usual if most cycles, and at least two, had one near this time."""
    slack = _DAILY_SLACK if bins == MOST_BINS[DAY] else 1 if bins > 12 else 0
    first = (current - slack) % bins
    for kind in (SWING, ERROR):
        count, highest, second, third = 0, -1.0, -1.0, -1.0
        for cycle in range(table.shape[2]):
            peak = -1.0
            for near in range(first, first + 2 * slack + 1):
                seen = table[near if near < bins else near - bins, kind, cycle]
                peak = seen if seen > peak else peak
            count += peak >= 0
            highest, second, third = max(highest, peak), max(second, min(highest, peak)), max(third, min(second, peak))
        usual[kind] = np.nan if count < 2 else second if count < 4 else third


@inline
def note(open_bin: Record, value: float, swing: float, error: float) -> None:
    seen = open_bin["seen"]
    open_bin["count"] += 1
    seen[VALUE] += value
    seen[SWING], seen[ERROR] = max(seen[SWING], abs(swing)), max(seen[ERROR], abs(error))
