"""Each key's step, and where each of its points falls in the day and the week."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, in_place, inline
from detectors.contract import Rows, Times
from detectors.numerics.timestamps import extend_stray_run, is_stray, record_gap
from detectors.series.stage import Record, Stage, clear

DAY = 0
WEEK = 1
MAX_BINS = (288, 336)  # five minutes and half an hour
_LENGTHS = (86_400_000_000, 7 * 86_400_000_000)

_GAPS = 7  # whose median is the step
_MAX_STEPS_AHEAD = 64  # a longer gap needs confirming
_MAX_STEPS_BEHIND = 2  # jitter, which still counts as in order
_CONFIRMATIONS_AHEAD = 2  # a time far ahead is accepted once the next agrees
_CONFIRMATIONS_BEHIND = 8  # late points in a row, after which it is the clock that was wrong
_OTHER_STEP = 3.0  # a gap this many times longer or shorter speaks for another step
_MIN_DOUBT = 32
_MAX_DOUBT = 2048

MOMENT = np.dtype(
    [
        ("in_order", np.bool_),
        ("restart", np.bool_),
        ("elapsed", np.float64),  # steps since the key's last point
        ("tick", np.int64),  # steps since its first
        ("day", np.float64),  # steps in a day; 0 while unknown
        ("bins", np.int64, (2,)),  # in a day and in a week; 0 where the step is too long for that season
        ("bin", np.int64, (2,)),  # counted from 1970
    ]
)


class Cadence(Stage):
    """A key whose step changes for good starts over."""

    layout = np.dtype(
        [(name, np.int64) for name in ("seen", "latest", "previous", "strays", "step", "doubt", "tick", "gaps_seen")]
        + [("gaps", np.int64, (_GAPS,)), ("bins", np.int64, (2,)), ("origin", np.int64, (2,))]
    )

    def place(self, rows: Rows, usable: Bools, times: Times | None) -> Array:
        """A `MOMENT` for each row. Without times, each is one step after the last, and there is no calendar."""
        moments = np.zeros(len(usable), MOMENT)
        none = np.empty(0, np.int64)
        utc, wall = times or (none, none)
        _place(rows.keys, rows.fresh, usable, utc, wall, self._records_for(rows.keys, 1), moments)
        return moments


@in_place
def _place(keys: Ints, fresh: Bools, usable: Bools, times: Ints, wall: Ints, records: Array, moments: Array) -> None:
    for row in range(len(keys)):
        clock, moment = records[keys[row], 0], moments[row]
        if fresh[row] or clock["doubt"] > min(max(clock["seen"] // 2, _MIN_DOUBT), _MAX_DOUBT):
            clear(records, keys[row], 0)
            moment["restart"] = True
        if not usable[row]:
            continue
        moment["in_order"] = not len(times) or _believed(clock, times[row])
        moment["elapsed"] = 1.0
        if moment["in_order"]:
            if len(times):
                moment["elapsed"] = _advance(clock, times[row], wall[row])
            clock["tick"] += round(moment["elapsed"])
            clock["seen"] += 1
        moment["tick"] = clock["tick"]
        if clock["step"]:
            moment["day"] = _LENGTHS[DAY] / clock["step"]
            if not moment["in_order"]:
                moment["tick"] += round((times[row] - clock["latest"]) / clock["step"])
            for season in (DAY, WEEK):
                cycle, phase = divmod(wall[row] - clock["origin"][season], _LENGTHS[season])
                bins = clock["bins"][season]
                moment["bins"][season] = bins
                moment["bin"][season] = cycle * bins + phase * bins // _LENGTHS[season]


@inline
def _believed(clock: Record, time: int) -> bool:
    """Whether a point carries the series on, and is neither late nor alone in the future."""
    if time < clock["previous"]:  # only times that rise confirm each other
        clock["strays"] = 0
    clock["previous"] = time
    step = clock["step"]
    if not step:
        return True
    gap = time - clock["latest"]
    run = extend_stray_run(clock["strays"], gap, max_behind=_MAX_STEPS_BEHIND * step, max_ahead=_MAX_STEPS_AHEAD * step)
    if is_stray(run, confirmations_behind=_CONFIRMATIONS_BEHIND, confirmations_ahead=_CONFIRMATIONS_AHEAD):
        clock["strays"] = run
        return False
    clock["strays"] = 0
    if run < 0:
        clock["latest"] = time
    return True


@inline
def _advance(clock: Record, time: int, wall: int) -> float:
    """Move the clock on, learn the step, and return the steps that have passed."""
    gap = time - clock["latest"] if clock["seen"] else 0
    if clock["step"]:
        elapsed = max(gap, 0) / clock["step"]
        if gap > 0:
            clock["latest"] = time
            clock["doubt"] = max(clock["doubt"] + (-1 if 1 / _OTHER_STEP < elapsed < _OTHER_STEP else 1), 0)
        return float(elapsed)
    clock["latest"] = time
    if gap > 0:
        step = record_gap(clock["gaps"], clock["gaps_seen"], gap)
        clock["gaps_seen"] += 1
        if step:
            _adopt(clock, step, wall)
    return 1.0


@inline
def _adopt(clock: Record, step: int, wall: int) -> None:
    """Lay out the bins so that no point falls on an edge, where jitter would move it to the next bin."""
    clock["step"] = step
    for season in (DAY, WEEK):
        steps = round(_LENGTHS[season] / step)
        clock["bins"][season] = min(steps, MAX_BINS[season]) if steps > 2 else 0
        width = _LENGTHS[season] // max(steps, 1)
        clock["origin"][season] = wall % max(width, 1) - width // 2
