"""What a page needs of a stream, kept in memory that does not grow with the events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array
from monitor.config.schema import Config
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.report.incident_log import Incident, IncidentLog, SeriesId
from monitor.report.trail import Trail
from monitor.timeseries.points import Points
from monitor.timeseries.watch import BUCKETS, SERIES

MAX_SERIES = 200  # of each watch
MAX_VALUES = 6

_MAX_LIVE_INCIDENTS = 200
_SCORE_POINTS = 50_000
_SERIES_POINTS = 150_000


class Series(NamedTuple):
    name: str | None
    """None for the whole stream."""
    columns: tuple[str, ...]
    of_buckets: bool
    threshold: float
    points: Array
    id: SeriesId | None = None
    since: int = 0
    """The number of the event at which it took over its slot."""


class Snapshot(NamedTuple):
    scores: Array
    series: list[Series]
    incidents: list[Incident]


class Recording:
    """A recorder for a replay, and an observer for a live monitor."""

    def __init__(self, config: Config, live: bool = False) -> None:
        self.config, self.live = config, live
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        max_incidents = _MAX_LIVE_INCIDENTS if self.live else preset_of(self.config).max_reported_incidents
        self._log = IncidentLog(self.config, max_incidents, keeps_the_latest=self.live)
        self._scores = Trail(0, _SCORE_POINTS)
        self._watched: dict[str, _WatchRecording] = {}

    def record(self, result: BatchResult) -> None:
        events, first_number = result.events, self._scores.added
        columns, shard = {}, None
        if events:
            if self.live and self.config.source.is_sharded:
                shard = int(events.origin[0])
            columns = {"x": events.time if self.config.fields.time else events.row, "score": result.scores["score"]}
            self._scores.add(**columns, series=0)
            columns["values"] = events.values
        for watch, points in result.points.items():
            if watch not in self._watched:
                self._watched[watch] = _WatchRecording(watch, points.values.shape[1])
            self._watched[watch].add(points, shard, first_number)
        if of_events := result.points.get(SERIES):
            columns |= {"expected": of_events.expected, "spread": of_events.spread}
        self._log.record(result, columns, shard, first_number)

    def snapshot(self, pipelines: Sequence[Pipeline]) -> Snapshot:
        """A copy that later events leave alone. The pipelines know what their series are called."""
        by_shard = {pipeline.shard: pipeline for pipeline in pipelines}
        series = []
        for name in sorted(self._watched, key=lambda name: name != SERIES):
            recorded = self._watched[name]
            for series_id, points in recorded.points_by_series().items():
                if series_id.shard in by_shard and len(points):
                    pipeline = by_shard[series_id.shard]
                    series.append(self._series(series_id, pipeline, points, recorded.since[series_id]))
        return Snapshot(self._scores.all.copy(), series, self._log.snapshot())

    def _series(self, series_id: SeriesId, pipeline: Pipeline, points: Array, since: int) -> Series:
        watch = pipeline.watches[series_id.watch]
        name = watch.names.of(series_id.slot)
        if series_id.shard is not None and watch.names.field != self.config.fields.key:
            name = f"{name}, partition {series_id.shard}" if name else f"partition {series_id.shard}"
        columns = watch.columns[:MAX_VALUES]
        return Series(name, columns, series_id.watch == BUCKETS, watch.threshold, points, series_id, since)


class _WatchRecording:
    """The points of one watch's first series."""

    def __init__(self, watch: str, columns: int) -> None:
        self._watch = watch
        self._trail = Trail(min(columns, MAX_VALUES), _SERIES_POINTS)
        self._numbers: dict[SeriesId, int] = {}  # in the trail
        self.since: dict[SeriesId, int] = {}

    def add(self, points: Points, shard: int | None, first_number: int) -> None:
        points = points.where(np.flatnonzero(points.keys.slots < MAX_SERIES))
        number_by_slot = np.full(MAX_SERIES, -1)
        for slot in np.unique(points.keys.slots).tolist():
            number_by_slot[slot] = self._number(SeriesId(shard, self._watch, slot))

        # Where a slot has passed to another series, only the last holder's points stay.
        fresh = np.flatnonzero(points.keys.fresh)
        first_point = np.zeros(MAX_SERIES, np.int64)
        first_point[points.keys.slots[fresh]] = fresh
        renewed = np.unique(points.keys.slots[fresh])
        for slot in renewed.tolist():
            self.since[SeriesId(shard, self._watch, slot)] = first_number + int(points.row[first_point[slot]])
        if len(renewed):
            self._trail.keep(np.flatnonzero(~np.isin(self._trail.all["series"], number_by_slot[renewed])))

        numbers = number_by_slot[points.keys.slots]
        kept = np.flatnonzero((numbers >= 0) & (np.arange(len(numbers)) >= first_point[points.keys.slots]))
        self._trail.add(
            x=points.time[kept],
            score=points.score[kept],
            values=points.values[kept, :MAX_VALUES],
            expected=points.expected[kept, :MAX_VALUES],
            spread=points.spread[kept, :MAX_VALUES],
            series=numbers[kept],
        )

    def points_by_series(self) -> dict[SeriesId, Array]:
        points = self._trail.all
        order = points["series"].astype(np.int16).argsort(kind="stable")  # which sorts in linear time
        starts = points["series"][order].searchsorted(np.arange(MAX_SERIES + 1))
        return {each: points[order[starts[number] : starts[number + 1]]] for each, number in self._numbers.items()}

    def _number(self, series: SeriesId) -> int:
        """-1 once there are too many."""
        if series not in self._numbers and len(self._numbers) < MAX_SERIES:
            self._numbers[series] = len(self._numbers)
            self.since[series] = 0
        return self._numbers.get(series, -1)
