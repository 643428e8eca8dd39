"""Alerts about a stream of transactions as a whole."""

import numpy as np

from detectors import Detector, Ensemble
from detectors.arrays import Floats, Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import reasons
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.features.buckets import Buckets
from monitor.features.inputs import Inputs
from monitor.features.slots import Keys
from monitor.features.volume import volume_view

_MARGIN = 2.0  # a bucket speaks for everyone, so it must be a hundred times rarer than a flagged event
_RESOLVE_AFTER = 10


class VolumeWatch(Stateful):
    """Watches the count and the totals of each time bucket. It takes no part in any event's score."""

    learned = ("buckets", "ensemble", "incidents", "latest")

    def __init__(self, config: Config, detectors: dict[str, Detector]) -> None:
        # Amounts in several currencies have no total.
        self.names = () if config.fields.currency else config.fields.values
        self.buckets = Buckets(microseconds(config.buckets.every), len(self.names))
        self.ensemble = Ensemble(detectors)
        self.incidents = Incidents(config.name, "bucket", Policy(config.alerts.threshold + _MARGIN, _RESOLVE_AFTER, 0))
        self.latest = np.full(len(detectors), np.nan)

    def watch(self, clock: Ints, values: Floats) -> tuple[dict[str, Floats], list[tuple[int, Alert]]]:
        """For each event, each detector's surprise at the last bucket that had ended; and the alerts, by row."""
        closed = self.buckets.add(clock, np.ascontiguousarray(values[:, : len(self.names)]))
        surprises, alerts = self.latest[:, None], []
        if len(closed.row):
            view = volume_view(closed, self.names, self.buckets.width)
            keys = Keys(np.zeros(len(closed.row), np.int64), np.zeros(len(closed.row), np.bool_))
            inputs = Inputs(view, view)
            judgement = inputs.judged_by(self.ensemble, keys)

            def describe(bucket: int) -> Subject:
                why = reasons(bucket, self.ensemble, judgement, inputs)
                return Subject("The whole stream", None, None, why)

            found = self.incidents.follow(Scored(judgement.surprise, keys, closed.start, closed.start, describe))
            alerts = [(int(closed.row[bucket]), alert) for bucket, alert in found]
            surprises = np.column_stack((self.latest, list(judgement.surprises.values())))
            self.latest = surprises[:, -1].copy()
        spans = np.diff(closed.row, prepend=0, append=len(clock))
        return dict(zip(self.ensemble.detectors, np.repeat(surprises, spans, axis=1), strict=True)), alerts
