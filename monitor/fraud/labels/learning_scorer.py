"""The part of the scorer's contract that is about late labels."""

from collections import Counter

from detectors.arrays import Array
from monitor.fraud.labels.learner import Learner
from monitor.scoring.scorer import Scorer


class LearningScorer(Scorer):
    """Hands reports and checkpoints to its learner, if it has one."""

    supervised: Learner | None

    def rewind(self, now: int) -> None:
        if self.supervised:
            self.supervised.rewind(now)

    def refits(self) -> dict[str, Counter[str]]:
        refits = super().refits()
        if self.supervised:
            refits["classifier"] = self.supervised.trainer.refits()
        return refits

    @property
    def wants_reports(self) -> bool:
        return self.supervised is not None and self.supervised.joiner.has_room

    def receive(self, reports: Array) -> None:
        if self.supervised:
            self.supervised.joiner.receive(reports)

    def report_counts(self) -> dict[str, int]:
        return dict(self.supervised.joiner.counts) if self.supervised else {}

    def reporting_delay(self, now: int) -> tuple[int, int] | None:
        return self.supervised.trainer.sample.reporting_delay(now).summary() if self.supervised else None

    def flush(self) -> None:
        if self.supervised:
            self.supervised.event_store.blocks.flush()

    def take_over(self, previous: Scorer) -> None:
        if self.supervised and isinstance(previous, LearningScorer) and previous.supervised:
            self.supervised.event_store.blocks.take_over(previous.supervised.event_store.blocks)

    def checkpoint_saved(self) -> None:
        if self.supervised:
            self.supervised.event_store.checkpoint_saved()
