"""An amount against its key's history, each other entity's, and the population's."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Feature, Transactions, beyond
from monitor.fraud.features.levels import Levels, Standing
from monitor.fraud.features.normal_scale import NormalScale
from monitor.scoring.inputs import compare

_OWN_HISTORY = 3  # events, below which an entity is mostly judged by the population
_TINY, _TINY_RATIO = 2.5, 8  # deviations below the usual, and times smaller
_POPULATION = ""  # in the place of an entity's name
_CURRENCY_HISTORY = 3  # amounts that a currency needs before one in it can be judged
_PLAINLY_ODD = 2.5  # deviations
_TINY_WEIGHT, _MAX_FOR_TINY = 0.3, 1.0


class Measured(NamedTuple):
    size: Floats
    """The logarithm of the amount, in no currency."""
    level: Floats
    """That, less the usual effect of its categories."""
    standings: dict[str, Standing]
    categories: dict[str, Standing]

    def is_tiny(self, entity: str) -> Bools:
        usual = self.standings[entity]
        return np.asarray((usual.deviation < -_TINY) & (self.level < usual.expected - np.log(_TINY_RATIO)))

    def with_labels(self, key: str, baseline: Floats, overridden: Bools) -> "Measured":
        """With another baseline for the key. An amount like one marked genuine is taken as the usual one."""
        own = self.standings[key]
        own = own._replace(expected=baseline, deviation=np.where(overridden, 0.0, own.deviation))
        excused = np.where(overridden, self.level - baseline, 0)
        return Measured(self.size - excused, self.level - excused, self.standings | {key: own}, self.categories)


class Amount(Stateful):
    """Compares by size, since a refund is like the charge that it undoes and a bank writes spending as negative; and
    within currency and category, so a flight is no spike for being a flight. Only approved amounts are learned."""

    learned = ("levels", "scales")

    def __init__(self, fields: Fields, column: int) -> None:
        self.fields, self.column, self.name = fields, column, fields.values[column]
        self.entities = [str(fields.key), *fields.entities]
        contexts = [name for name in (fields.currency, *fields.categories) if name]
        self.levels = {name: Levels() for name in (*contexts, *self.entities)}
        self.scales = {name: NormalScale() for name in (_POPULATION, *self.entities)}

    def measure(self, batch: Transactions) -> Measured:
        amounts = batch.events.values[:, self.column]
        teaches = batch.approved
        size = np.log(np.where(amounts == 0, np.nan, np.abs(amounts)))
        if currency := self.fields.currency:
            usual = self.levels[currency].compare(size, batch.groups[currency], teaches)
            size = np.where(usual.history >= _CURRENCY_HISTORY, size - usual.own_mean, np.nan)
        level, categories = size, {}
        for category in self.fields.categories:
            usual = categories[category] = self.levels[category].compare(level, batch.groups[category], teaches)
            effect = usual.expected - usual.population_mean
            level = np.where(np.isnan(effect), level, level - effect)
        standings = {name: self.levels[name].compare(level, batch.groups[name], teaches) for name in self.entities}
        return Measured(size, level, standings, categories)

    def compare(self, batch: Transactions, measured: Measured) -> list[Feature]:
        """Against the key, each other entity and the population. The first column of each is in deviations."""
        amounts, level, key = batch.events.values[:, self.column], measured.level, self.entities[0]
        own = measured.standings[key]
        baselines = {name: standing.expected for name, standing in measured.standings.items()}
        of_categories = [column for each in measured.categories.values() for column in (each.expected, each.deviation)]
        # The same ratio to the usual is stranger in a category whose amounts are all alike.
        looseness = math.prod(each.looseness for each in measured.categories.values())
        further = {key: (own.deviation, own.history), _POPULATION: (measured.size, *of_categories)}
        features: list[Feature] = []
        for name, expected in (baselines | {_POPULATION: own.population_mean}).items():
            scaled = self.scales[name].process((level - expected) / looseness)
            explain = self._explainer(amounts, expected - level, name, measured.standings.get(name))
            if features:
                explain = _rather(features[0], explain)
            features.append(Feature(key, explain, (scaled, *further.get(name, ()))))
        tiny = np.minimum(beyond(-own.deviation, _TINY, _TINY_WEIGHT), _MAX_FOR_TINY)
        return [features[0]._replace(evidence=tiny), *features[1:]]

    def _explainer(
        self, amounts: Floats, log_ratios: Floats, entity: str, standing: Standing | None
    ) -> Callable[[int], Finding | None]:
        def explain(row: int) -> Finding | None:
            amount, log_ratio = float(amounts[row]), float(log_ratios[row])
            if not abs(log_ratio) > 1e-6:
                return None
            basis = "in the population"
            if standing:
                is_known = standing.history[row] >= _OWN_HISTORY
                basis = f"for this {entity}" if is_known else f"{basis}, this {entity} being new"
            return compare(self.name, amount, amount * math.exp(min(log_ratio, 400)), basis)

        return explain


def _rather(of_key: Feature, other: Callable[[int], Finding | None]) -> Callable[[int], Finding | None]:
    """What is usual for the key says the most, wherever the amount is odd for it too."""
    return lambda row: of_key.explain(row) if of_key.columns[0][row] > _PLAINLY_ODD else other(row)
