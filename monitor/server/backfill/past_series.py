"""The watched series as they stood at any row of a replay, whose own boards are always a whole batch ahead."""

import numpy as np

from monitor.config.schema import Config
from monitor.pipeline.pipeline import BatchResult
from monitor.stream.slots import Keys, Slots
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.names import Names
from monitor.timeseries.snapshot import Points, spread_of


class PastSeries:
    def __init__(self, config: Config) -> None:
        """The config must have no limits, so that only the series that are shown are forecast."""
        self._of_events = self._of_buckets = None
        if config.preset == "metrics":
            self._of_events = _Followed(config, config.fields.values, config.fields.key, config.limits.keys)
        if config.buckets and config.bucket_detectors:
            self._of_buckets = _Followed(config, config.bucket_columns, config.buckets.by, config.limits.series)
        self._followed = [each for each in (self._of_events, self._of_buckets) if each]

    def take(self, result: BatchResult) -> None:
        """Start on the next batch, which has events."""
        events, baseline = result.events, result.baseline
        assert events
        for each in self._followed:
            each.take(result)
        if self._of_events and baseline:
            keys, band = self._of_events.keys, (baseline.expected, spread_of(baseline, events.values))
            rows = np.arange(len(events))
            self._of_events.points = Points(rows, events.time, keys, events.values, result.scores["score"], *band)
        if self._of_buckets and result.buckets:
            self._of_buckets.points = Points.join(result.buckets)

    def advance(self, rows: slice) -> None:
        for each in self._followed:
            each.advance(rows)

    def readings(self) -> dict[tuple[str, str], list[float]]:
        for each in self._followed:
            each.watch.publish()
        return {labels: row for each in self._followed for labels, row in each.watch.board.readings().items()}


class _Followed:
    """It gives out the same slots and names as the pipeline, since it sees the same keys."""

    def __init__(self, config: Config, columns: tuple[str, ...], field: str | None, capacity: int) -> None:
        self._slots, self._names = Slots(capacity), Names(field, config.mask_cards, "")
        self.watch = ForecastWatch(config, columns, self._names)
        self.points: Points | None = None

    def take(self, result: BatchResult) -> None:
        events, field = result.events, self._names.field
        assert events
        self.keys = self._slots.assign(events.digests_of(field))
        self._texts, self.points = events.texts, None

    def advance(self, rows: slice) -> None:
        self._names.learn(Keys(self.keys.slots[rows], self.keys.fresh[rows]), lambda field: self._texts[field][rows])
        if self.points:
            first, end = self.points.row.searchsorted([rows.start, rows.stop])
            if first < end:
                self.watch.watch(self.points.where(np.arange(first, end)))
