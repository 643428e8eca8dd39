"""Every trait that needs neither an amount nor a label."""

from typing import Protocol

from detectors.state import Stateful
from monitor.config.fields import Fields
from monitor.fraud.hours import Hours
from monitor.fraud.novelty import Novelty
from monitor.fraud.pace import Pace
from monitor.fraud.statuses import Declines
from monitor.fraud.traits import Trait, Transactions
from monitor.fraud.travel import Travel


class _Habit(Protocol):
    def trait(self, batch: Transactions) -> Trait: ...


class Behaviour(Stateful):
    learned = ("habits",)

    def __init__(self, fields: Fields) -> None:
        key = str(fields.key)
        habits: dict[str, _Habit] = {"hours": Hours(fields)}
        for entity in (key, *fields.entities):
            habits[f"pace of {entity}"] = Pace(entity, str(fields.time))
            if fields.status:
                habits[f"declines of {entity}"] = Declines(entity, fields.status)
        habits |= {f"novelty of {field}": Novelty(key, field) for field in (*fields.entities, *fields.categories)}
        if fields.latitude:
            habits["travel"] = Travel(key, f"{fields.latitude}, {fields.longitude}")
        self.habits = habits

    def traits(self, batch: Transactions) -> list[Trait]:
        return [habit.trait(batch) for habit in self.habits.values()]
