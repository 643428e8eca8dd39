"""The features of the `metrics` preset."""

import numpy as np

from detectors import ZScore
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.features.inputs import Explain, Features, Inputs, View, as_given
from monitor.features.slots import Keys


class Series(Features):
    """The values as they are. To compare rows across several series, each is first put on its own scale."""

    learned = ("scales",)

    def __init__(self, config: Config) -> None:
        self.names = config.fields.values
        self.scales = ZScore(population=False)
        self.rescale = config.fields.key and not all(spec.build().per_key for spec in config.detectors)

    def extract(self, events: Events, keys: Keys) -> Inputs:
        given = as_given(events.values, self.names)
        if not self.rescale:
            return Inputs(given, given)
        own = self.scales.process(events.values, *keys)

        def explain(column: int) -> Explain:
            return lambda row, _: given.explain[column](row, float(own.expected[row, column]))

        scaled = np.where(np.isnan(own.expected), np.nan, own.deviation)
        return Inputs(given, View(scaled, [explain(column) for column in range(len(self.names))]))
