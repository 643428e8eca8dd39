"""What drove a flagged transaction's score: the reasons to give, and the entity at fault."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.levels import Standing
from monitor.fraud.rules import Breach, breach_reason
from monitor.scoring.reasons import MAX_REASONS, Reason, reason
from monitor.stream.slots import NO_SLOT, Keys

_MIN_WEIGHT = 0.15  # of surprise, or of log odds
_UNPROVED = 2.0
_MIN_SURPRISE = 1.5  # for the detectors to have a say beside other reasons


class Attribution(NamedTuple):
    batch: Transactions
    traits: Sequence[Feature]
    surprise: Floats
    """The detectors'."""
    effects: Mapping[int, Floats]
    """For each row that the classifier flagged, what each trait added to its log odds."""
    breaches: Sequence[Breach]

    def reasons(self, row: int, of_detectors: Callable[[], list[Reason]]) -> list[Reason]:
        """Strongest first, and one for each field."""
        weighed = [(np.inf, breach_reason(each, self.batch.events, row)) for each in self.breaches if each.rows[row]]
        effects = self.effects.get(row)
        for index, trait in enumerate(self.traits):
            weight = effects[index] if effects is not None else 0 if trait.evidence is None else trait.evidence[row]
            if weight >= _MIN_WEIGHT and (finding := trait.explain(row)):
                weighed.append((weight, reason(finding, "behaviour" if effects is None else "classifier")))
        if self.surprise[row] > _MIN_SURPRISE or not weighed:
            weighed += [(self.surprise[row] if effects is None else 0, each) for each in of_detectors()]
        by_field: dict[str, Reason] = {}
        for _, each in sorted(weighed, key=lambda pair: -pair[0]):
            by_field.setdefault(each["field"], each)
        return list(by_field.values())[:MAX_REASONS]

    def at_fault(
        self, score: Floats, threshold: float, standings: Mapping[str, Standing]
    ) -> dict[str, tuple[Keys, Bools]]:
        """The key, which is first in `standings`, takes whatever no other entity has the larger part in."""
        names = list(standings)
        at_fault = {name: (self.batch.groups[name], np.zeros(len(score), np.bool_)) for name in names[1:]}
        if not len(rows := np.flatnonzero(score > threshold)):
            return at_fault
        places, parts = {name: place for place, name in enumerate(names)}, np.zeros((len(names), len(rows)))
        owners = [places.get(trait.entity, 0) for trait in self.traits]
        for owner, trait in zip(owners, self.traits, strict=True):
            parts[owner] += 0 if trait.evidence is None else trait.evidence[rows]
        # Of two entities that the same events went through, one with no good past is the likelier culprit.
        for place, name in enumerate(names[1:], start=1):
            parts[place] *= np.where(standings[name].history[rows] == 0, _UNPROVED, 1)
        # A key is not at fault for an event that only another entity's evidence has lifted over the threshold.
        parts[0] += self.surprise[rows]
        parts[0] = np.where((parts[0] > threshold) | (parts[1:].max(axis=0, initial=0) < _MIN_WEIGHT), parts[0], 0)
        for place, row in enumerate(rows.tolist()):
            if row in self.effects:
                parts[:, place] = np.bincount(owners, np.maximum(self.effects[row], 0), len(names))
        for breach in self.breaches:
            parts[places.get(breach.entity, 0), breach.rows[rows]] = np.inf
        blamed = parts.argmax(axis=0)
        for place, (keys, chosen) in enumerate(at_fault.values(), start=1):
            chosen[rows] = (blamed == place) & (keys.slots[rows] != NO_SLOT)
        return at_fault
