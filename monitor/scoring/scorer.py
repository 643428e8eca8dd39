"""From events to scores: what each preset's scorer does, and the plainest one."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

from detectors import Ensemble
from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import Stateful
from monitor.alerts.input_alerts import InputChange
from monitor.alerts.reasons import Reason
from monitor.decode.events import Events
from monitor.scoring.inputs import Baseline, FeatureExtractor
from monitor.scoring.reasons import detector_reasons
from monitor.stream.slots import Keys, Slots


class ScoredBatch(NamedTuple):
    score: Floats
    surprises: dict[str, Floats]
    """Each detector's own."""
    reasons: Callable[[int], list[Reason]]
    at_fault: Mapping[str, tuple[Keys, Bools]] = {}
    """For each further entity, its slots, and the flagged events that are its doing and not the key's."""
    baseline: Callable[[], Baseline] | None = None
    """What was expected of each value, in the user's units."""
    cleared: Bools | None = None
    """The events before which their key's incident ends, because someone has marked its cause genuine."""
    condition: Array | None = None
    """Of each event's key, where a detector diagnoses it."""
    input_changes: Sequence[InputChange] = ()
    always_flagged: Bools | None = None
    """The events that would be flagged at any `alerts.rate`, as those that break a rule."""
    own_score: Floats | None = None
    """The score before any rule raised or cleared it."""
    rule_hits: Bools | None = None
    """A row for each rule, and a column for each event."""
    calm_by_rules: Bools | None = None
    """The events that have no score yet, but have all their values and break no rule."""


class NamedList(Protocol):
    fault: str | None

    def __len__(self) -> int: ...

    def __contains__(self, entry: str) -> bool: ...

    def refresh(self) -> None: ...

    def edit(self, add: Collection[str] = (), remove: Collection[str] = ()) -> None: ...


class Scorer(Stateful, ABC):
    ensemble: Ensemble
    slots: Mapping[str, Slots] = {}
    """The fields, beside the key, whose values it keeps apart."""
    lists: Mapping[str, NamedList] = {}
    """Those that its rules read."""
    other_scores: tuple[str, ...] = ()
    """The names in `ScoredBatch.surprises` that are not those of detectors."""

    @abstractmethod
    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        """Score each event by what came before it, then learn from it."""

    def rewind(self, now: int) -> None:
        """The watermark had followed a wrong clock, and has gone back to this time."""
        return

    def refits(self) -> dict[str, Counter[str]]:
        return refits_of(self.ensemble)

    # The rest is for a scorer that learns from late labels.

    @property
    def wants_reports(self) -> bool:
        return False

    def receive(self, reports: Array) -> None:
        """Each report is used from the first event that is not before its time."""

    def report_counts(self) -> dict[str, int]:
        return {}

    def reporting_delay(self, now: int) -> tuple[int, int] | None:
        """The microseconds within which half of the frauds are reported, and nine in ten; None with no reports."""
        return None

    def flush(self) -> None:
        """Make durable whatever its state refers to outside a checkpoint, or raise."""

    def checkpoint_saved(self) -> None:
        """What only older checkpoints refer to may now go."""

    def take_over(self, previous: "Scorer") -> None:
        """Its state is about to come from `previous`, in this process: go on with whatever that refers to."""


class EnsembleScorer(Scorer):
    """The detectors alone."""

    learned: ClassVar[tuple[str, ...]] = ("features", "ensemble")

    def __init__(self, features: FeatureExtractor, ensemble: Ensemble) -> None:
        self.features = features
        self.ensemble = ensemble

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        inputs = self.features.extract(events, keys)
        output = inputs.scored_by(self.ensemble, keys)
        return ScoredBatch(
            output.surprise,
            output.surprises,
            reasons=lambda row: detector_reasons(row, self.ensemble, output, inputs),
            baseline=lambda: inputs.baseline(self.ensemble, output),
            condition=output.condition,
        )


def refits_of(ensemble: Ensemble) -> dict[str, Counter[str]]:
    """Of the detectors that refit."""
    counts = {name: detector.refits() for name, detector in ensemble.detectors.items()}
    return {name: each for name, each in counts.items() if each}
