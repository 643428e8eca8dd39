"""What a page needs of a stream, kept in memory that does not grow with the events."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.arrays import Array
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.pipeline import BatchResult, Pipeline
from monitor.report.incident_log import Incident, IncidentLog
from monitor.report.trail import Trail
from monitor.timeseries.snapshot import Points, spread_of

MAX_SERIES, MAX_VALUES = 200, 6
_MAX_INCIDENTS, _MAX_LIVE_INCIDENTS = 1000, 200
_SCORE_POINTS, _SERIES_POINTS = 50_000, 150_000


class Series(NamedTuple):
    name: str | None
    """None for the whole stream."""
    columns: tuple[str, ...]
    of_buckets: bool
    threshold: float
    points: Array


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
        config = self.config
        most = _MAX_INCIDENTS // (2 if config.preset == "metrics" else 1)  # whose histories have bands to hold
        self._log = IncidentLog(config, _MAX_LIVE_INCIDENTS if self.live else most, self.live)
        self._scores = Trail(0, _SCORE_POINTS)
        self._values = Trail(len(config.fields.values[:MAX_VALUES]), _SERIES_POINTS)
        self._buckets = Trail(len(config.bucket_columns[:MAX_VALUES]), _SERIES_POINTS)
        self._keys: dict[int, str | None] = {}  # by digest, in the order of the series' numbers
        self._groups: dict[tuple[int | None, int], int] = {}  # each series of buckets, by its shard and slot

    def record(self, result: BatchResult) -> None:
        points = {}
        if events := result.events:
            points = {"x": events.time if self.config.fields.time else events.row, "score": result.scores["score"]}
            self._scores.add(**points, series=0)
            points["values"] = events.values
            if self.config.preset == "metrics" and (baseline := result.baseline):
                points |= {"expected": baseline.expected, "spread": spread_of(baseline, events.values)}
                _add(self._values, points, self._number_keys(events))
            kafka = self.config.source.kafka
            for closed in result.buckets:
                self._add_buckets(closed, int(events.origin[0]) if self.live and kafka and kafka.sharded else None)
        self._log.record(result, points)

    def snapshot(self, pipelines: Sequence[Pipeline]) -> Snapshot:
        """A copy that later events leave alone. The pipelines know what their buckets are called."""
        watches = {each.shard: each.watches.buckets for each in pipelines if each.watches.buckets}
        of_values, of_buckets = _by_series(self._values), _by_series(self._buckets)
        columns, measures = self.config.fields.values[:MAX_VALUES], self.config.bucket_columns[:MAX_VALUES]
        series = [
            Series(name, columns, False, self.config.alerts.threshold, of_values(number))
            for number, name in enumerate(self._keys.values())
        ]
        for (shard, slot), number in self._groups.items():
            if watch := watches.get(shard):
                whole = shard is None or watch.names.field == self.config.fields.key
                parts = [watch.names.of(slot), None if whole else f"partition {shard}"]
                name = ", ".join(filter(None, parts)) or None
                series.append(Series(name, measures, True, watch.incidents.policy.threshold, of_buckets(number)))
        return Snapshot(self._scores.all.copy(), [each for each in series if len(each.points)], self._log.snapshot())

    def _number_keys(self, events: Events) -> Array:
        key = self.config.fields.key
        digests = events.digests[key] if key else np.zeros(len(events), np.uint64)
        if len(self._keys) < MAX_SERIES:
            firsts = np.flatnonzero(~pd.Index(digests).duplicated())
            for row in firsts[: 2 * MAX_SERIES].tolist():
                if len(self._keys) < MAX_SERIES:
                    self._keys.setdefault(int(digests[row]), events.texts[key][row].as_py() if key else None)
        return pd.Index(np.array([*self._keys], np.uint64)).get_indexer(pd.Index(digests))

    def _add_buckets(self, closed: Points, shard: int | None) -> None:
        numbers = np.full(len(closed.time), -1)
        for slot in np.unique(closed.keys.slots[closed.keys.slots < MAX_SERIES]).tolist():
            if (shard, slot) not in self._groups and len(self._groups) == MAX_SERIES:
                continue
            number = self._groups.setdefault((shard, slot), len(self._groups))
            rows = np.flatnonzero(closed.keys.slots == slot)
            if len(fresh := rows[closed.keys.fresh[rows]]):  # the slot has passed to another series
                self._buckets.keep(np.flatnonzero(self._buckets.all["series"] != number))
                rows = rows[rows >= fresh[-1]]
            numbers[rows] = number
        wide = {"values": closed.values, "expected": closed.expected, "spread": closed.spread}
        _add(self._buckets, {"x": closed.time, "score": closed.score} | wide, numbers)


def _add(trail: Trail, points: dict[str, Array], series: Array) -> None:
    rows = np.flatnonzero(series >= 0)
    kept = {name: each[rows] if each.ndim == 1 else each[rows, :MAX_VALUES] for name, each in points.items()}
    trail.add(**kept, series=series[rows])


def _by_series(trail: Trail) -> Callable[[int], Array]:
    order = trail.all["series"].astype(np.int16).argsort(kind="stable")
    starts = trail.all["series"][order].searchsorted(np.arange(MAX_SERIES + 1))
    return lambda number: trail.all[order[starts[number] : starts[number + 1]]]
