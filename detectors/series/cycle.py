"""A season of the series' own, which need not be the calendar's."""

import numpy as np

from detectors.arrays import Array, Floats, inline, kernel
from detectors.seasons import find_periods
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
def note(series: Array, tick: int, value: float, seen: int) -> bool:
    """Remember a value, look for the period when that is due, and tell whether it changed."""
    for skipped in range(max(series["tick"] + 1, tick - _HISTORY), tick):
        series["history"][skipped % _HISTORY] = np.nan
    series["history"][tick % _HISTORY], series["tick"] = value, tick
    if seen < series["search_at"]:
        return False
    series["search_at"] = seen + min(seen, _MOST_BETWEEN_SEARCHES)
    period = _longest_period(series["history"], tick, min(tick - series["first_tick"] + 1, _HISTORY))
    # An incident can hide a season from one search. One that has really gone loses its weight in the baseline.
    changed = period not in (0, series["period"])
    if changed:
        series["period"] = period
    return changed


@kernel
def _longest_period(history: Array, tick: int, length: int) -> int:
    values = np.empty(length)
    for index in range(length):
        values[index] = history[(tick - length + 1 + index) % _HISTORY]
    periods = find_periods(values, np.zeros(0, np.int64))
    return int(periods[-1]) if len(periods) else 0
