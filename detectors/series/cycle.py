"""A season of the series' own, which need not be the calendar's."""

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.numerics.seasons import NO_HINTS, find_periods
from detectors.series import codes
from detectors.series.consensus import MAX_CYCLES, Scale, consensus
from detectors.series.stage import Record

_HISTORY = 1024  # steps; a period is found once three cycles fit in it
_FIRST_SEARCH = 80
_MAX_BETWEEN_SEARCHES = 4096
_BLUR = 0.02

CYCLE = [
    *((name, np.int64) for name in ("period", "tick", "first_tick", "search_at")),
    ("history", np.int16, (_HISTORY,)),
]


@inline
def begin(series: Record, tick: int) -> None:
    series["history"][:] = codes.MISSING
    series["tick"] = tick
    series["first_tick"] = tick
    series["search_at"] = _FIRST_SEARCH


@inline
def usual(series: Record, tick: int, scale: Scale, past: Floats) -> float:
    """The value at this phase of the last cycles, or NaN. `past` is room for them."""
    if not series["period"]:
        return np.nan
    for cycle in range(MAX_CYCLES):
        then = tick - (cycle + 1) * series["period"]
        is_kept = 0 <= series["tick"] - then < _HISTORY
        past[cycle] = codes.decode(series["history"][then % _HISTORY]) if is_kept else np.nan
    return consensus(past, MAX_CYCLES, scale)


@inline
def note(series: Record, tick: int, value: float) -> None:
    for skipped in range(max(series["tick"] + 1, tick - _HISTORY), tick):
        series["history"][skipped % _HISTORY] = codes.MISSING
    series["history"][tick % _HISTORY] = codes.encode(value)
    series["tick"] = tick


def search(series: Record, day: float) -> bool:
    """Look for the period, set when to look next, and tell whether it changed. A `day` has so many steps."""
    seen, tick = int(series["seen"]), int(series["tick"])
    series["search_at"] = seen + min(seen * 2 // 3, _MAX_BETWEEN_SEARCHES)
    ticks = np.arange(max(int(series["first_tick"]), tick - _HISTORY) + 1, tick + 1)
    if len(ticks) < _FIRST_SEARCH // 2:
        return False
    found = find_periods(_decoded(series["history"][ticks % _HISTORY]), NO_HINTS).tolist()
    periods = [period for period in found if not _follows_the_clock(period, day)]
    # An incident can hide a season from one search. One that has really gone loses its weight in the baseline.
    if not periods or periods[-1] == series["period"]:
        return False
    series["period"] = periods[-1]
    return True


@kernel
def _decoded(history: Array) -> Floats:
    values = np.empty(len(history))
    for index in range(len(history)):
        values[index] = codes.decode(history[index])
    return values


def _follows_the_clock(period: int, day: float) -> bool:
    """Whole days, and the halves, thirds and quarters of one, are left to the calendar, which knows summer time."""
    return day > 2 and any(abs(period / day - days) < _BLUR * days for days in (1 / 4, 1 / 3, 1 / 2, *range(1, 8)))
