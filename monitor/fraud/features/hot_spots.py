"""The hours and categories in which this stream's suspects are more common than its other events."""

from functools import partial

import numpy as np

from detectors.arrays import Bools, Floats, Ints, kernel
from detectors.parallel import in_parallel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import zones
from monitor.common.wording import SECOND
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Feature, Transactions

_HOUR = 3600 * SECOND
_SUSPECT = 2.5  # of evidence; a genuine event has as much once in some hundreds
_PRIOR = 20.0  # suspects in each bin, that are assumed both seen and expected; so one attack makes no bin hot
_CATEGORY_BINS = 256  # with more values than this, some share a bin
_MAX_SUSPECTS = 4000.0  # at which all counts are halved
_EVENTS, _SUSPECTS = range(2)


class Lift(Stateful):
    """For each bin, its share of the suspects over its share of all events."""

    learned = ("counts", "totals")

    def __init__(self, bins: int) -> None:
        self.counts = np.zeros((bins, 2))
        self.totals = np.zeros(2)

    def process(self, bins: Ints, is_suspect: Bools) -> Floats:
        return _lift(bins, is_suspect, self.counts, self.totals)


class HotSpots(Stateful):
    """Self-training: the other signs pick the suspects. Where those gather nowhere, this adds nothing."""

    learned = ("hours", "categories")

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.key = str(fields.key)
        self.hours = Lift(24)
        self.categories = {name: Lift(_CATEGORY_BINS) for name in fields.categories}

    def extract(self, batch: Transactions, evidence: Floats) -> list[Feature]:
        is_suspect = evidence > _SUSPECT
        steps = [partial(self._of_hour, batch, is_suspect)]
        steps += [partial(self._of_category, batch, name, is_suspect) for name in self.categories]
        return in_parallel(steps, len(evidence))

    def _of_hour(self, batch: Transactions, is_suspect: Bools) -> Feature:
        hours = zones.wall_clock(batch.events.time, self.fields.time_zone) // _HOUR % 24
        lift = self.hours.process(hours, is_suspect)

        def explain(row: int) -> Finding:
            seen = f"{hours[row]:02}:00"
            text = f"around {seen} odd events are about {lift[row]:.1f} times as common as over the whole day"
            return Finding(f"hour of {self.fields.time}", seen, "any hour", text)

        return Feature(self.key, explain).showing("hot_hour", np.log10(lift))

    def _of_category(self, batch: Transactions, name: str, is_suspect: Bools) -> Feature:
        lift = self.categories[name].process(batch.groups[name].slots % _CATEGORY_BINS, is_suspect)

        def explain(row: int) -> Finding:
            value = batch.events.texts[name][row].as_py() or "none"
            text = f"in {name} {value} odd events are about {lift[row]:.1f} times as common as overall"
            return Finding(name, value, f"any {name}", text)

        return Feature(self.key, explain).showing("hot_category", np.log10(lift))


@kernel
def _lift(bins: Ints, is_suspect: Bools, counts: Floats, totals: Floats) -> Floats:
    lift = np.empty(len(bins))
    for row in range(len(bins)):
        place = bins[row]
        expected = counts[place, _EVENTS] * totals[_SUSPECTS] / max(totals[_EVENTS], 1.0)
        lift[row] = (counts[place, _SUSPECTS] + _PRIOR) / (expected + _PRIOR)
        counts[place, _EVENTS] += 1
        totals[_EVENTS] += 1
        if is_suspect[row]:
            counts[place, _SUSPECTS] += 1
            totals[_SUSPECTS] += 1
            if totals[_SUSPECTS] >= _MAX_SUSPECTS:
                counts /= 2
                totals /= 2
    return lift
