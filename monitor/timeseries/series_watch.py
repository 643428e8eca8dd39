"""Where each key is a series: one that falls silent, or is forecast to cross a limit."""

from collections.abc import Sequence

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.incidents import Incidents
from monitor.alerts.persistence import Residuals
from monitor.alerts.scored_rows import ScoredRows
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.slots import Keys
from monitor.timeseries.beats import Arrivals
from monitor.timeseries.controls import Controls
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.grouping import Grouping
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.names import Names
from monitor.timeseries.overrides import Overrides
from monitor.timeseries.points import Points
from monitor.timeseries.quiet import QuietScopes
from monitor.timeseries.series_silence import SeriesSilence
from monitor.timeseries.watch import SERIES, EventControl, Watch, Watched


class SeriesWatch(Watch):
    learned = ("names", "forecasts", "silence", "controls", "grouping")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        self.names = Names(config.fields.key, config, tag_prefix)
        self.columns = config.fields.values
        self.threshold = config.alerts.threshold
        self.max_series = config.limits.keys
        self.forecasts = ForecastWatch(config, self.columns, self.names, published=config.metrics.series)
        self.overrides = Overrides(config)
        self.quiet = QuietScopes(config)
        self.controls = Controls(config, self.overrides)
        self.silence: SeriesSilence | None = None
        if config.fields.key:
            labels = LabelTable(self.names, config.fields)
            self.silence = SeriesSilence(config, self.names, labels, self.overrides)
            self.grouping = Grouping(config, labels, self.overrides, SERIES)

    def update(self, events: Events, keys: Keys, watermark: Ints, scored: ScoredBatch, is_history: bool) -> Watched:
        assert scored.baseline
        self.names.learn(keys, events.texts)
        baseline = scored.baseline()
        rows = np.arange(len(events))
        quiet = self.quiet.of_events(events, keys, watermark)
        figures = events.values, scored.score, baseline.expected, baseline.spread
        points = Points(rows, events.time, keys, *figures, quiet.cover(events.time))
        choices = self.overrides.choices(keys, self.names)
        arrivals = Arrivals(*keys, events.time, watermark, choices)
        alerts, retired = self.silence.update(arrivals, quiet, is_history) if self.silence else ([], {})
        alerts += self.forecasts.update(points, retired)

        policies = self.controls.policies(choices)
        residuals = Residuals(events.values, baseline.expected, baseline.deviation)

        def apply(rows: ScoredRows) -> ScoredRows:
            return self.controls.apply(rows._replace(retired=retired), policies, scored, residuals)

        return Watched(alerts, points, surprises={}, control=EventControl(policies.thresholds, apply))

    def accept(self, slots: Sequence[int]) -> None:
        self.controls.acceptance.accept(slots)

    def all_incidents(self) -> list[Incidents]:
        if self.silence:
            return [self.silence.incidents, self.forecasts.incidents]
        return [self.forecasts.incidents]

    def retire(self, slots: Ints) -> None:
        self.forecasts.snapshot.retire(slots)
        if self.silence:
            self.silence.retire(slots)

    def rewind(self, now: int) -> None:
        for part in (self.silence, self.grouping):
            if part:
                part.rewind(now)

    def restart(self) -> None:
        if self.silence:
            self.silence.end_history()

    def split(self) -> None:
        if self.silence:
            self.silence.await_none()
