"""The signs of fraud other than a high amount, which need no labels."""

from typing import Protocol

from detectors.state import Stateful
from monitor.config.fields import Fields
from monitor.fraud.amounts import Measured
from monitor.fraud.hours import Hours
from monitor.fraud.novelty import Novelty
from monitor.fraud.pace import Pace
from monitor.fraud.runs import Runs
from monitor.fraud.traits import Trait, Transactions
from monitor.fraud.travel import Travel


class _Habit(Protocol):
    def trait(self, batch: Transactions) -> Trait: ...


class Behaviour(Stateful):
    learned = ("habits", "declines", "tiny")

    def __init__(self, fields: Fields) -> None:
        key = str(fields.key)
        habits: dict[str, _Habit] = {"hours": Hours(fields)}
        for entity in (key, *fields.entities):
            habits[f"pace of {entity}"] = Pace(entity, str(fields.time))
        habits |= {f"novelty of {field}": Novelty(key, field) for field in (*fields.entities, *fields.categories)}
        if fields.latitude:
            habits["travel"] = Travel(key, f"{fields.latitude}, {fields.longitude}")
        self.habits = habits
        entities = (key, *fields.entities) if fields.status else ()
        self.declines = {entity: Runs(entity, str(fields.status), "decline") for entity in entities}
        self.tiny = {entity: Runs(entity, fields.values[0], "tiny amount") for entity in fields.entities}

    def traits(self, batch: Transactions, amounts: Measured) -> list[Trait]:
        traits = [habit.trait(batch) for habit in self.habits.values()]
        traits += [runs.trait(batch, batch.declined) for runs in self.declines.values()]
        return traits + [runs.trait(batch, amounts.is_tiny(entity)) for entity, runs in self.tiny.items()]
