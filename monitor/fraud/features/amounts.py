"""An amount against its key's history, each other entity's, and the population's."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats
from detectors.parallel import in_parallel
from detectors.state import Stateful
from monitor.alerts.input_alerts import InputChange
from monitor.alerts.reasons import Finding
from monitor.common import memo
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.levels import CONTEXT_MEMORY, ENTITY_MEMORY, Levels, Standing
from monitor.fraud.features.normal_scale import NormalScale
from monitor.fraud.features.premiums import Premiums
from monitor.fraud.features.tail import FAR, Tail
from monitor.fraud.features.units import Units
from monitor.scoring.inputs import compare

_OWN_HISTORY = 3  # events, below which an entity is mostly judged by the population
_TINY, _TINY_RATIO = 2.5, 8  # deviations below the usual, and times smaller
_POPULATION = ""  # in the place of an entity's name
_CURRENCY_HISTORY = 3  # amounts that a currency needs before one in it can be judged
_PLAINLY_ODD = 2.5  # deviations
_SMALL_RATIO = 4  # times smaller than the population's usual amount, that a tiny one is too
_MAX_TINY = 4.5  # deviations; a smaller amount is no stronger a sign
_MIN_DEVIATIONS = 0.4  # for a unit of surprise; a normal tail takes about 0.8
_FIRST_SLOPE = 1.0  # and until the stream has shown its own
_MAX_BEYOND_OWN = 1.0  # of surprise, by which an amount may be stranger in the population than for its key


class Measured(NamedTuple):
    size: Floats
    """The logarithm of the amount, in no currency."""
    level: Floats
    """That, less the usual effect of its categories. Both are less its entities' premiums."""
    standings: dict[str, Standing]
    categories: dict[str, Standing]
    changes: Sequence[InputChange] = ()
    """Of the unit."""

    def is_tiny(self, entity: str) -> Bools:
        usual = self.standings[entity]
        is_far_below = (usual.deviation < -_TINY) & (self.level < usual.expected - np.log(_TINY_RATIO))
        return np.asarray(is_far_below & self.is_small(entity))

    def is_small(self, entity: str) -> Bools:
        """By anyone's measure: a modest bill among large ones is not."""
        return np.asarray(self.size < self.standings[entity].population_mean - np.log(_SMALL_RATIO))

    def less(self, premium: Floats, key: str) -> "Measured":
        """Without the part of each amount's excess over its key's usual one that another entity explains."""
        own = self.standings[key]
        share = np.divide(premium, self.level - own.expected, out=np.zeros(len(premium)), where=premium > 0)
        standings = {name: each._replace(expected=each.expected - premium) for name, each in self.standings.items()}
        standings[key] = own._replace(deviation=own.deviation * (1 - share))
        return self._replace(size=self.size - premium, level=self.level - premium, standings=standings)

    def with_labels(self, key: str, baseline: Floats, overridden: Bools) -> "Measured":
        """With another baseline for the key. An amount like one marked genuine is taken as the usual one."""
        own = self.standings[key]
        if not np.count_nonzero(overridden):
            return self._replace(standings=self.standings | {key: own._replace(expected=baseline)})
        own = own._replace(expected=baseline, deviation=np.where(overridden, 0.0, own.deviation))
        excused = np.where(overridden, self.level - baseline, 0)
        return self._replace(
            size=self.size - excused, level=self.level - excused, standings=self.standings | {key: own}
        )


