"""Puts a live series on its grid as it arrives, in a ring of bounded size."""

import numpy as np

from detectors.arrays import Array, Floats, Ints, inline, kernel
from detectors.forecast.steps import round_step

GAPS = 15  # the latest gaps between points, whose median is the step
_PLACE = ("seen", "filled", "gaps", "step", "time", "arrived", "merged", "negative")
_RUNS = ("ahead", "behind", "off_step")
TRACK = np.dtype([(name, "i8") for name in (*_PLACE, *_RUNS)])
"""`seen` counts points and `filled` steps; `time` is that of the last step, which holds the mean of `merged` points."""

_SHORT_GAP = 8  # steps
_BELIEVED_AHEAD, _BELIEVED_BEHIND = 3, 32  # points in a row, since one alone may carry a wrong time
_OFF_STEP, _BELIEVED_OFF_STEP = 1.9, 6


@inline
def restart(track: Array) -> None:
    track["seen"] = track["filled"] = track["gaps"] = track["step"] = track["off_step"] = 0


@kernel
def place(track: Array, ring: Floats, gaps: Ints, time: int, value: float) -> bool:
    """Add a point, unless it is late or lies far ahead alone. Until the step is known, points count as even."""
    elapsed = time - track["time"]
    advance = (elapsed + track["step"] // 2) // track["step"] if track["step"] else (elapsed > 0) - (elapsed < 0)
    track["ahead"] = track["ahead"] + 1 if advance > _SHORT_GAP else 0
    track["behind"] = track["behind"] + 1 if advance < 0 else 0
    if track["seen"]:
        if 0 < track["ahead"] < _BELIEVED_AHEAD or 0 < track["behind"] < _BELIEVED_BEHIND:
            return False
        if advance < 0 or advance >= len(ring) // 2 or track["off_step"] >= _BELIEVED_OFF_STEP:
            restart(track)
    if not track["seen"]:
        advance = 1
    track["ahead"] = track["behind"] = 0
    track["seen"] += 1
    track["negative"] |= value < 0
    for _ in range(advance):
        ring[track["filled"] % len(ring)] = np.nan
        track["filled"] += 1
    last = (track["filled"] - 1) % len(ring)
    track["merged"] = 1 if advance else track["merged"] + 1
    ring[last] = value if advance else ring[last] + (value - ring[last]) / track["merged"]
    if advance:  # counting from the latest point keeps a step that is slightly off from adding up to a false gap
        track["time"] = time
    if track["seen"] > 1 and time > track["arrived"]:
        _note_gap(track, gaps, time - track["arrived"])
    track["arrived"] = time
    return True


@inline
def _note_gap(track: Array, gaps: Ints, gap: int) -> None:
    gaps[track["gaps"] % GAPS] = gap
    track["gaps"] += 1
    if track["gaps"] % GAPS:
        return
    middle = gaps[0]
    for each in gaps:
        smaller = larger = 0
        for other in gaps:
            smaller, larger = smaller + (other < each), larger + (other > each)
        if max(smaller, larger) <= GAPS // 2:
            middle = each
            break
    track["step"] = track["step"] or round_step(middle)
    track["off_step"] = 0 if 1 / _OFF_STEP < middle / track["step"] < _OFF_STEP else track["off_step"] + 1


@kernel
def latest(track: Array, ring: Floats, most: int) -> Floats:
    """At most so many of the latest points, oldest first, from a known one on."""
    first = max(track["filled"] - min(most, len(ring)), 0)
    while np.isnan(ring[first % len(ring)]):
        first += 1
    points, at = np.zeros(track["filled"] - first), first % len(ring)
    for index in range(len(points)):
        points[index] = ring[at]
        at = at + 1 if at + 1 < len(ring) else 0
    return points
