"""Keeps a live series' daily and weekly seasons on the wall clock, when that is put forward or back."""

import numpy as np

from detectors.arrays import Array, Floats, inline
from detectors.forecast.track import steps_between
from detectors.numerics.timestamps import DAY

CLOCK = np.dtype([("time", "i8"), ("offset", "i8")])
"""Of the last point: its time, which is 0 if there is none, and how far the wall clock was ahead of UTC."""


@inline
def follow(clock: Array, track: Array, ring: Floats, form: Array, offset: int) -> None:
    """Call after each point is placed. A series with no such season stays on UTC, so that its trend has no kink."""
    change = offset - int(clock["offset"])
    elapsed = int(track["time"] - clock["time"])
    has_a_past = clock["time"] and track["seen"] > 1
    clock["time"] = track["time"]
    clock["offset"] = offset
    step = int(track["step"])
    if not (change and has_a_past and step and is_on_wall_clock(form, step)):
        return
    if step <= abs(change) or (elapsed + change) % step == 0:
        _move_last(track, ring, steps_between(elapsed + change, step) - steps_between(elapsed, step))


@inline
def is_on_wall_clock(form: Array, step: int) -> bool:
    return _is_whole_days(int(form["short"]), step) or _is_whole_days(int(form["long"]), step)


@inline
def _is_whole_days(period: int, step: int) -> bool:
    return period > 1 and period * step % DAY == 0


@inline
def _move_last(track: Array, ring: Floats, steps: int) -> None:
    """A skipped hour becomes a gap, and a repeated one replaces the first."""
    last = track["filled"] - 1
    target = max(last + steps, 0)
    value = ring[last % len(ring)]
    for at in range(min(last, target), max(last, target) + 1):
        ring[at % len(ring)] = np.nan
    ring[target % len(ring)] = value
    track["filled"] = target + 1
