"""Forecasts series as they arrive, and warns before one crosses a limit."""

from collections import deque

import numpy as np

from detectors.arrays import Bools, Floats, Ints, grown, kernel
from detectors.calendar.days import calendar_with
from detectors.forecast import Outlook
from detectors.forecast.outlook import Outlooks
from detectors.state import Stateful
from monitor.alerts.alert import Prospect, RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import Calm, Policy
from monitor.alerts.reasons import Finding, Reason
from monitor.alerts.scored_rows import NONE_RETIRED, Retirements, ScoredRows
from monitor.common import wording
from monitor.common.zones import from_wall_clock, wall_clock
from monitor.config.checks import require_one_of
from monitor.config.match import matches
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.config.series import Limit
from monitor.stream.slots import NO_SLOT
from monitor.timeseries.names import Names
from monitor.timeseries.overrides import mutes
from monitor.timeseries.points import Points
from monitor.timeseries.snapshot import SeriesSnapshot

_MAX_UNSEEN = 4096  # batches of points that wait for `publish`
_MAX_UNSEEN_ROWS = 200_000
_RESOLVE_AFTER = Calm(events=2)  # forecasts that stay within the limits
_LIKELY = 1.0  # above the threshold, where the forecast crosses a limit
_CERTAIN = 4.0  # where its whole band does
_MAX_LEAD = 3  # times as long as a crossing has been foreseen; a brief ramp may be one large write


class ForecastWatch(Stateful):
    """Without a limit, only the `published` series that have a place are forecast, and only when someone may look."""

    learned = ("outlook", "forecasted", "snapshot", "incidents", "crossings")

    def __init__(self, config: Config, columns: tuple[str, ...], names: Names, published: int) -> None:
        forecasts = config.forecasts
        self.names, self.threshold = names, config.alerts.threshold
        self.limits = [(limit, columns.index(limit.value)) for limit in forecasts.limits if limit.value in columns]
        self.columns, self.zone = columns, config.fields.time_zone
        self.outlook = _outlook(config)
        self.bounds = np.array([forecasts.bounds(column) for column in columns])
        self.forecasted: Ints = np.zeros(0, np.int64)  # for each of the outlook's keys, the slot whose past it holds
        self.snapshot = SeriesSnapshot(published, columns, names, config.metrics.match)
        self.incidents = Incidents(config.name, "forecast", Policy(self.threshold, _RESOLVE_AFTER), mutes(config))
        self.crossings: Ints = np.zeros(0, np.int64)  # for each series, the forecasts in a row that crossed a limit
        self._unseen: deque[Points] = deque()
        self._unseen_rows = 0

    def update(self, points: Points, retired: Retirements = NONE_RETIRED) -> list[RaisedAlert]:
        numbers = self.snapshot.take_points(points)
        if self.limits:
            return self._check_limits(points, self._forecast(points, numbers, points.keys.slots), retired)
        if self.snapshot.size:
            self._defer(points._replace(row=numbers))
        return []

    def publish(self) -> None:
        """Bring the snapshot up to date."""
        if not self._unseen:
            return
        points = Points.join(self._unseen)
        places = self.snapshot.places_of(points.keys.slots)
        rows = np.flatnonzero((places != NO_SLOT) & self.snapshot.are_current(points.keys.slots, points.row))
        if len(rows):
            self._forecast(points.where(rows), points.row[rows], places[rows])
        self._unseen.clear()
        self._unseen_rows = 0

    def _defer(self, points: Points) -> None:
        """Their rows are the numbers that the snapshot gave them."""
        if points.keys.fresh.any():  # a new key's first point may be dropped unseen
            self.forecasted[np.isin(self.forecasted, points.keys.slots[points.keys.fresh])] = NO_SLOT
        points = points.where(np.flatnonzero(self.snapshot.places_of(points.keys.slots) != NO_SLOT))
        if len(points.row):
            self._unseen.append(points)
            self._unseen_rows += len(points.row)
        while len(self._unseen) > _MAX_UNSEEN or (self._unseen_rows > _MAX_UNSEEN_ROWS and len(self._unseen) > 1):
            self._unseen_rows -= len(self._unseen.popleft().row)

    def _forecast(self, points: Points, numbers: Ints, keys: Ints) -> Outlooks:
        """`keys` are the outlook's: the slots, or else the places. A series must not inherit another's past."""
        slots, fresh = points.keys
        self.forecasted = grown(self.forecasted, keys)
        handed_over = np.flatnonzero(self.forecasted[keys] != slots)
        if len(handed_over):
            _, first = np.unique(keys[handed_over], return_index=True)
            fresh = fresh.copy()
            fresh[handed_over[first]] = True
            self.forecasted[keys] = slots
        values = np.where(points.is_quiet[:, None], np.nan, points.values)
        outlooks = self.outlook.process(
            values, keys, fresh, times=points.time, walls=wall_clock(points.time, self.zone)
        )
        _follow_clock_changes(outlooks, points.time[outlooks.row], self.zone)
        floors, caps = self.bounds[outlooks.column].T[:, :, None]
        for edge in (outlooks.point, outlooks.lower, outlooks.upper):
            np.clip(edge, floors, caps, out=edge)
        self.snapshot.take_forecasts(points, numbers, outlooks)
        return outlooks

    def _check_limits(self, points: Points, outlooks: Outlooks, retired: Retirements) -> list[RaisedAlert]:
        score = np.full(len(points.row), np.nan)
        score[outlooks.row] = 0.0
        lead = np.full(len(points.row), self.outlook.horizon)  # steps until the first crossing
        reasons: dict[int, list[Reason]] = {}
        first_crossing: dict[int, int] = {}  # by point, the forecast of its first reason

        def describe(point: int) -> Subject:
            slot = int(points.keys.slots[point])
            row = int(points.row[point])
            return self.names.subject(slot, row + 1, reasons.get(point, []))

        for limit, column in self.limits:
            is_beyond = limit.is_crossed_by(outlooks.point)
            near_edge = outlooks.lower if limit.above is not None else outlooks.upper
            for index in np.flatnonzero(is_beyond.any(axis=1) & (outlooks.column == column)).tolist():
                point = int(outlooks.row[index])
                if limit.match and not matches(limit.match, describe(point).labels):
                    continue
                margin = _CERTAIN if limit.is_crossed_by(near_edge[index]).any() else _LIKELY
                score[point] = max(score[point], self.threshold + margin)
                lead[point] = min(lead[point], is_beyond[index].argmax())
                reasons.setdefault(point, []).append(
                    _crossing(limit, points, outlooks, index, self.zone).by("forecast")
                )
                first_crossing.setdefault(point, index)

        self.crossings = grown(self.crossings, points.keys.slots)
        foreseen_for = _count_crossings(score, points.keys.slots, points.keys.fresh, self.crossings)
        foreseen_for[outlooks.row] *= outlooks.stride
        is_too_early_to_tell = (score > 0) & (lead > _MAX_LEAD * foreseen_for)
        score[is_too_early_to_tell] = np.nan

        rows = ScoredRows(score, points.keys, points.time, points.time, describe, retired=retired)
        alerts = []
        for each in self.incidents.update(rows):
            is_firing = each.alert["status"] == "firing"
            prospect = self._prospect(outlooks, first_crossing[each.row]) if is_firing else None
            alerts.append(each._replace(row=int(points.row[each.row]), prospect=prospect))
        return alerts

    def _prospect(self, outlooks: Outlooks, index: int) -> Prospect:
        _, steps = np.unique(outlooks.time[index], return_index=True)  # a short forecast repeats its last step
        columns = outlooks.time, outlooks.point, outlooks.lower, outlooks.upper
        time, point, lower, upper = (each[index, steps].tolist() for each in columns)
        return Prospect(value=self.columns[outlooks.column[index]], time=time, point=point, lower=lower, upper=upper)


