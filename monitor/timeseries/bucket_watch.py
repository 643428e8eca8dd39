"""Alerts about the counts and totals of time buckets."""

from collections import Counter
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from detectors import Ensemble
from detectors.arrays import Array, Bools, Floats, Ints, grown
from detectors.calendar.days import calendar_with
from detectors.calendar.opening_hours import OPENING_HOURS, closed_and_empty
from detectors.calendar.screen import Screen
from detectors.contract import Times
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import OF_A_SERIES, Policy
from monitor.alerts.scored_rows import ScoredRows
from monitor.common.wording import DAY
from monitor.common.zones import from_wall_clock, wall_clock
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.decode.events import Events
from monitor.scoring.inputs import Baseline, Inputs, as_given
from monitor.scoring.reasons import detector_reasons
from monitor.scoring.scorer import ScoredBatch, refits_of
from monitor.stream.slots import Keys, Slots
from monitor.stream.watermark import UNSET
from monitor.timeseries.buckets import Buckets, Closed
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.names import Names
from monitor.timeseries.overrides import mutes
from monitor.timeseries.points import Points
from monitor.timeseries.quiet import QuietScopes
from monitor.timeseries.replaced_buckets import ReplacedBuckets
from monitor.timeseries.special_days import Screening
from monitor.timeseries.symptoms import diagnose
from monitor.timeseries.watch import Watch, Watched

_RESOLVE_AFTER = OF_A_SERIES._replace(events=10)


class _ScoredBuckets(NamedTuple):
    points: Points
    alerts: list[RaisedAlert]
    surprises: Floats
    """A row for each detector."""


