"""Each entity's usual level of a value, leaning on the population as far as its own history is short."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.stream.slots import NO_SLOT, Keys

MIN_LOG_SPREAD = 0.05  # amounts within about 5% of each other are alike, however steady the past was
ENTITY_MEMORY = 256  # values
CONTEXT_MEMORY = 4096  # of a currency or category, which a burst of fraud must not move
_POPULATION_MEMORY = 8192
_POOLING = 24  # the variance that entities have in common weighs as this many of an entity's own values
_CLIP, _PULL = 3.5, 1.25  # deviations; a value further out is learned as if it lay here: for the spread, for the mean
_FAR = 4.0  # deviations above the usual, beyond which a value teaches no spread and nothing to the population
_FAR_PULL = 0.5  # deviations, by which it draws its entity's mean
_TRUSTED_AFTER = 30
_MAX_LOOSENESS = 2.5

_MOMENTS = np.dtype([("count", np.float32), ("mean", np.float32), ("variance", np.float32)])
_ALL, _WITHIN = 0, 1  # the population's moments: of all values, and of their distances from their entity's mean


class Standing(NamedTuple):
    """NaN where the value or the entity is missing."""

    expected: Floats
    deviation: Floats
    own_mean: Floats
    population_mean: Floats
    history: Floats
    """The values that the entity had before, up to the memory's length."""
    looseness: Floats
    """The entity's spread over the one that entities have in common; 1 where that is not known."""


class Levels(Stateful):
    """Empirical Bayes: the more entities differ from each other, the sooner each is judged on its own mean."""

    learned = ("entities", "population")

    def __init__(self, memory: int) -> None:
        self.memory = memory
        self.entities: Array = np.zeros(0, _MOMENTS)
        self.population = np.zeros(2, _MOMENTS)

    def compare(self, values: Floats, keys: Keys, teaches: Bools) -> Standing:
        self.entities = grown(self.entities, keys.slots)
        standing = Standing(*np.empty((6, len(values))))
        _compare_and_learn(values, *keys, teaches, self.memory, self.entities, self.population, *standing)
        return standing


@inline
def _learn(moments: Array, value: float, max_pull: float, memory: int) -> None:
    moments["count"] = min(moments["count"] + 1, memory)
    distance = value - moments["mean"]
    moments["mean"] += min(max(distance, -max_pull), max_pull) / moments["count"]
    moments["variance"] += (distance * (value - moments["mean"]) - moments["variance"]) / moments["count"]


@kernel
def _compare_and_learn(
    values: Floats,
    slots: Ints,
    fresh: Bools,
    teaches: Bools,
    memory: int,
    entities: Array,
    population: Array,
    expected: Floats,
    deviation: Floats,
    own_mean: Floats,
    population_mean: Floats,
    history: Floats,
    looseness: Floats,
) -> None:
    everyone, within = population[_ALL], population[_WITHIN]
    for row in range(len(values)):
        prefetch_ahead(entities, slots, row)
        expected[row] = deviation[row] = own_mean[row] = population_mean[row] = history[row] = np.nan
        looseness[row] = 1
        if slots[row] == NO_SLOT:
            continue
        value, own = values[row], entities[slots[row]]
        if fresh[row]:
            own["count"] = own["mean"] = own["variance"] = 0
        if np.isnan(value):
            continue
        count = own["count"]
        common = within["variance"] if within["count"] >= _TRUSTED_AFTER else everyone["variance"] / 2
        common = max(common, MIN_LOG_SPREAD**2)
        between = max(everyone["variance"] - common, common / 16)
        trust = count * between / (count * between + common)
        variance = (count * own["variance"] + _POOLING * common) / (max(count - 1, 0) + _POOLING)
        spread = np.sqrt(max(variance + (1 - trust) * between, MIN_LOG_SPREAD**2))
        centre = everyone["mean"] + trust * (own["mean"] - everyone["mean"])
        history[row] = count
        own_mean[row] = own["mean"]
        population_mean[row] = everyone["mean"]
        looseness[row] = min(max(np.sqrt(variance / common), 1 / _MAX_LOOSENESS), _MAX_LOOSENESS)
        if everyone["count"]:
            expected[row] = centre
            deviation[row] = (value - centre) / spread
        if not teaches[row]:
            continue
        # An entity's first values are taken whole: it may really be unlike all others.
        reach = spread if count >= 3 and everyone["count"] >= _TRUSTED_AFTER else np.inf
        if value - own["mean"] > _FAR * reach:
            own["mean"] += _FAR_PULL * reach / count
            continue
        distance = min(max(value - own["mean"], -_CLIP * reach), _CLIP * reach)
        if count:
            _learn(within, distance * np.sqrt(count / (count + 1)), np.inf, _POPULATION_MEMORY)
        _learn(everyone, own["mean"] + distance, np.inf, _POPULATION_MEMORY)
        _learn(own, own["mean"] + distance, _PULL * reach, memory)
