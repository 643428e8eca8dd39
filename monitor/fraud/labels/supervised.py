"""Brings what the labels have taught to bear on a batch of transactions."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import Stateful
from monitor.config.fraud import Labels
from monitor.config.schema import Config
from monitor.fraud.features.activity import Activity
from monitor.fraud.features.amounts import Measured
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.labels.block_store import BlockStore
from monitor.fraud.labels.event_store import EventStore
from monitor.fraud.labels.joiner import LESSON, LabelJoiner
from monitor.fraud.labels.overrides import GenuineOverrides
from monitor.fraud.labels.risk import Risk
from monitor.fraud.labels.trainer import Trainer

_LARGEST = float(np.finfo(np.float16).max)  # as the ledger keeps them
_FAMILIAR = 3.0  # of surprise


class Recollection(NamedTuple):
    amounts: Measured
    """With known fraud out of the key's baseline."""
    vouched: Bools
    cleared: Bools
    traits: list[Feature]
    """The signs that it was given, less what is vouched for, and its own."""


class Taught(NamedTuple):
    score: Floats
    surprise: Floats
    """The classifier's own; NaN until there is one."""
    effects: dict[int, Floats]
    """For each row that the classifier flagged, what each trait added to its log odds."""


class SupervisedScorer(Stateful):
    """Each batch takes two calls: `recall` before the detectors, and `judge` after them."""

    learned = ("ledger", "lessons", "vouchers", "risks", "activities", "trainer", "trains_from")

    def __init__(self, config: Config, labels: Labels, location: str | None, shard: int | None) -> None:
        fields = self.fields = config.fields
        self.key, self.threshold = str(fields.key), config.alerts.threshold
        groups = [self.key, *fields.entities, *fields.categories]
        self.ledger = EventStore(
            len(groups), BlockStore(location, shard, bool(labels.reports)), checkpointed=bool(location)
        )
        self.lessons, self.trainer = LabelJoiner(labels), Trainer(labels)
        self.vouchers = GenuineOverrides(self.key)
        self.risks = {name: Risk(name, place) for place, name in enumerate(groups)}
        counterparts = {self.key: groups[1] if len(groups) > 1 else self.key} | dict.fromkeys(fields.entities, self.key)
        self.activities = {name: Activity(name, other, fields.values[0]) for name, other in counterparts.items()}
        self.trains_from: int | None = None  # earlier events were described under another config
        self._lessons = np.zeros(0, LESSON)

    def recall(self, batch: Transactions, measured: Measured, signs: list[Feature], clock: Ints) -> Recollection:
        if self.trains_from is None:
            self.trains_from = self.ledger.count
        new = self._enter(batch, measured, clock)
        self.vouchers.note_strongest(signs, new)
        lessons = self.lessons.of_batch(self.ledger, clock)
        self._lessons, taught = lessons[lessons["is_news"]], self.ledger.read(lessons["number"])
        vouched, cleared, signs = self.vouchers.excuse(signs, new, batch.groups[self.key], lessons, taught)
        risks = [risk.recall(new, batch.groups[name], lessons, taught) for name, risk in self.risks.items()]
        own, usual = risks[0], measured.standings[self.key].expected
        baseline = np.where(own.has_fraud & ~np.isnan(own.genuine_level), own.genuine_level, usual)
        activities = [trait for each in self.activities.values() for trait in each.traits(batch, measured.size)]
        traits = [*(each.trait for each in risks), *activities, *signs]
        return Recollection(measured.with_labels(self.key, baseline, vouched), vouched, cleared, traits)

    def judge(self, traits: Sequence[Feature], unlabelled: Floats, surprises: list[Floats], clock: Ints) -> Taught:
        columns = [column for trait in traits for column in trait.columns] + surprises + [unlabelled]
        features = np.array(columns, np.float32).clip(-_LARGEST, _LARGEST).T.copy()
        features[np.isnan(features)] = 0
        self.ledger.describe(features)
        bounds = itertools.accumulate((len(trait.columns) for trait in traits), initial=0)
        runs = [slice(*pair) for pair in itertools.pairwise(bounds)]
        taught = Taught(unlabelled.copy(), np.full(len(clock), np.nan), {})
        first, start, lessons = self.ledger.count - len(clock), 0, self._lessons
        while start < len(clock):
            turn = self.trainer.next_turn(lessons["row"][lessons["fraud"]], clock, first, start)
            rows = slice(start, min(turn, len(clock)))
            self._score(features[rows], runs, start, taught)
            self.ledger.tail["score"][-len(clock) :][rows] = taught.score[rows]
            # A fit that takes over before a row knows nothing of that row's lessons; one that begins there does.
            count = int(lessons["row"].searchsorted(turn, "left" if self.trainer.training else "right"))
            self._learn(lessons[:count])
            lessons, start = lessons[count:], rows.stop
            if turn < len(clock):
                self.trainer.turn(first + turn, int(clock[turn]))
        self.ledger.shelve(int(clock[-1]) - self.lessons.horizon)
        return taught

    def _enter(self, batch: Transactions, measured: Measured, clock: Ints) -> Array:
        events, new = batch.events, self.ledger.append(clock)
        new["id"] = events.digests[self.fields.id] if self.fields.id else 0
        new["time"], new["score"] = events.time, np.nan
        new["fraud"], new["told"] = events.label == 1, events.label >= 0
        deviation = measured.standings[self.key].deviation
        new["level"] = np.where(batch.approved, measured.level, np.nan)
        new["deviation"] = np.where(np.isnan(deviation), 0, deviation)
        for place, name in enumerate(self.risks):
            new["slots"][:, place], new["owners"][:, place] = batch.groups[name].slots, events.digests[name] >> 32
        self.ledger.stamp(clock)
        return new

    def _score(self, features: Array, runs: list[slice], start: int, taught: Taught) -> None:
        """Each side gets its share of the false alarms, so an attack that no label has shown still alerts."""
        model, rows = self.trainer.model, slice(start, start + len(features))
        if not model.share or not len(features):
            return
        taught.surprise[rows] = model.surprise(model.classifier.log_odds(features))
        labelled = np.log10(1 - model.share + model.share * 10 ** np.minimum(taught.surprise[rows], 300))
        unlabelled = taught.score[rows] + np.log10(1 - model.share)
        # A mild oddness is one that the classifier has seen often, and knows better.
        unlabelled -= model.share * np.maximum(_FAMILIAR - unlabelled, 0)
        taught.score[rows] = np.maximum(labelled, unlabelled)
        flagged = np.flatnonzero((taught.score[rows] > self.threshold) & (labelled > unlabelled))
        if len(flagged):
            taught.effects.update(zip((flagged + start).tolist(), model.effects(features[flagged], runs), strict=True))

    def _learn(self, lessons: Array) -> None:
        self.trainer.frauds_to_go -= int(lessons["fraud"].sum())
        lessons = lessons[lessons["number"] >= self.trains_from]
        if len(lessons):
            chosen, rows = self.trainer.sample.choose(lessons, self.ledger.read(lessons["number"]))
            self.trainer.sample.add(rows, self.ledger.read(lessons["number"][chosen], "features"))
