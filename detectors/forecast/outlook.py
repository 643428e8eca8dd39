"""Forecasts of many series as they arrive: a plan is learned rarely, and projected often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detectors.arrays import Array, Bools, Floats, Ints, kernel
from detectors.contract import at_least, checked
from detectors.forecast.departure import WATCHED
from detectors.forecast.forecaster import LEAN_PROFILE, learn
from detectors.forecast.plan import FORM, MAX_MEMBERS, MEMBER, Plan, project
from detectors.forecast.track import GAPS, TRACK, latest, place, restart
from detectors.numerics.series_arrays import Parts, no_series, with_room
from detectors.numerics.timestamps import calendar_periods
from detectors.state import Stateful

HISTORY = 2048  # steps
_FIRST_FIT = 32  # points
_GROWTH = 4  # of the count of points, from one scheduled fit to the next
_MAX_WAIT = 8192  # points between scheduled fits
_MIN_WAIT = 108  # points after a fit, before a departure may bring on another
_SETTLING = 192  # steps of the past, from which a filter finds its state again
_SETTLING_CYCLES = 10  # and so many of its longest lag of errors
_FITS = np.dtype(
    [
        ("due_at", "i8"),  # the count of points at which a fit is due
        ("free_at", "i8"),  # the count from which a departure brings one on
        ("wait", "i8"),  # from the last fit to that count
        ("start", "i8"),  # the plan's first step
        ("memory", "i8"),  # the steps that a projection reads
    ]
)


class Outlooks(NamedTuple):
    """A row for each forecast, in the order of the input; the last four have a column for each step ahead."""

    row: Ints
    column: Ints
    time: Ints
    point: Floats
    lower: Floats
    upper: Floats


class Outlook(Stateful):
    """Forecasts each column of each key, on a schedule of its own points. How rows are batched changes nothing.

    >>> minutes = np.arange(64)
    >>> made = Outlook(horizon=3).process(2.0 * minutes, times=minutes * 60_000_000)
    >>> made.row, made.point[-1].round(3)
    (array([31, 63]), array([128., 130., 132.]))

    Args:
        horizon: The steps ahead.
        every: The points between two forecasts of a series. The first comes once it has 32.
    """

    learned = ("series",)

    def __init__(self, *, horizon: int = 48, every: int = 32) -> None:
        at_least(1, horizon=horizon, every=every)
        self.horizon = horizon
        self.every = every
        self.series = no_series(
            track=(TRACK, ()),
            fits=(_FITS, ()),
            gaps=(np.int64, (GAPS,)),
            ring=(float, (HISTORY,)),
            form=(FORM, (1,)),
            members=(MEMBER, (MAX_MEMBERS,)),
            profile=(float, (LEAN_PROFILE,)),
            widths=(float, (horizon,)),
            usual=(float, (WATCHED,)),
        )

    def process(
        self, values: ArrayLike, keys: ArrayLike | None = None, fresh: ArrayLike | None = None, *, times: ArrayLike
    ) -> Outlooks:
        """Take the next rows as a `Detector` does, with their `times` in microseconds."""
        matrix, slots, renewed, _ = checked(values, keys, fresh)[0]
        stamps = np.array(times, np.int64)
        if stamps.shape != slots.shape:
            raise ValueError("each row needs one time")
        self.series = with_room(self.series, slots, matrix.shape[1])

        capacity = min(matrix.size, matrix.size // min(self.every, _FIRST_FIT) + self.series["track"].size)
        made = np.empty((capacity, 4), np.int64)  # each forecast's row, column, last time and step
        bands = np.empty((capacity, 3, self.horizon))
        given = matrix, slots, renewed, stamps
        cell = 0
        count = 0
        resumed = False
        while True:
            cell, count = _advance(*given, self.every, made, bands, cell, count, resumed, **self.series)
            if cell == matrix.size:
                break
            row, column = divmod(cell, matrix.shape[1])
            self._refit({name: part[slots[row], column] for name, part in self.series.items()})
            resumed = True
        rows, columns, last, step = made[:count].T.copy()
        future = last[:, None] + step[:, None] * np.arange(1, self.horizon + 1)
        return Outlooks(rows, columns, future, *bands[:count].transpose(1, 0, 2).copy())

    def _refit(self, series: Parts) -> None:
        track = series["track"]
        fits = series["fits"]
        history = latest(track, series["ring"], HISTORY)
        seen = int(track["seen"])
        hints = calendar_periods(int(track["step"]))
        plan = learn(history, self.horizon, hints, bool(track["negative"]), lean=True)[0]
        series["members"]["share"] = 0
        for name, part in zip(Plan._fields, plan, strict=True):
            series[name][: len(part)] = part
        fits["start"] = track["filled"] - len(history)
        lags = plan.members["lags"]
        of_errors = np.arange(lags.shape[1]) >= plan.members["levels"][:, None]
        fits["memory"] = _SETTLING + lags.max() + _SETTLING_CYCLES * lags[of_errors].max(initial=0)
        # A series that keeps leaving its plan waits ever longer, so that it cannot take all the time.
        scheduled = seen >= fits["due_at"]
        fits["wait"] = _MIN_WAIT if scheduled else 2 * fits["wait"]
        fits["free_at"] = seen + fits["wait"]
        if scheduled:
            fits["due_at"] = min(seen * _GROWTH, seen + _MAX_WAIT)


@kernel
def _advance(
    values: Floats,
    keys: Ints,
    fresh: Bools,
    times: Ints,
    every: int,
    made: Ints,
    bands: Floats,
    start: int,
    count: int,
    resumed: bool,
    track: Array,
    fits: Array,
    gaps: Ints,
    ring: Floats,
    form: Array,
    members: Array,
    profile: Floats,
    widths: Floats,
    usual: Floats,
) -> tuple[int, int]:
    """Go on from cell `start` to one whose series needs a fit, or to the end. Returns it, and the forecasts so far."""
    for cell in range(start, values.size):
        row, column = divmod(cell, values.shape[1])
        at = keys[row], column
        own = track[at]
        fit = fits[at]
        refitted = resumed and cell == start
        if not refitted:
            if fresh[row]:
                restart(own)
                own["negative"] = 0
            value = values[row, column]
            if np.isnan(value) or not place(own, ring[at], gaps[at], times[row], value):
                continue
            if own["seen"] == 1:
                fit["due_at"] = _FIRST_FIT
            is_ready = own["step"] > 0 and own["seen"] >= _FIRST_FIT
            if not is_ready or (own["seen"] - _FIRST_FIT) % every:
                continue
            if own["seen"] >= fit["due_at"]:
                return cell, count
        history = latest(own, ring[at], fit["memory"])
        plan = Plan(form[at], members[at], profile[at], widths[at], usual[at])
        plan.form[0]["floor"] = -np.inf if own["negative"] else 0.0
        departed = project(plan, history, own["filled"] - len(history) - fit["start"], bands[count])
        if departed and not refitted and own["seen"] >= fit["free_at"]:
            return cell, count
        made[count, 0] = row
        made[count, 1] = column
        made[count, 2] = own["time"]
        made[count, 3] = own["step"]
        count += 1
    return values.size, count
