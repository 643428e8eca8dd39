"""The signs of fraud other than a high amount, which need no labels."""

from typing import Protocol

from detectors.state import Stateful
from monitor.config.fields import Fields
from monitor.fraud.features.amounts import Measured
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.hours import Hours
from monitor.fraud.features.novelty import Novelty
from monitor.fraud.features.rate_cusum import RateCusum
from monitor.fraud.features.travel import Travel
from monitor.fraud.features.velocity import Velocity


class _Habit(Protocol):
    def trait(self, batch: Transactions) -> Feature: ...


class Behaviour(Stateful):
    learned = ("habits", "declines", "tiny")

    def __init__(self, fields: Fields) -> None:
        key = str(fields.key)
        habits: dict[str, _Habit] = {"hours": Hours(fields)}
        for entity in (key, *fields.entities):
            habits[f"pace of {entity}"] = Velocity(entity, str(fields.time))
        habits |= {f"novelty of {field}": Novelty(key, field) for field in (*fields.entities, *fields.categories)}
        if fields.latitude:
            habits["travel"] = Travel(key, f"{fields.latitude}, {fields.longitude}")
        self.habits = habits
        entities = (key, *fields.entities) if fields.status else ()
        self.declines = {entity: RateCusum(entity, str(fields.status), "decline") for entity in entities}
        self.tiny = {entity: RateCusum(entity, fields.values[0], "tiny amount") for entity in fields.entities}

    def traits(self, batch: Transactions, amounts: Measured) -> list[Feature]:
        traits = [habit.trait(batch) for habit in self.habits.values()]
        traits += [runs.trait(batch, batch.declined) for runs in self.declines.values()]
        return traits + [runs.trait(batch, amounts.is_tiny(entity)) for entity, runs in self.tiny.items()]
