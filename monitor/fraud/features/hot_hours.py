"""The hours at which this stream's suspects are more common than its other events."""

import numpy as np

from detectors.arrays import Bools, Floats, Ints, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import zones
from monitor.common.wording import SECOND
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Feature, Transactions

_HOUR = 3600 * SECOND
_SUSPECT = 2.5  # of evidence; a genuine event has as much once in some hundreds
_PRIOR = 20.0  # suspects in each hour, that are assumed both seen and expected; so one attack makes no hour hot
_MAX_SUSPECTS = 4000.0  # at which all counts are halved
_EVENTS, _SUSPECTS = range(2)


class HotHours(Stateful):
    """Self-training: the other signs pick the suspects. Where those keep no hours of their own, this adds nothing."""

    learned = ("counts", "totals")

    def __init__(self, fields: Fields) -> None:
        self.key = str(fields.key)
        self.time_field = str(fields.time)
        self.zone = fields.time_zone
        self.counts = np.zeros((24, 2))
        self.totals = np.zeros(2)

    def extract(self, batch: Transactions, evidence: Floats) -> Feature:
        hours = zones.wall_clock(batch.events.time, self.zone) // _HOUR % 24
        lift = _lift(hours, evidence > _SUSPECT, self.counts, self.totals)

        def explain(row: int) -> Finding:
            seen = f"{hours[row]:02}:00"
            text = f"around {seen} odd events are {lift[row]:.1f} times as common as over the whole day"
            return Finding(f"hour of {self.time_field}", seen, "any hour", text)

        return Feature(self.key, explain).showing("hot_hour", np.log10(lift))


@kernel
def _lift(hours: Ints, is_suspect: Bools, counts: Floats, totals: Floats) -> Floats:
    lift = np.empty(len(hours))
    for row in range(len(hours)):
        hour = hours[row]
        expected = counts[hour, _EVENTS] * totals[_SUSPECTS] / max(totals[_EVENTS], 1.0)
        lift[row] = (counts[hour, _SUSPECTS] + _PRIOR) / (expected + _PRIOR)
        counts[hour, _EVENTS] += 1
        totals[_EVENTS] += 1
        if is_suspect[row]:
            counts[hour, _SUSPECTS] += 1
            totals[_SUSPECTS] += 1
            if totals[_SUSPECTS] >= _MAX_SUSPECTS:
                counts /= 2
                totals /= 2
    return lift
