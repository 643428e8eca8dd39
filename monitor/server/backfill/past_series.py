"""The watched series as they stood at any row of a replay, whose own snapshots are always a whole batch ahead."""

from collections.abc import Collection

import numpy as np

from monitor.alerts.alert import RaisedAlert
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.stream.slots import Keys, Slots
from monitor.timeseries.points import Points
from monitor.timeseries.snapshot import PublishedSeries
from monitor.timeseries.watch import SERIES, Watch


class PastSeries:
    def __init__(self, config: Config) -> None:
        """The config must have no limits, so that only the series that are shown are forecast."""
        watches = preset_of(config).build_watches(config, tag_prefix="")
        self._followers = {name: _Follower(watch) for name, watch in watches.items()}

    def begin_batch(self, result: BatchResult) -> None:
        assert result.events
        for name, follower in self._followers.items():
            follower.begin_batch(result.events, result.points.get(name))

    def advance(self, rows: slice) -> None:
        for follower in self._followers.values():
            follower.advance(rows)

    def published(self, firing: Collection[RaisedAlert]) -> PublishedSeries:
        series: PublishedSeries = {}
        for name, follower in self._followers.items():
            follower.forecasts.publish()
            slots = {each.slot for each in firing if _watch_of(each) == name}
            series |= follower.forecasts.snapshot.published(slots)
        return series


def _watch_of(raised: RaisedAlert) -> str | None:
    return SERIES if raised.alert["kind"] == "event" else raised.watch


class _Follower:
    """A watch's names and forecasts alone. It gives out the pipeline's slots, since it sees the same keys."""

    def __init__(self, watch: Watch) -> None:
        self.forecasts = watch.forecasts
        self._names = watch.names
        self._slots = Slots(watch.max_series)

    def begin_batch(self, events: Events, points: Points | None) -> None:
        self._keys = self._slots.assign(events.digests_of(self._names.field))
        self._texts = events.texts
        self._points = points

    def advance(self, rows: slice) -> None:
        if field := self._names.field:
            self._names.learn(Keys(self._keys.slots[rows], self._keys.fresh[rows]), {field: self._texts[field][rows]})
        if self._points:
            first, end = self._points.row.searchsorted([rows.start, rows.stop])
            if first < end:
                self.forecasts.update(self._points.where(np.arange(first, end)))
