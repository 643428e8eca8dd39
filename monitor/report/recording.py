"""What a page needs of a stream, kept in memory that does not grow with the events."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array
from monitor.alerts.alert import RaisedAlert, entity_title, title_of
from monitor.alerts.incidents import Incidents
from monitor.common.wording import time_of
from monitor.config.schema import Config
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.report.incident import Incident, SeriesId
from monitor.report.incident_log import Chosen, IncidentLog
from monitor.report.trail import Trail
from monitor.report.watch_recording import MAX_VALUES, WatchRecording
from monitor.stream.slots import NO_SLOT
from monitor.timeseries.quiet import read_schedules
from monitor.timeseries.schedule import Schedule
from monitor.timeseries.watch import BUCKETS, SERIES

MAX_SERIES = 50  # on a page

_MAX_LIVE_INCIDENTS = 200
_SCORE_POINTS = 50_000


class Series(NamedTuple):
    id: SeriesId
    name: str | None
    """None for the whole stream."""
    labels: dict[str, str]
    columns: tuple[str, ...]
    threshold: float
    points: Array
    since: int = 0
    """The number of the event at which it took over its slot."""

    @property
    def of_buckets(self) -> bool:
        return self.id.watch == BUCKETS


class Snapshot(NamedTuple):
    scores: Array
    series: list[Series]
    """Those with the worst incidents first."""
    series_count: int
    chosen: Chosen
    schedules: list[Schedule]

    @property
    def incidents(self) -> list[Incident]:
        return self.chosen.incidents


class Recording:
    """A recorder for a replay, and an observer for a live monitor."""

    def __init__(self, config: Config, live: bool = False) -> None:
        self.live = live
        self.configure(config)
        self.begin(by_time=False)

    def configure(self, config: Config) -> None:
        self.config = config
        self._schedules = read_schedules(config)

    def begin(self, by_time: bool) -> None:
        max_incidents = _MAX_LIVE_INCIDENTS if self.live else preset_of(self.config).max_reported_incidents
        self._log = IncidentLog(self.config, max_incidents, is_live=self.live)
        self._scores = Trail(0, _SCORE_POINTS)
        self._watched: dict[tuple[int | None, str], WatchRecording] = {}

    def record(self, result: BatchResult) -> None:
        events, first_number = result.events, self._scores.added
        columns = {}
        shard = None
        if events:
            if self.live and self.config.source.is_sharded:
                shard = int(events.origin[0])
            columns = {"x": events.time if self.config.fields.time else events.row, "score": result.scores["score"]}
            self._scores.add(**columns, series=np.zeros(len(events), np.int64))
            if self._scores.is_full:
                self._scores.thin()
            columns["values"] = events.values
        if of_events := result.points.get(SERIES):
            columns |= {"expected": of_events.expected, "spread": of_events.spread}
        self._log.record(result, columns, shard, first_number)
        for watch, points in result.points.items():
            recorded = self._recording_of(shard, watch, points.values.shape[1])
            recorded.add(points, first_number)
            if recorded.is_full:
                self._thin(shard, watch)

    def take_up(self, pipeline: Pipeline) -> None:
        """Shows the incidents that a restored state has open."""
        for raised in _open_incidents(pipeline):
            self._log.inherit(raised, pipeline.shard, self._scores.added)

    def hand_over(self, pipeline: Pipeline) -> None:
        """Another worker will see the end of its open incidents, so here they would stay open for ever."""
        self._log.forget(alert["incident"] for alert in pipeline.incidents.firing(with_members=True))

    def snapshot(self, pipelines: Sequence[Pipeline]) -> Snapshot:
        """A copy that later events leave alone. The pipelines know what their series are called."""
        by_shard = {pipeline.shard: pipeline for pipeline in pipelines}
        watched = {place: each for place, each in self._watched.items() if place[0] in by_shard}
        in_order = sorted(watched, key=lambda place: place[1] != SERIES)
        first = (SeriesId(*place, slot) for place in in_order for slot in range(min(watched[place].series, MAX_SERIES)))
        troubled = (each for each in self._troubled() if each[:2] in watched)
        wanted = list(dict.fromkeys(itertools.chain(troubled, first)))[:MAX_SERIES]

        series = []
        for (shard, watch), recorded in watched.items():
            slots = [each.slot for each in wanted if each[:2] == (shard, watch)]
            for slot, points in recorded.points_of(slots).items():
                series_id = SeriesId(shard, watch, slot)
                if len(points) and _knows(by_shard[shard], series_id, points):
                    series.append(self._series(series_id, by_shard[shard], points, recorded.first_event(slot)))
        series.sort(key=lambda each: wanted.index(each.id))
        chosen = self._log.snapshot()
        _find_peaks_of_buckets(chosen.incidents, series)
        count = sum(each.series for each in watched.values())
        return Snapshot(self._scores.all.copy(), series, count, self._log.in_order(chosen), self._schedules)

    def _recording_of(self, shard: int | None, watch: str, columns: int) -> WatchRecording:
        if (shard, watch) not in self._watched:
            self._watched[shard, watch] = WatchRecording(columns)
            alike = [each for (_, name), each in self._watched.items() if name == watch]
            for each in alike:
                each.share_with(len(alike))
        return self._watched[shard, watch]

    def _troubled(self) -> dict[SeriesId, list[Incident]]:
        """The series that have incidents, the worst first."""
        troubled: dict[SeriesId, list[Incident]] = {}
        for incident in self._log.worst_first():
            recorded = incident.series and self._watched.get(incident.series[:2])
            if incident.series and recorded and recorded.first_event(incident.series.slot) <= incident.peak.number:
                troubled.setdefault(incident.series, []).append(incident)
        return dict(itertools.islice(troubled.items(), MAX_SERIES))

    def _thin(self, shard: int | None, watch: str) -> None:
        troubled = {series.slot: each for series, each in self._troubled().items() if series[:2] == (shard, watch)}
        columns = self.config.bucket_columns if watch == BUCKETS else self.config.fields.values
        blamed = dict.fromkeys(incident.column_among(columns) for each in troubled.values() for incident in each)
        self._watched[shard, watch].thin(troubled, [*blamed][:MAX_VALUES])

    def _series(self, series_id: SeriesId, pipeline: Pipeline, points: Array, since: int) -> Series:
        watch = pipeline.watches[series_id.watch]
        labels = watch.names.labels(series_id.slot)
        name = entity_title(labels) if len(labels) > 1 else watch.names.of(series_id.slot)
        if series_id.shard is not None and watch.names.field != self.config.fields.key:
            name = f"{name}, partition {series_id.shard}" if name else f"partition {series_id.shard}"
        return Series(series_id, name, labels, watch.columns, watch.threshold, points, since)


def _open_incidents(pipeline: Pipeline) -> Iterator[RaisedAlert]:
    """The last alert of each, with the series that it is about."""
    watches: dict[Incidents, str | None] = dict.fromkeys(pipeline.event_alerts.incidents.values())
    for name, watch in pipeline.watches.items():
        watches |= dict.fromkeys(watch.all_incidents(), name)
    places = {
        incidents.open_incident(slot): (slot, name)
        for incidents, name in watches.items()
        for slot in map(int, incidents.open)
    }
    for alert in pipeline.incidents.firing(with_members=True):
        slot, watch_name = places.get(alert["incident"], (NO_SLOT, None))
        yield RaisedAlert(alert, 0, slot, title_of(alert), watch_name)


def _knows(pipeline: Pipeline, series: SeriesId, points: Array) -> bool:
    """It may not, in the moment between a reload's new pipeline and the recording's new start."""
    watch = pipeline.watches.get(series.watch)
    if not watch or len(watch.columns) != points["values"].shape[1]:
        return False
    return not watch.names.field or series.slot < len(watch.names.names)


def _find_peaks_of_buckets(incidents: Sequence[Incident], series: Sequence[Series]) -> None:
    """A bucket's reasons are known only where it alerted, but its series has the score of each."""
    by_id = {each.id: each for each in series}
    for incident in incidents:
        own = by_id.get(incident.series) if incident.series and incident.alert["kind"] == "bucket" else None
        if own and own.since <= incident.peak.number:
            points = own.points[own.points["x"] >= incident.began]
            if incident.ending:
                points = points[points["x"] < time_of(incident.ending["time"])]
            if len(flagged := points[points["score"] > own.threshold]):
                highest = flagged[flagged["score"].argmax()]
                incident.peak = incident.peak._replace(score=float(highest["score"]), x=int(highest["x"]))
