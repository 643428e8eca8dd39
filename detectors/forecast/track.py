"""Puts a live series on its grid as it arrives, in a ring of bounded size."""

import numpy as np

from detectors.arrays import Array, Floats, Ints, inline, kernel
from detectors.numerics.timestamps import extend_stray_run, is_stray, record_gap, round_step
from detectors.numerics.windows import push_front

GAPS = 15  # the latest gaps between points, whose median is the step
TRACK = np.dtype(
    [
        ("seen", "i8"),  # points
        ("filled", "i8"),  # steps
        ("gaps", "i8"),  # how many have been recorded
        ("step", "i8"),  # 0 while unknown
        ("time", "i8"),  # of the last step
        ("arrived", "i8"),  # the time of the last point
        ("merged", "i8"),  # points whose mean the last step holds
        ("negative", "i8"),  # whether any value was
        ("ahead", "i8"),  # strays in a row
        ("behind", "i8"),
        ("off_step", "i8"),  # windows of gaps in a row that spoke for another step
    ]
)
PAUSES = 3  # the latest lengths of long gaps, such as a night's and a weekend's

_MAX_STEPS_AHEAD = 8  # a longer gap needs confirming
_CONFIRMATIONS_AHEAD = 3  # points in a row, since one alone may carry a wrong time
_CONFIRMATIONS_BEHIND = 32  # more, since going back discards the history
_OFF_STEP_RATIO = 1.9  # catches a step that has doubled or halved
_CONFIRMATIONS_OFF_STEP = 6  # windows of gaps


@inline
def restart(track: Array) -> None:
    track["seen"] = track["filled"] = track["gaps"] = track["step"] = track["off_step"] = 0


@inline
def steps_between(elapsed: int, step: int) -> int:
    return (elapsed + step // 2) // step


@kernel
def place(track: Array, ring: Floats, gaps: Ints, time: int, value: float, is_expected: bool) -> bool:
    """Add a point, unless it is late or lies far ahead alone. Until the step is known, points count as even.

    A point that `is_expected` after a long gap needs no confirming.
    """
    elapsed = time - track["time"]
    step = int(track["step"])
    advance = steps_between(elapsed, step) if step else np.sign(elapsed)
    if track["seen"]:
        if not is_expected and _reject_stray(track, advance):
            return False
        if advance < 0 or advance >= len(ring) // 2 or track["off_step"] >= _CONFIRMATIONS_OFF_STEP:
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
    if advance:
        track["merged"] = 1
        ring[last] = value
        # Counting from the latest point keeps a step that is slightly off from adding up to a false gap.
        track["time"] = time
    else:
        track["merged"] += 1
        ring[last] += (value - ring[last]) / track["merged"]
    if track["seen"] > 1 and time > track["arrived"]:
        _learn_step(track, gaps, time - track["arrived"])
    track["arrived"] = time
    return True


@inline
def ends_usual_pause(track: Array, pauses: Ints, time: int) -> bool:
    """Whether the gap before a point is long, and as long as an earlier one. If not, its length is noted."""
    gap, step = time - track["time"], track["step"]
    if not step or gap <= _MAX_STEPS_AHEAD * step or track["ahead"]:
        return False
    for pause in pauses:
        if abs(gap - pause) <= max(step, pause // 10):
            return True
    push_front(pauses, gap)
    return False


@inline
def _reject_stray(track: Array, advance: int) -> bool:
    run = extend_stray_run(track["ahead"] - track["behind"], advance, max_behind=0, max_ahead=_MAX_STEPS_AHEAD)
    track["ahead"] = max(run, 0)
    track["behind"] = max(-run, 0)
    return is_stray(run, confirmations_behind=_CONFIRMATIONS_BEHIND, confirmations_ahead=_CONFIRMATIONS_AHEAD)


@inline
def _learn_step(track: Array, gaps: Ints, gap: int) -> None:
    measured = record_gap(gaps, int(track["gaps"]), gap)
    track["gaps"] += 1
    if not measured:
        return
    if not track["step"]:
        track["step"] = round_step(measured)
    if 1 / _OFF_STEP_RATIO < measured / track["step"] < _OFF_STEP_RATIO:
        track["off_step"] = 0
    else:
        track["off_step"] += 1


@kernel
def latest(track: Array, ring: Floats, max_points: int) -> Floats:
    """The latest points, oldest first, from a known one on."""
    first = max(track["filled"] - min(max_points, len(ring)), 0)
    while np.isnan(ring[first % len(ring)]):
        first += 1
    points = np.zeros(track["filled"] - first)
    at = first % len(ring)
    for index in range(len(points)):
        points[index] = ring[at]
        at = at + 1 if at + 1 < len(ring) else 0
    return points
