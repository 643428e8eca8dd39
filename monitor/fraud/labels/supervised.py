"""Brings late labels to bear on a batch of transactions: as features, as overrides, and through a classifier."""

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
from monitor.fraud.labels.joiner import LABEL, LabelJoiner
from monitor.fraud.labels.overrides import GenuineOverrides
from monitor.fraud.labels.risk import Risk
from monitor.fraud.labels.trainer import Trainer

_MAX_FEATURE = float(np.finfo(np.float16).max)  # as the event store keeps them
_FAMILIAR = 3.0  # of surprise; a milder oddness is one that the classifier has seen often, and knows better
_MAX_EXPONENT = 300  # beyond it, a power of ten overflows


class WithLabels(NamedTuple):
    amounts: Measured
    """With known fraud out of the key's baseline."""
    overridden: Bools
    """The amount is like one of its key's that was marked genuine."""
    cleared: Bools
    features: list[Feature]
    """Those that it was given, less the evidence that is overridden, and its own."""


class Classified(NamedTuple):
    score: Floats
    surprise: Floats
    """The classifier's own; NaN until there is one."""
    effects: dict[int, Floats]
    """For each row that the classifier flagged, what each feature added to its log odds."""


class SupervisedScorer(Stateful):
    """Each batch takes two calls: `apply_labels` before the detectors, and `classify` after them."""

    learned = ("event_store", "joiner", "overrides", "risks", "activities", "trainer", "trains_from")

    def __init__(self, config: Config, labels: Labels, location: str | None, shard: int | None) -> None:
        fields = self.fields = config.fields
        self.key, self.threshold = str(fields.key), config.alerts.threshold
        groups = [self.key, *fields.entities, *fields.categories]
        blocks = BlockStore(location, shard, indexed=bool(labels.reports))
        self.event_store = EventStore(len(groups), blocks, checkpointed=bool(location))
        self.joiner = LabelJoiner(labels)
        self.trainer = Trainer(labels)
        self.overrides = GenuineOverrides(self.key)
        self.risks = {name: Risk(name, place) for place, name in enumerate(groups)}

        keys_counterpart = groups[1] if len(groups) > 1 else self.key
        self.activities = {self.key: Activity(self.key, keys_counterpart, fields.values[0])}
        for entity in fields.entities:
            self.activities[entity] = Activity(entity, self.key, fields.values[0])

        self.trains_from: int | None = None  # earlier events were described under another config
        self._new_labels = np.zeros(0, LABEL)  # of the present batch

    def apply_labels(
        self, batch: Transactions, measured: Measured, behaviour: list[Feature], watermark: Ints
    ) -> WithLabels:
        if self.trains_from is None:
            self.trains_from = self.event_store.count
        new = self._store(batch, measured, watermark)
        self.overrides.note_strongest(behaviour, new)
        labels = self.joiner.labels_of_batch(self.event_store, watermark)
        labelled = self.event_store.read(labels["number"])
        self._new_labels = labels[labels["is_news"]]

        overridden, cleared, behaviour = self.overrides.apply(behaviour, new, batch.groups[self.key], labels, labelled)
        risks = [risk.extract(new, batch.groups[name], labels, labelled) for name, risk in self.risks.items()]
        features = [each.feature for each in risks]
        for activity in self.activities.values():
            features += activity.extract(batch, measured.size)

        of_key = risks[0]
        has_clean_baseline = of_key.has_fraud & ~np.isnan(of_key.genuine_level)
        baseline = np.where(has_clean_baseline, of_key.genuine_level, measured.standings[self.key].expected)
        amounts = measured.with_labels(self.key, baseline, overridden)
        return WithLabels(amounts, overridden, cleared, features + behaviour)

    def classify(
        self, features: Sequence[Feature], unlabelled: Floats, surprises: list[Floats], watermark: Ints
    ) -> Classified:
        columns = [column for feature in features for column in feature.columns]
        matrix = np.array([*columns, *surprises, unlabelled], np.float32).clip(-_MAX_FEATURE, _MAX_FEATURE).T.copy()
        matrix[np.isnan(matrix)] = 0
        self.event_store.add_features(matrix)
        bounds = itertools.accumulate((len(feature.columns) for feature in features), initial=0)
        columns_by_feature = [slice(*pair) for pair in itertools.pairwise(bounds)]

        size = len(watermark)
        classified = Classified(unlabelled.copy(), np.full(size, np.nan), {})
        first_number = self.event_store.count - size
        labels, start = self._new_labels, 0
        # The batch is cut wherever a fit begins or takes over.
        while start < size:
            turn = self.trainer.next_turn(labels["row"][labels["fraud"]], watermark, first_number, start)
            rows = slice(start, min(turn, size))
            self._score(matrix[rows], columns_by_feature, start, classified)
            self.event_store.tail["score"][-size:][rows] = classified.score[rows]
            # A fit that takes over before a row knows nothing of that row's labels; one that begins there does.
            known = int(labels["row"].searchsorted(turn, "left" if self.trainer.training else "right"))
            self._learn(labels[:known])
            labels, start = labels[known:], rows.stop
            if turn < size:
                self.trainer.turn(first_number + turn, int(watermark[turn]))
        self.event_store.move_to_disk(forget_before=int(watermark[-1]) - self.joiner.horizon)
        return classified

    def _store(self, batch: Transactions, measured: Measured, watermark: Ints) -> Array:
        events = batch.events
        new = self.event_store.append(len(events))
        new["id"] = events.digests[self.fields.id] if self.fields.id else 0
        new["time"] = events.time
        new["score"] = np.nan
        new["fraud"] = events.label == 1
        new["explicit"] = events.label >= 0
        new["level"] = np.where(batch.approved, measured.level, np.nan)
        deviation = measured.standings[self.key].deviation
        new["deviation"] = np.where(np.isnan(deviation), 0, deviation)
        for place, name in enumerate(self.risks):
            new["slots"][:, place] = batch.groups[name].slots
            new["owners"][:, place] = events.digests[name] >> 32
        self.event_store.stamp(watermark)
        return new

    def _score(self, matrix: Array, columns_by_feature: list[slice], start: int, classified: Classified) -> None:
        """Each side gets its share of the false alarms, so an attack that no label has shown still alerts."""
        model = self.trainer.model
        if not model.share or not len(matrix):
            return
        rows = slice(start, start + len(matrix))
        surprise = classified.surprise[rows] = model.surprise(model.classifier.log_odds(matrix))
        labelled = np.log10(1 - model.share + model.share * 10 ** np.minimum(surprise, _MAX_EXPONENT))
        unlabelled = classified.score[rows] + np.log10(1 - model.share)
        unlabelled -= model.share * np.maximum(_FAMILIAR - unlabelled, 0)
        score = classified.score[rows] = np.maximum(labelled, unlabelled)

        flagged = np.flatnonzero((score > self.threshold) & (labelled > unlabelled))
        if len(flagged):
            effects = model.effects(matrix[flagged], columns_by_feature)
            classified.effects.update(zip((flagged + start).tolist(), effects, strict=True))

    def _learn(self, labels: Array) -> None:
        self.trainer.frauds_to_go -= int(labels["fraud"].sum())
        labels = labels[labels["number"] >= self.trains_from]
        if len(labels):
            chosen, rows = self.trainer.sample.choose(labels, self.event_store.read(labels["number"]))
            self.trainer.sample.add(rows, self.event_store.read(labels["number"][chosen], "features"))
