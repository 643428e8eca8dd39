"""What drove a flagged transaction's score: the reasons to give, and the entity at fault."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from monitor.alerts.reasons import Candidate, Finding, Reason, choose_reasons
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.levels import Standing
from monitor.scoring.rules.engine import Breach
from monitor.stream.slots import NO_SLOT, Keys

_MIN_WEIGHT = 0.15  # of evidence, or of log odds, for a feature to be named
_MIN_TO_BLAME = 1.0  # of evidence, for an entity other than the key to be at fault
_OF_AMOUNTS = ("detectors", "amount", "size")  # the signs that the detectors' reasons speak for
_MIN_SURPRISE = 1.5  # for the detectors to have a say beside other reasons
_NO_HISTORY_FACTOR = 2.0  # of two entities with the same odd events, one with no good past is likelier at fault


class Attribution(NamedTuple):
    batch: Transactions
    features: Sequence[Feature]
    surprise: Floats
    """The detectors'."""
    effects: Mapping[int, Floats]
    """For each row that the classifier flagged, what each feature added to its log odds."""
    breaches: Sequence[Breach]

    def reasons(self, row: int, of_detectors: Callable[[int], list[Reason]]) -> list[Reason]:
        candidates = [*self._of_rules(row), *self._of_features(row)]
        if self.surprise[row] > _MIN_SURPRISE or not any(each.explain() for each in candidates):
            weight = 0.0 if row in self.effects else self._evidence_of_amounts(row)
            for each in of_detectors(row):
                finding = partial(Finding, each["field"], each["observed"], each["expected"], each["text"])
                candidates.append(Candidate(weight, each["detector"], finding))
        return choose_reasons(sorted(candidates, key=lambda each: -each.strength))

    def at_fault(
        self, score: Floats, threshold: float, standings: Mapping[str, Standing]
    ) -> dict[str, tuple[Keys, Bools]]:
        """The key, which is first in `standings`, takes whatever no other entity has the larger part in."""
        entities = list(standings)[1:]
        at_fault = {name: (self.batch.groups[name], np.zeros(len(score), np.bool_)) for name in entities}
        rows = (score > threshold).nonzero()[0]
        if len(rows):
            blamed = self._parts_by_entity(rows, threshold, standings).argmax(axis=0)
            for place, (keys, chosen) in enumerate(at_fault.values(), start=1):
                chosen[rows] = (blamed == place) & (keys.slots[rows] != NO_SLOT)
        return at_fault

    def _evidence_of_amounts(self, row: int) -> float:
        total = 0.0
        for feature in self.features:
            if feature.sign and feature.sign[0] in _OF_AMOUNTS and feature.evidence is not None:
                total += feature.evidence.item(row)
        return total

    def _of_rules(self, row: int) -> Iterator[Candidate]:
        for breach in self.breaches:
            if breach.rows[row]:
                yield Candidate(np.inf, "rule", partial(breach.explain, row))

    def _of_features(self, row: int) -> Iterator[Candidate]:
        effects = self.effects.get(row)
        for index, feature in enumerate(self.features):
            if effects is not None:
                weight, detector = effects.item(index), "classifier"
            elif feature.evidence is not None:
                weight, detector = feature.evidence.item(row), "behaviour"
            else:
                continue
            if weight >= _MIN_WEIGHT:
                yield Candidate(weight, detector, partial(feature.explain, row), feature.field)

    def _parts_by_entity(self, rows: Ints, threshold: float, standings: Mapping[str, Standing]) -> Floats:
        """Each entity's part in the score of each of these rows."""
        places = {name: place for place, name in enumerate(standings)}
        owners = [places.get(feature.entity, 0) for feature in self.features]
        parts = np.zeros((len(places), len(rows)))
        for owner, feature in zip(owners, self.features, strict=True):
            if feature.evidence is not None:
                parts[owner] += feature.evidence[rows]
        for name in list(places)[1:]:
            parts[places[name], standings[name].history[rows] == 0] *= _NO_HISTORY_FACTOR

        # A key is not at fault for an event that only another entity's evidence has lifted over the threshold.
        others_have_none = parts[1:].max(axis=0, initial=0) < _MIN_TO_BLAME
        parts[0] = np.where((parts[0] > threshold) | others_have_none, parts[0], 0)

        for column, row in enumerate(rows.tolist()):
            if row in self.effects:
                parts[:, column] = np.bincount(owners, np.maximum(self.effects[row], 0), len(places))
        for breach in self.breaches:
            parts[places.get(breach.rule.entity or "", 0), breach.rows[rows]] = np.inf
        return parts
