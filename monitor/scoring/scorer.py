"""From events to scores: what each preset must provide, and how all but `transactions` do it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from detectors import Ensemble
from detectors.arrays import Bools, Floats, Ints
from detectors.contract import Verdict
from detectors.state import Stateful
from monitor.alerts.reasons import Reason
from monitor.decode.events import Events
from monitor.scoring.inputs import FeatureExtractor
from monitor.scoring.reasons import detector_reasons
from monitor.stream.slots import Keys, Slots


class ScoredBatch(NamedTuple):
    score: Floats
    surprises: dict[str, Floats]
    """Each detector's own."""
    reasons: Callable[[int], list[Reason]]
    at_fault: Mapping[str, tuple[Keys, Bools]] = {}
    """For each further entity, its slots, and the flagged events that are its doing and not the key's."""
    baseline: Verdict | None = None
    """What was expected of each value, in the user's units."""
    cleared: Bools | None = None
    """The events before which their key's incident ends, because someone has marked its cause genuine."""


class Scorer(Stateful, ABC):
    ensemble: Ensemble
    slots: Mapping[str, Slots] = {}
    """The fields, beside the key, whose values it keeps apart."""

    @abstractmethod
    def assess(self, events: Events, keys: Keys, clock: Ints) -> ScoredBatch:
        """Score each event by what came before it, then learn from it."""


class EnsembleScorer(Scorer):
    learned = ("features", "ensemble")

    def __init__(self, features: FeatureExtractor, ensemble: Ensemble) -> None:
        self.features, self.ensemble = features, ensemble

    def assess(self, events: Events, keys: Keys, clock: Ints) -> ScoredBatch:
        inputs = self.features.extract(events, keys)
        output = inputs.scored_by(self.ensemble, keys)
        return ScoredBatch(
            output.surprise,
            output.surprises,
            lambda row: detector_reasons(row, self.ensemble, output, inputs),
            baseline=next(iter(output.verdicts.values())),
        )
