"""More events, or more new counterparts, than is usual for an entity or for the population."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import DAY
from monitor.fraud.features.feature import Feature, Transactions, is_stale
from monitor.fraud.features.tail import Tail
from monitor.stream.slots import NO_SLOT

_LONG = 30.0  # spans, over which an entity's usual count is measured
_POPULATION_WEIGHT = 3.0  # the population's pace weighs as this many spans of an entity's own
_POPULATION_MEMORY = 256  # events; brief, since in a young stream every count is still growing
_TRUSTED_AFTER = 32  # events, before which the population has no pace
_DISCOUNT = 0.5  # is taken off both counts: the event itself is no news, and one more is not yet a surge
_MIN_SLOPE = 1.0  # of the counts' log ratio, for a unit of surprise
_MAX_SURPRISE = 4.5  # a shop that opens has a crowd too
_MIN_TO_NAME = 1.5  # times the usual count

_COUNTS = np.dtype([("first", np.int64), ("last", np.int64), ("recent", np.float32), ("long", np.float32)])


class Counted(NamedTuple):
    sign_of_key: str
    sign_of_entity: str
    noun: str
    days: float
    """The span after which an event has faded to 1/e."""
    span: str


EVENTS = Counted("count", "entity_count", "events", 1.0, "a day")


def new_values_of(field: str) -> Counted:
    return Counted("counterparts", "entity_keys", f"new values of {field}", 7.0, "a week")


class Surge(Stateful):
    """A fading count over the usual one: the population's while the entity is young, and then its own.

    Keys are alike enough for that ratio to be evidence as it is. Merchants are not, so theirs is set among all others.
    """

    learned = ("entities", "population", "tail")

    def __init__(self, entity: str, counted: Counted, is_key: bool) -> None:
        self.entity = entity
        self.counted = counted
        self.sign = counted.sign_of_key if is_key else counted.sign_of_entity
        self.entities: Array = np.zeros(0, _COUNTS)
        self.population = np.zeros(2)  # the events that it has seen, and their mean count
        self.tail = None if is_key else Tail(_MIN_SLOPE)

    def extract(self, batch: Transactions, counts: Bools) -> Feature:
        keys, counted = batch.groups[self.entity], self.counted
        self.entities = grown(self.entities, keys.slots)
        recent, usual = np.full((2, len(counts)), np.nan)
        span = counted.days * DAY
        _count(batch.events.time, batch.watermark, *keys, counts, span, self.entities, self.population, recent, usual)
        excess = np.log((np.maximum(recent, 1) - _DISCOUNT) / (usual - _DISCOUNT))
        surprise = np.minimum(self.tail.process(excess), _MAX_SURPRISE) if self.tail else excess

        def explain(row: int) -> Finding | None:
            if not recent[row] > _MIN_TO_NAME * max(usual[row], 1):
                return None
            seen = round(recent[row])
            expected = wording.rounded(float(usual[row]), 2)
            text = (
                f"about {seen:,} {counted.noun} on {batch.this(self.entity, row)} in {counted.span}, "
                f"against a usual {expected:,g}"
            )
            return Finding(f"{counted.noun} of {self.entity}", seen, expected, text)

        return Feature(self.entity, explain).showing(self.sign, surprise)


@inline
def _usual_count(own: Array, age: float, population_mean: float) -> float:
    """Going by the entity's events before the recent ones, over its `age` in spans. Counts include the event itself."""
    earlier = max(own["long"] - own["recent"], 0.0)
    spans = age * _LONG / (age + _LONG) - age / (age + 1)
    return float(1 + (earlier + _POPULATION_WEIGHT * max(population_mean - 1, 0.0)) / (spans + _POPULATION_WEIGHT))


@kernel
def _count(
    times: Ints,
    watermark: Ints,
    slots: Ints,
    fresh: Bools,
    counts: Bools,
    span: float,
    entities: Array,
    population: Floats,
    recent: Floats,
    usual: Floats,
) -> None:
    for row in range(len(times)):
        prefetch_ahead(entities, slots, row)
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        if fresh[row] or not own["last"]:
            own["first"] = own["last"] = times[row]
            own["recent"] = own["long"] = 0
        if is_stale(times[row], own["last"], watermark[row]):
            continue
        elapsed = abs(times[row] - own["last"]) / span
        own["last"] = times[row]
        own["recent"] = own["recent"] * np.exp(-elapsed) + counts[row]
        own["long"] = own["long"] / (1 + elapsed / _LONG) + counts[row]
        recent[row] = own["recent"]

        population[0] = min(population[0] + 1, _POPULATION_MEMORY)
        population[1] += (min(recent[row], 2 * population[1] + 1) - population[1]) / population[0]
        if population[0] >= _TRUSTED_AFTER:
            usual[row] = _usual_count(own, abs(times[row] - own["first"]) / span, population[1])