class BucketWatch(Watch):
    """Runs detectors of its own on each bucket's measures, as they are."""

    learned: ClassVar[tuple[str, ...]] = (
        "groups",
        "names",
        "buckets",
        "ensemble",
        "incidents",
        "forecasts",
        "latest",
        "screen",
        "hours",
        "replaced",
    )
    margin: ClassVar[float] = 0.0
    """How far its threshold lies above that of events."""

    def __init__(self, config: Config, ensemble: Ensemble, tag_prefix: str, key_names_a_series: bool) -> None:
        settings, fields = config.buckets, config.fields
        assert settings
        self.zone = fields.time_zone
        self.measures = settings.measures
        self.columns = config.bucket_columns
        self.threshold = config.alerts.threshold + self.margin
        self.max_series = config.limits.series
        self.value_count = 0 if set(settings.measures) == {"count"} else len(fields.values)

        self.ensemble = ensemble
        self.groups = Slots(self.max_series)
        self.names = Names(settings.by, config, tag_prefix)
        self.buckets = Buckets(microseconds(settings.every), microseconds(settings.grace), self.value_count)
        self.incidents = Incidents(config.name, "bucket", Policy(self.threshold, _RESOLVE_AFTER), mutes(config))
        self.screen = Screen(calendar_with(config.calendar.holidays))
        self.hours: Array = np.zeros(0, OPENING_HOURS)
        self.replaced = ReplacedBuckets(LabelTable(self.names, fields), self.buckets.width)
        self.quiet = QuietScopes(config)
        self.latest = np.full(len(ensemble.detectors), np.nan)  # each detector's surprise at the last bucket

        # Any other key, or an entity, may be a card or a customer, and stays out of the metrics.
        may_be_published = settings.by in (None, *fields.categories, fields.currency, fields.status) or (
            key_names_a_series and settings.by in (fields.key, *fields.key_columns)
        )
        self.forecasts = ForecastWatch(
            config, self.columns, self.names, config.metrics.series if may_be_published else 0
        )
        self._follows_series = key_names_a_series and bool(settings.by) and settings.by == fields.key
        self._basis = ""  # what a reason says after the expected value
        # Days follow the wall clock, and so have 23 or 25 hours at its changes. Shorter buckets are all as long.
        self._follows_the_wall_clock = self.buckets.width % DAY == 0

    def update(self, events: Events, keys: Keys, watermark: Ints, scored: ScoredBatch, is_history: bool) -> Watched:
        groups = self.groups.assign(events.digests_of(self.names.field))
        self.names.learn(groups, events.texts)
        times = events.time
        if self._follows_the_wall_clock:
            times = wall_clock(times, self.zone)
            is_set = watermark != UNSET
            watermark = np.where(is_set, wall_clock(np.where(is_set, watermark, 0), self.zone), UNSET)
        values = np.ascontiguousarray(events.values[:, : self.value_count])

        late_before = self.buckets.late
        if self._follows_series:
            self.replaced.begin_batch(groups, times)
        parts = [self._score(closed) for closed in self.buckets.add(times, watermark, groups, values)]
        self.replaced.note_births(before_row=len(events))
        return Watched(
            alerts=[alert for part in parts for alert in part.alerts],
            points=Points.join([part.points for part in parts]) if parts else None,
            surprises=self._surprises_by_event(parts, len(events)),
            late=self.buckets.late - late_before,
        )

    def all_incidents(self) -> list[Incidents]:
        return [self.incidents, self.forecasts.incidents]

    def restart(self) -> None:
        self.buckets.restart()

    def retire(self, slots: Ints) -> None:
        self.groups.forget(slots)
        self.buckets.groups["last"][slots] = UNSET
        self.forecasts.snapshot.retire(slots)

    def refits(self) -> dict[str, Counter[str]]:
        return refits_of(self.ensemble)

    def _measure(self, closed: Closed) -> Floats:
        return closed.measured(self.measures)

    def _inputs(self, closed: Closed, values: Floats, times: Times) -> Inputs:
        view = as_given(values, self.columns)
        return Inputs(view, view, times, partial(diagnose, self.columns))

    def _adjusted(self, points: Points, baseline: Baseline) -> Points:
        """The points as they are to be shown, given those of the detectors."""
        return points

    def _incident_scores(self, closed: Closed, score: Floats) -> Floats:
        return score

    def _score(self, closed: Closed) -> _ScoredBuckets:
        keys = Keys(closed.slot, closed.fresh)
        times = self._starts(closed)
        values = self._measure(closed)
        is_quiet = self._are_quiet(keys, times)
        is_withheld = is_quiet | self._are_closed(closed, times, is_quiet)
        screening = Screening.of(self.screen, np.where(is_withheld[:, None], np.nan, values), keys, times, self.columns)
        inputs = self._inputs(closed, screening.for_detectors, times)
        output = inputs.scored_by(self.ensemble, keys)
        baseline = inputs.baseline(self.ensemble, output)
        figures = values, output.surprise, baseline.expected, baseline.spread
        points = self._adjusted(Points(closed.row, times.utc, keys, *figures, is_withheld), baseline)
        expected, spread = screening.expectation(points.expected, points.spread)
        points = points._replace(score=screening.score(points.score), expected=expected, spread=spread)

        def describe(bucket: int) -> Subject:
            reasons = screening.reasons(bucket, detector_reasons(bucket, self.ensemble, output, inputs), self._basis)
            return self.names.subject(int(closed.slot[bucket]), int(closed.row[bucket]), reasons)

        gone = np.flatnonzero(closed.is_last & self._follows_series).tolist()
        retired = {bucket: [int(closed.slot[bucket])] for bucket in gone}
        score = self._incident_scores(closed, points.score)
        if self._follows_series:
            score = np.where(self._are_replaced(closed, points), np.nan, score)
        rows = ScoredRows(score, keys, times.utc, times.utc, describe, retired=retired)
        if inputs.diagnose:
            rows = rows.with_condition(screening.condition(output.condition))
        alerts = [each._replace(row=int(closed.row[each.row])) for each in self.incidents.update(rows)]
        alerts += self.forecasts.update(points, retired)
        return _ScoredBuckets(points, alerts, np.array(list(output.surprises.values())))

    def _are_replaced(self, closed: Closed, points: Points) -> Bools:
        """A series' last bucket is cut short, and those after it are empty."""
        has_stopped = closed.idle > 0
        if "count" in self.measures:
            has_stopped |= (closed.idle == 0) & (closed.events < points.expected[:, 0])
        is_flagged = points.score > self.threshold
        return self.replaced.find(closed, has_stopped, is_flagged) & is_flagged

    def _are_quiet(self, keys: Keys, times: Times) -> Bools:
        quiet = self.quiet.around(keys, lambda bucket: self.names.labels(int(keys.slots[bucket])), times.utc)
        return quiet.overlap(times.utc, times.utc + self.buckets.width)

    def _are_closed(self, closed: Closed, times: Times, is_quiet: Bools) -> Bools:
        self.hours = grown(self.hours, closed.slot)
        is_empty = (closed.events == 0) & ~is_quiet  # so that a window does not pass for closed hours
        days = self.screen.calendar.table(times.wall)
        return closed_and_empty(closed.slot, closed.fresh, times.wall, is_empty, self.hours, days)

    def _starts(self, closed: Closed) -> Times:
        starts = closed.number * self.buckets.width
        if self._follows_the_wall_clock:
            return Times(from_wall_clock(starts, self.zone), starts)
        return Times(starts, wall_clock(starts, self.zone))

    def _surprises_by_event(self, parts: list[_ScoredBuckets], events: int) -> dict[str, Floats]:
        """Each bucket's hold from the event that closed it until the next one closes."""
        if parts:
            surprises = np.concatenate([self.latest[:, None], *(part.surprises for part in parts)], axis=1)
            bounds = np.concatenate([[0], *(part.points.row for part in parts), [events]])
            by_event = surprises.repeat(np.diff(bounds), axis=1)
            self.latest = by_event[:, -1].copy()
        else:
            by_event = self.latest[:, None].repeat(events, axis=1)
        return dict(zip(self.ensemble.detectors, by_event, strict=True))