def check_bounds(config: Config) -> None:
    forecasts = config.forecasts
    values = [*config.fields.values, *config.bucket_columns]
    for name, bound in (("floor", forecasts.floor), ("cap", forecasts.cap)):
        for value in bound if isinstance(bound, dict) else ():
            require_one_of(value, values, f"forecasts.{name}", "a series")
    for value in values:
        floor, cap = forecasts.bounds(value)
        if floor >= cap:
            raise ValueError(f"forecasts.floor must lie below forecasts.cap, and for {value} it does not")
    for index, limit in enumerate(forecasts.limits):
        if not limit.is_crossed_by(np.array(forecasts.bounds(limit.value))).any():
            raise ValueError(f"forecasts.limits[{index}] lies beyond the floor or the cap, so no forecast can cross it")


def _outlook(config: Config) -> Outlook:
    horizon, every = config.forecasts.horizon, config.forecasts.every
    calendar = calendar_with(config.calendar.holidays)
    if isinstance(horizon, int):
        return Outlook(horizon=horizon, every=every, calendar=calendar)
    return Outlook(span=microseconds(horizon), every=every, calendar=calendar)


def _follow_clock_changes(outlooks: Outlooks, made_at: Ints, zone: str) -> None:
    """Beyond a change of the clock, a step of a daily season comes at its usual local time."""
    offsets = wall_clock(made_at, zone) - made_at
    ends = outlooks.time[:, -1].copy()
    for index in np.flatnonzero(outlooks.on_wall_clock & (wall_clock(ends, zone) - ends != offsets)).tolist():
        outlooks.time[index] = from_wall_clock(outlooks.time[index] + offsets[index], zone)


def _crossing(limit: Limit, points: Points, outlooks: Outlooks, index: int, zone: str) -> Finding:
    point, forecast = outlooks.row[index], outlooks.point[index]
    value = points.values[point, outlooks.column[index]]
    is_beyond = limit.is_crossed_by(forecast)
    step = int(is_beyond.argmax())
    where = f"{'above' if limit.above is not None else 'below'} the limit of {limit.level:,.15g}"
    if limit.is_crossed_by(value) and (is_beyond | np.isnan(forecast)).all():
        prospect = f"stay {where}"
    else:
        time = int(outlooks.time[index, step])
        wait = wording.duration((time - points.time[point]) / wording.SECOND)
        prospect = f"be {where} in {wait}, at {wording.timestamp(time, zone)}"
    text = f"{limit.value} is {wording.number(float(value))}, and forecast to {prospect}"
    return Finding(limit.value, float(value), wording.rounded(float(forecast[step]), 6), text)


@kernel
def _count_crossings(score: Floats, slots: Ints, fresh: Bools, crossings: Ints) -> Ints:
    in_a_row = np.empty(len(score), np.int64)
    for point in range(len(score)):
        if fresh[point] or score[point] == 0:
            crossings[slots[point]] = 0
        if score[point] > 0:
            crossings[slots[point]] += 1
        in_a_row[point] = crossings[slots[point]]
    return in_a_row
