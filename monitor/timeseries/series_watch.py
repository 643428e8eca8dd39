"""Where each key is a series: one that falls silent, or is forecast to cross a limit."""

import numpy as np

from detectors.arrays import Ints
from monitor.alerts.incidents import Incidents
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.slots import Keys
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.names import Names
from monitor.timeseries.points import Points
from monitor.timeseries.series_silence import SeriesSilence
from monitor.timeseries.watch import Watch, Watched


class SeriesWatch(Watch):
    learned = ("names", "forecasts", "silence")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        self.names = Names(config.fields.key, config, tag_prefix)
        self.columns = config.fields.values
        self.threshold = config.alerts.threshold
        self.max_series = config.limits.keys
        self.forecasts = ForecastWatch(config, self.columns, self.names, published=config.metrics.series)
        self.silence = SeriesSilence(config, self.names) if config.fields.key else None

    def update(self, events: Events, keys: Keys, watermark: Ints, scored: ScoredBatch) -> Watched:
        assert scored.baseline
        self.names.learn(keys, events.texts)
        baseline, rows = scored.baseline(), np.arange(len(events))
        points = Points(rows, events.time, keys, events.values, scored.score, baseline.expected, baseline.spread)
        alerts = self.silence.update(keys, watermark) if self.silence else []
        return Watched(alerts + self.forecasts.update(points), points, surprises={})

    def all_incidents(self) -> list[Incidents]:
        if self.silence:
            return [self.silence.incidents, self.forecasts.incidents]
        return [self.forecasts.incidents]

    def restart(self) -> None:
        if self.silence:
            self.silence.restart()
