"""The signs of fraud other than a high amount, which need no labels."""

from functools import partial
from typing import Protocol, cast

from detectors.parallel import in_parallel
from detectors.state import Stateful
from monitor.config.fields import Fields
from monitor.fraud.features.amounts import Measured
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.hours import Hours
from monitor.fraud.features.novelty import Novelty
from monitor.fraud.features.prevalence import Prevalence
from monitor.fraud.features.rate_cusum import RateCusum
from monitor.fraud.features.repeats import Repeats
from monitor.fraud.features.surge import EVENTS, Surge, new_values_of
from monitor.fraud.features.travel import Travel
from monitor.fraud.features.velocity import Velocity


class _Habit(Protocol):
    def extract(self, batch: Transactions) -> Feature: ...


class Behaviour(Stateful):
    learned = (
        "habits",
        "declines",
        "tiny",
        "counts",
        "counterparts_of_key",
        "keys_of_entities",
        "repeats",
        "prevalence",
    )

    def __init__(self, fields: Fields) -> None:
        key = self.key = str(fields.key)
        entities = (key, *fields.entities)
        self.habits: dict[str, _Habit] = {"hours": Hours(fields)}
        for entity in entities:
            self.habits[f"velocity of {entity}"] = Velocity(entity, str(fields.time))
        for field in (*fields.entities, *fields.categories):
            self.habits[f"novelty of {field}"] = Novelty(key, field)
        if fields.latitude:
            self.habits["travel"] = Travel(key, f"{fields.latitude}, {fields.longitude}")
        self.declines: dict[str, RateCusum] = {}
        if fields.status:
            self.declines = {entity: RateCusum(entity, fields.status, "decline") for entity in entities}
        self.tiny = {entity: RateCusum(entity, fields.values[0], "tiny amount") for entity in fields.entities}
        self.counts = {entity: Surge(entity, EVENTS, is_key=entity == key) for entity in entities}
        self.counterparts_of_key = {
            entity: Surge(key, new_values_of(entity), is_key=True) for entity in fields.entities
        }
        self.keys_of_entities = {entity: Surge(entity, new_values_of(key), is_key=False) for entity in fields.entities}
        self.repeats = Repeats(key, fields.values[0])
        self.prevalence = Prevalence()

    def extract(self, batch: Transactions, amounts: Measured) -> list[Feature]:
        """A verdict is stored with the place of a feature in this list, so new ones go at its end."""
        rows = len(batch.events)
        features = in_parallel([partial(habit.extract, batch) for habit in self.habits.values()], rows)

        steps = [partial(cusum.extract, batch, batch.declined) for cusum in self.declines.values()]
        steps += [partial(cusum.extract, batch, amounts.is_tiny(entity)) for entity, cusum in self.tiny.items()]
        steps += [partial(surge.extract, batch, ~batch.ignored) for surge in self.counts.values()]
        for entity in self.counterparts_of_key:
            is_new_pair = cast(Novelty, self.habits[f"novelty of {entity}"]).first_times
            steps.append(partial(self.counterparts_of_key[entity].extract, batch, is_new_pair))
            steps.append(partial(self.keys_of_entities[entity].extract, batch, is_new_pair))
        steps.append(partial(self.repeats.extract, batch, amounts.standings[self.key].deviation))
        features += in_parallel(steps, rows)
        return self.prevalence.discounted(features)
