"""What drove a flagged transaction's score: the reasons to give, and the entity at fault."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from monitor.alerts.reasons import Reason
from monitor.features.slots import NO_SLOT, Keys
from monitor.fraud.rules import Breach
from monitor.fraud.traits import Trait

_MOST_REASONS = 5
_LEAST_WEIGHT = 0.15  # of surprise, or of log odds
_LEAST_SURPRISE = 1.5  # for the detectors to have a say beside other reasons


class Drivers:
    def __init__(self, traits: Sequence[Trait], surprise: Floats, of_detectors: Callable[[int], list[Reason]]) -> None:
        self.traits, self.surprise, self.of_detectors = traits, surprise, of_detectors
        self.effects: Mapping[int, Floats] = {}
        """For each row that the classifier flagged, what each trait added to its log odds."""

    def reasons(self, row: int, of_rules: list[Reason]) -> list[Reason]:
        """Strongest first, and one for each field."""
        weighed = [(np.inf, reason) for reason in of_rules]
        effects = self.effects.get(row)
        for index, trait in enumerate(self.traits):
            weight = effects[index] if effects is not None else 0 if trait.evidence is None else trait.evidence[row]
            if weight >= _LEAST_WEIGHT and (finding := trait.explain(row)):
                field, observed, expected, text = finding
                detector = "behaviour" if effects is None else "classifier"
                weighed.append(
                    (weight, Reason(field=field, observed=observed, expected=expected, detector=detector, text=text))
                )
        if self.surprise[row] > _LEAST_SURPRISE or not weighed:
            weighed += [(self.surprise[row] if effects is None else 0, reason) for reason in self.of_detectors(row)]
        by_field: dict[str, Reason] = {}
        for _, reason in sorted(weighed, key=lambda pair: -pair[0]):
            by_field.setdefault(reason["field"], reason)
        return list(by_field.values())[:_MOST_REASONS]

    def at_fault(
        self,
        rows: Ints,
        breaches: Sequence[Breach],
        threshold: float,
        groups: Mapping[str, Keys],
        entities: Sequence[str],
    ) -> dict[str, tuple[Keys, Bools]]:
        """The key, which is first in `groups`, takes whatever no other entity has the larger part in."""
        at_fault = {name: (groups[name], np.zeros(len(self.surprise), np.bool_)) for name in entities}
        if not len(rows):
            return at_fault
        names = [next(iter(groups)), *entities]
        parts = np.zeros((len(names), len(rows)))
        owners = [names.index(trait.entity) if trait.entity in names else 0 for trait in self.traits]
        for owner, trait in zip(owners, self.traits, strict=True):
            parts[owner] += 0 if trait.evidence is None else trait.evidence[rows]
        # A key is not at fault for an event that only another entity's evidence has lifted over the threshold.
        parts[0] += self.surprise[rows]
        parts[0] = np.where(parts[0] > threshold, parts[0], 0)
        for place, row in enumerate(rows.tolist() if self.effects else ()):
            if row in self.effects:
                parts[:, place] = np.bincount(owners, np.maximum(self.effects[row], 0), len(names))
        for breach in breaches:
            parts[names.index(breach.entity) if breach.entity in names else 0, breach.rows[rows]] = np.inf
        blamed = parts.argmax(axis=0)
        for index, (keys, chosen) in enumerate(at_fault.values(), start=1):
            chosen[rows] = (blamed == index) & (keys.slots[rows] != NO_SLOT)
        return at_fault
