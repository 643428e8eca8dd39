"""What the detectors see of a series' points."""

from functools import partial

import numpy as np

from detectors import Ensemble, ZScore
from detectors.contract import Times, Verdict
from monitor.common.zones import wall_clock
from monitor.config.fields import Fields
from monitor.decode.events import Events
from monitor.scoring.inputs import Explain, FeatureExtractor, Inputs, View, as_given
from monitor.stream.slots import Keys
from monitor.timeseries.symptoms import diagnose


class SeriesFeatures(FeatureExtractor):
    """The values as they are. To compare rows across several series, each is first put on its own scale."""

    learned = ("scales",)

    def __init__(self, fields: Fields, ensemble: Ensemble) -> None:
        self.names = fields.values
        self.zone = fields.time_zone
        self.scales = ZScore(population=False)
        compares_across_keys = not all(detector.per_key for detector in ensemble.detectors.values())
        self.rescales = bool(fields.key) and compares_across_keys

    def extract(self, events: Events, keys: Keys) -> Inputs:
        given = as_given(events.values, self.names)
        times = Times(events.time, wall_clock(events.time, self.zone))
        inputs = Inputs(given, given, times, partial(diagnose, self.names))
        if not self.rescales:
            return inputs
        own = self.scales.process(given.values, keys.slots, keys.fresh)
        return inputs._replace(whole=_in_deviations(given, own), rescaled_by=own)


def _in_deviations(given: View, own: Verdict) -> View:
    def explain(column: int) -> Explain:
        return lambda row, _: given.explain[column](row, float(own.expected[row, column]))

    scaled = np.where(np.isnan(own.expected), np.nan, own.deviation)
    return View(scaled, [explain(column) for column in range(len(given.explain))])
