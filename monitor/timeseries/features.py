"""The features of the `metrics` preset."""

from functools import partial

import numpy as np

from detectors import ZScore
from detectors.contract import Times
from monitor.common.zones import wall_clock
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.inputs import Explain, FeatureExtractor, Inputs, View, as_given
from monitor.stream.slots import Keys
from monitor.timeseries.symptoms import diagnose


class SeriesFeatures(FeatureExtractor):
    """The values as they are. To compare rows across several series, each is first put on its own scale."""

    learned = ("scales",)

    def __init__(self, config: Config) -> None:
        self.names, self.zone = config.fields.values, config.fields.time_zone
        self.scales = ZScore(population=False)
        self.rescale = config.fields.key and not all(spec.build().per_key for spec in config.detectors)

    def extract(self, events: Events, keys: Keys) -> Inputs:
        given = as_given(events.values, self.names)
        whole = self._rescaled(given, keys) if self.rescale else given
        times = Times(events.time, wall_clock(events.time, self.zone))
        return Inputs(given, whole, times, partial(diagnose, self.names, events.values))

    def _rescaled(self, given: View, keys: Keys) -> View:
        own = self.scales.process(given.values, *keys)

        def explain(column: int) -> Explain:
            return lambda row, _: given.explain[column](row, float(own.expected[row, column]))

        scaled = np.where(np.isnan(own.expected), np.nan, own.deviation)
        return View(scaled, [explain(column) for column in range(len(self.names))])
