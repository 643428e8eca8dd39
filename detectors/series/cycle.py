"""A season of the series' own, which need not be the calendar's."""

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.seasons import NO_HINTS, find_periods
from detectors.series.stage import trimmed_mean

_HISTORY = 1024  # steps; a period is found once three cycles fit in it
_FIRST_SEARCH, _MOST_BETWEEN_SEARCHES = 80, 4096
CYCLES = 5

CYCLE = [
    *((name, np.int64) for name in ("period", "tick", "first_tick", "search_at")),
    ("history", np.float32, (_HISTORY,)),
]


@inline
def begin(series: Array, tick: int) -> None:
    series["history"][:] = np.nan
    series["tick"], series["first_tick"], series["search_at"] = tick, tick, _FIRST_SEARCH


@inline
def usual(series: Array, tick: int, past: Floats) -> float:
    """The value at this phase of the last cycles, or NaN. `past` is room for them."""
    if not series["period"]:
        return np.nan
    for cycle in range(CYCLES):
        then = tick - (cycle + 1) * series["period"]
        past[cycle] = series["history"][then % _HISTORY] if 0 <= series["tick"] - then < _HISTORY else np.nan
    return trimmed_mean(past)


@inline
def note(series: Array, tick: int, value: float) -> None:
    for skipped in range(max(series["tick"] + 1, tick - _HISTORY), tick):
        series["history"][skipped % _HISTORY] = np.nan
    series["history"][tick % _HISTORY], series["tick"] = value, tick


def search(series: Array) -> bool:
    """Look for the period, set when to look next, and tell whether it changed."""
    seen, tick = int(series["seen"]), int(series["tick"])
    series["search_at"] = seen + min(seen, _MOST_BETWEEN_SEARCHES)
    ticks = np.arange(max(int(series["first_tick"]), tick - _HISTORY) + 1, tick + 1)
    periods = find_periods(series["history"][ticks % _HISTORY].astype(np.float64), NO_HINTS) if len(ticks) > 8 else ()
    # An incident can hide a season from one search. One that has really gone loses its weight in the baseline.
    if not len(periods) or periods[-1] == series["period"]:
        return False
    series["period"] = periods[-1]
    return True
