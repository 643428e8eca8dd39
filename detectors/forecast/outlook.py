"""Forecasts of many series as they arrive: a plan is learned rarely, and projected often."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detectors.arrays import Array, Bools, Floats, Ints, inline, kernel
from detectors.calendar import effects
from detectors.calendar.closed import closed_ahead, steps_in
from detectors.calendar.days import Calendar, calendar_with
from detectors.contract import at_least, checked
from detectors.forecast import clock_change, coarsen
from detectors.forecast.departure import WATCHED
from detectors.forecast.forecaster import LEAN_PROFILE, learn
from detectors.forecast.plan import FORM, MAX_MEMBERS, MEMBER, Plan, project
from detectors.forecast.track import GAPS, PAUSES, TRACK, ends_usual_pause, latest, place, restart
from detectors.numerics.series_arrays import Parts, no_series, with_room
from detectors.numerics.timestamps import DAY, WEEK, calendar_periods
from detectors.series.stage import clear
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
_SINCE = np.dtype([("points", "i8"), ("steps", "i8")])  # the last forecast


class Outlooks(NamedTuple):
    """A row for each forecast, in the order of the input; the last four have a column for each step ahead.

    A forecast of fewer steps than there are columns repeats its last. It is NaN where its series is closed.
    """

    row: Ints
    column: Ints
    stride: Ints
    """The steps from one forecast of the series to the next."""
    on_wall_clock: Bools
    """Its season follows the wall clock, so its times hold only until that is next put forward or back."""
    time: Ints
    point: Floats
    lower: Floats
    upper: Floats


class _Settings(NamedTuple):
    every: int
    span: int
    width: int
    """Of the steps that points are merged into; 0 for none."""


class Outlook(Stateful):
    """Forecasts each column of each key, on a schedule of its own points. How rows are batched changes nothing.

    >>> minutes = np.arange(64)
    >>> made = Outlook(horizon=3).process(2.0 * minutes, times=minutes * 60_000_000)
    >>> made.row, made.point[-1].round(3)
    (array([31, 63]), array([128., 130., 132.]))

    Args:
        horizon: The steps ahead.
        every: The points between two forecasts of a series. The first comes once it has 32 steps.
        span: In place of `horizon`, the microseconds ahead. Points are averaged into steps long enough for that.
        calendar: The holidays. Month ends and closed hours need none.
    """

    learned = ("series",)

    def __init__(self, *, horizon: int = 48, every: int = 32, span: int = 0, calendar: Calendar | None = None) -> None:
        at_least(1, horizon=horizon, every=every)
        if not 0 <= span <= coarsen.MAX_SPAN:
            raise ValueError(f"span must be from 0 to {coarsen.MAX_SPAN // DAY} days")
        width = coarsen.width_for(span) if span else 0
        self.horizon = -(-span // width) if span else horizon
        self.every = every
        self._settings = _Settings(every, span, width)
        self._calendar = calendar or calendar_with(())
        self.series = no_series(
            track=(TRACK, ()),
            fits=(_FITS, ()),
            gaps=(np.int64, (GAPS,)),
            ring=(float, (HISTORY,)),
            form=(FORM, (1,)),
            members=(MEMBER, (MAX_MEMBERS,)),
            profile=(float, (LEAN_PROFILE,)),
            widths=(float, (self.horizon,)),
            usual=(float, (WATCHED,)),
            pauses=(np.int64, (PAUSES,)),
            open_step=(coarsen.OPEN_STEP, ()),
            since=(_SINCE, ()),
            calendar=(effects.SERIES, ()),
            clock=(clock_change.CLOCK, ()),
        )

    def process(
        self,
        values: ArrayLike,
        keys: ArrayLike | None = None,
        fresh: ArrayLike | None = None,
        *,
        times: ArrayLike,
        walls: Ints | None = None,
    ) -> Outlooks:
        """Take the next rows as a `Detector` does, with their `times` in microseconds, and those on the wall clock."""
        matrix, slots, renewed, _ = checked(values, keys, fresh)[0]
        stamps = np.array(times, np.int64)
        if stamps.shape != slots.shape:
            raise ValueError("each row needs one time")
        self.series = with_room(self.series, slots, matrix.shape[1])

        capacity = min(matrix.size, matrix.size // min(self.every, _FIRST_FIT) + self.series["track"].size)
        made = np.empty((capacity, 7), np.int64)  # see `_advance`
        bands = np.empty((capacity, 3, self.horizon))
        wall = stamps if walls is None else np.array(walls, np.int64)
        days = self._calendar.table(wall, ahead=self._settings.span or (self.horizon + 1) * DAY)
        given = matrix, slots, renewed, stamps, wall, days
        cell = 0
        count = 0
        resumed = False
        while True:
            cell, count = _advance(*given, self._settings, made, bands, cell, count, resumed, **self.series)
            if cell == matrix.size:
                break
            row, column = divmod(cell, matrix.shape[1])
            self._refit({name: part[slots[row], column] for name, part in self.series.items()})
            resumed = True
        rows, columns, strides, last, step, steps, on_wall_clock = made[:count].T.copy()
        future = last[:, None] + step[:, None] * np.minimum(np.arange(1, self.horizon + 1), steps[:, None])
        return Outlooks(rows, columns, strides, on_wall_clock != 0, future, *bands[:count].transpose(1, 0, 2).copy())

    def _refit(self, series: Parts) -> None:
        track = series["track"]
        fits = series["fits"]
        history = latest(track, series["ring"], HISTORY)
        seen = int(track["seen"])
        hints = calendar_periods(int(track["step"]))
        steps = _steps_ahead(self._settings.span, int(track["step"]), self.horizon)
        plan = learn(history, steps, hints, bool(track["negative"]), lean=True)[0]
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
    walls: Ints,
    days: Array,
    settings: _Settings,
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
    pauses: Ints,
    open_step: Array,
    since: Array,
    calendar: Array,
    clock: Array,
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
                own["negative"] = open_step[at]["count"] = open_step[at]["time"] = 0
                since[at]["points"] = since[at]["steps"] = 0
                pauses[at][:] = 0
                clear(calendar, keys[row], column)
            time = times[row]
            wall = walls[row]
            value = values[row, column]
            if np.isnan(value):
                continue
            if own["step"] <= DAY:
                ordinary = effects.follow(calendar[at], days, wall, value)
                value = max(ordinary, min(value, 0.0))
            since[at]["points"] += 1
            if settings.width:
                time, wall, value, merged = coarsen.merge(open_step[at], settings.width, time, wall, value)
                if not merged:
                    continue
            if not place(own, ring[at], gaps[at], time, value, ends_usual_pause(own, pauses[at], time)):
                continue
            clock_change.follow(clock[at], own, ring[at], form[at][0], wall - time)
            since[at]["steps"] += 1
            if own["seen"] == 1:
                fit["due_at"] = _FIRST_FIT
                form[at][0]["short"] = form[at][0]["long"] = 1
            if not _is_due(own, since[at]["points"], settings):
                continue
            if own["seen"] >= fit["due_at"]:
                return cell, count
        history = latest(own, ring[at], fit["memory"])
        plan = Plan(form[at], members[at], profile[at], widths[at], usual[at])
        plan.form[0]["floor"] = -np.inf if own["negative"] else 0.0
        steps = _steps_ahead(settings.span, own["step"], bands.shape[2])
        band = np.zeros((3, steps))
        departed = project(plan, history, own["filled"] - len(history) - fit["start"], band)
        if departed and not refitted and own["seen"] >= fit["free_at"]:
            return cell, count
        if own["step"] <= DAY:
            _follow_calendar(own, ring[at], calendar[at], days, walls[row] - times[row], band)
        for ahead in range(bands.shape[2]):
            for edge in range(3):
                bands[count, edge, ahead] = band[edge, min(ahead, steps - 1)]
        made[count, 0] = row
        made[count, 1] = column
        made[count, 2] = _stride(since[at], settings)
        made[count, 3] = own["time"]
        made[count, 4] = own["step"]
        made[count, 5] = steps
        made[count, 6] = clock_change.is_on_wall_clock(form[at][0], own["step"])
        since[at]["points"] = since[at]["steps"] = 0
        count += 1
    return values.size, count


@inline
def _is_due(track: Array, points_since: int, settings: _Settings) -> bool:
    if not track["step"] or track["seen"] < _FIRST_FIT:
        return False
    if settings.span:
        return points_since >= settings.every
    return bool((track["seen"] - _FIRST_FIT) % settings.every == 0)


@inline
def _stride(since: Array, settings: _Settings) -> int:
    """As many steps as hold `every` points."""
    return int(-(-settings.every * since["steps"] // since["points"])) if settings.span else settings.every


@inline
def _steps_ahead(span: int, step: int, horizon: int) -> int:
    return min(-(-span // step), horizon) if span else horizon


@kernel
def _follow_calendar(track: Array, ring: Floats, series: Array, days: Array, offset: int, band: Floats) -> None:
    """Put holidays, month ends and closed hours into a forecast. The wall clock is `offset` ahead of UTC."""
    step, steps = int(track["step"]), band.shape[1]
    walls = np.zeros(steps, np.int64)
    for ahead in range(steps):
        walls[ahead] = track["time"] + offset + (ahead + 1) * step
    changed = np.zeros(steps, np.bool_)
    effects.adjust(series, days, walls, band, changed)
    closed = np.zeros(steps, np.bool_)
    if track["filled"] > track["seen"] and step * len(ring) >= 2 * DAY:
        closed = closed_ahead(latest(track, ring, len(ring)), steps_in(DAY, step), steps_in(WEEK, step), steps)
    for ahead in range(steps):
        for edge in range(3):
            if closed[ahead]:
                band[edge, ahead] = np.nan
            elif not track["negative"]:
                band[edge, ahead] = max(band[edge, ahead], 0.0)