class Amount(Stateful):
    """Compares by size, since a refund is like the charge that it undoes and a bank writes spending as negative; and
    within currency and category, so a flight is no spike for being a flight. Only approved amounts are learned."""

    learned = ("levels", "premiums", "scales", "size_scale", "tails", "units")

    def __init__(self, fields: Fields, column: int) -> None:
        self.fields = fields
        self.column = column
        self.name = fields.values[column]
        self.entities = [str(fields.key), *fields.entities]
        contexts = [name for name in (fields.currency, *fields.categories) if name]
        self.levels = {name: Levels(CONTEXT_MEMORY) for name in contexts}
        self.levels |= {name: Levels(ENTITY_MEMORY) for name in self.entities}
        self.premiums = {name: Premiums() for name in fields.entities}
        self.size_scale = NormalScale()
        self.units = Units(self.name)
        self.tails = {name: Tail(_MIN_DEVIATIONS, _FIRST_SLOPE, FAR) for name in ("amount", "size")}
        self.scales = {name: NormalScale() for name in (_POPULATION, *self.entities)}

    @property
    def seen(self) -> int:
        """The events so far."""
        return self.size_scale.schedule.age

    def measure(self, batch: Transactions) -> Measured:
        amounts = batch.events.values[:, self.column]
        size = np.log(np.where(amounts == 0, np.nan, np.abs(amounts)))
        currencies = batch.groups[self.fields.currency] if self.fields.currency else None
        size, in_doubt, changes = self.units.convert(size, batch.groups[self.entities[0]], currencies)
        teaches = batch.approved & ~in_doubt
        if currency := self.fields.currency:
            usual = self.levels[currency].compare(size, batch.groups[currency], teaches)
            size = np.where(usual.history >= _CURRENCY_HISTORY, size - usual.own_mean, np.nan)
        level = size
        categories = {}
        for category in self.fields.categories:
            usual = categories[category] = self.levels[category].compare(level, batch.groups[category], teaches)
            effect = usual.expected - usual.population_mean
            level = np.where(np.isnan(effect), level, level - effect)
        steps = [partial(self.levels[name].compare, level, batch.groups[name], teaches) for name in self.entities]
        standings = dict(zip(self.entities, in_parallel(steps, len(level)), strict=True))
        measured = Measured(size, level, standings, categories, changes)
        key = self.entities[0]
        for name, premiums in self.premiums.items():
            excess = measured.level - standings[key].expected
            looseness = standings[name].looseness
            explained = premiums.explain(
                excess, looseness, batch.groups[name], batch.groups[key], teaches, batch.watermark
            )
            if explained.any():
                measured = measured.less(explained, key)
        return measured

    def compare(self, batch: Transactions, measured: Measured) -> list[Feature]:
        """Against the key, each other entity and the population. The first column of each is in deviations."""
        amounts = batch.events.values[:, self.column]
        level = measured.level
        key = self.entities[0]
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
        return features

    def signs(self, batch: Transactions, measured: Measured, scaled: Floats) -> list[Feature]:
        """A high amount for its key, a high one in the population whatever its category, and a tiny one.

        `scaled` is the deviation from the key's usual amount that `compare` gave.
        """
        amounts = batch.events.values[:, self.column]
        key = self.entities[0]
        own = measured.standings[key]
        over_own = measured.level - own.expected
        over_all = np.where(np.isnan(own.expected), np.nan, measured.size - own.population_mean)
        # A key whose amounts vary more than most gets more leeway.
        for_key = self.tails["amount"].process(scaled / np.sqrt(np.maximum(own.looseness, 1)))
        for_key = np.minimum(for_key, plausible_surprise(scaled))
        in_population = self.tails["size"].process(self.size_scale.process(over_all))
        in_population = np.minimum(in_population, for_key + _MAX_BEYOND_OWN)
        tininess = np.where(measured.is_small(key), np.minimum(-own.deviation, _MAX_TINY), 0.0)
        against_key = Feature(key, self._explainer(amounts, -over_own, key, own), field=self.name)
        against_all = Feature(key, self._explainer(amounts, -over_all, _POPULATION, None), field=self.name)
        return [
            against_key.showing("amount", for_key),
            against_all.showing("size", in_population),
            against_key.showing("tiny", tininess),
        ]

    def _explainer(
        self, amounts: Floats, log_ratios: Floats, entity: str, standing: Standing | None
    ) -> Callable[[int], Finding | None]:
        @memo.by_row  # several detectors ask about the same row
        def explain(row: int) -> Finding | None:
            amount, log_ratio = float(amounts[row]), float(log_ratios[row])
            if not abs(log_ratio) > 1e-6:
                return None
            basis = "in the population"
            if standing:
                is_known = standing.history[row] >= _OWN_HISTORY
                basis = f"for this {entity}" if is_known else f"{basis}, this {entity} being new"
            return compare(self.name, amount, amount * math.exp(min(log_ratio, 400)), basis, is_money=True)

        return explain


def plausible_surprise(deviation: Floats) -> Floats:
    """Where all amounts are alike, a cent more is rare, and strange to nobody."""
    return np.asarray(1 + np.fmax(deviation, 0) ** 2 / 3)


def _rather(of_key: Feature, other: Callable[[int], Finding | None]) -> Callable[[int], Finding | None]:
    """What is usual for the key says the most, wherever the amount is odd for it too."""
    return lambda row: of_key.explain(row) if of_key.columns[0][row] > _PLAINLY_ODD else other(row)
