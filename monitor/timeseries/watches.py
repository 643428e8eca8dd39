"""All the watches that a config asks for."""

import numpy as np

from detectors.arrays import Ints
from detectors.state import Stateful
from monitor.alerts.incidents import Incidents
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.slots import Keys
from monitor.timeseries.bucket_watch import BucketWatch, Watched
from monitor.timeseries.forecast_watch import ForecastWatch
from monitor.timeseries.names import Names
from monitor.timeseries.series_silence import SeriesSilence
from monitor.timeseries.snapshot import Points, spread_of


class Watches(Stateful):
    learned = ("names", "buckets", "forecasts", "silence")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        are_series = config.preset == "metrics"
        self.names = Names(config.fields.key if are_series else None, config.mask_cards, tag_prefix)
        self.buckets = BucketWatch(config, tag_prefix) if config.bucket_detectors else None
        self.forecasts = ForecastWatch(config, config.fields.values, self.names) if are_series else None
        self.silence = SeriesSilence(config, self.names) if self.names.field else None

    @property
    def forecasters(self) -> list[ForecastWatch]:
        return [each for each in (self.forecasts, self.buckets.forecasts if self.buckets else None) if each]

    @property
    def late(self) -> int:
        return self.buckets.buckets.late if self.buckets else 0

    @property
    def incidents(self) -> list[Incidents]:
        return [each.incidents for each in (self.buckets, self.silence, *self.forecasters) if each]

    def watch(self, events: Events, keys: Keys, clock: Ints, assessment: ScoredBatch) -> Watched:
        self.names.learn(keys, events.texts.__getitem__)
        watched = self.buckets.watch(events, clock) if self.buckets else Watched({}, [], [])
        alerts = watched.alerts
        if self.silence:
            alerts += self.silence.watch(keys, clock)
        if self.forecasts and (baseline := assessment.baseline):
            band = baseline.expected, spread_of(baseline, events.values)
            alerts += self.forecasts.watch(
                Points(np.arange(len(events)), events.time, keys, events.values, assessment.score, *band)
            )
        return watched

    def publish(self) -> None:
        for forecaster in self.forecasters:
            forecaster.publish()

    def restart(self) -> None:
        """The pause between history and going live is no drop in volume, and no silence."""
        if self.buckets:
            self.buckets.buckets.restart()
        if self.silence:
            self.silence.restart()
