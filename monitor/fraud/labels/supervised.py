"""Brings late labels to bear on a batch of transactions: as features, as overrides, and through a classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from monitor.config.fraud import Labels
from monitor.config.schema import Config
from monitor.fraud.features.activity import Activity
from monitor.fraud.features.amounts import Measured
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.labels.confirmed import ConfirmedFrauds, FollowUps
from monitor.fraud.labels.learner import Classified, Learner
from monitor.fraud.labels.overrides import GenuineOverrides
from monitor.fraud.labels.risk import Risk

_JUST_FLAGGED = 0.01  # above the threshold: a payment after a confirmed fraud ranks below what is odd in itself


class WithLabels(NamedTuple):
    amounts: Measured
    """With known fraud out of the key's baseline."""
    overridden: Bools
    """The amount is like one of its key's that was marked genuine."""
    cleared: Bools
    features: list[Feature]
    """Those that it was given, less the evidence that is overridden, and its own."""


class SupervisedScorer(Learner):
    """Each batch takes two calls: `apply_labels` before the detectors, and `classify` after them."""

    learned = (*Learner.learned, "overrides", "risks", "activities", "confirmed")

    def __init__(self, config: Config, labels: Labels, location: str | None, shard: int | None) -> None:
        fields = config.fields
        self.key = str(fields.key)
        groups = [self.key, *fields.entities, *fields.categories]
        super().__init__(config, labels, location, shard, len(groups))
        self.overrides = GenuineOverrides(self.key)
        self.confirmed = ConfirmedFrauds(self.key)
        self.risks = {name: Risk(name, place) for place, name in enumerate(groups)}

        keys_counterpart = groups[1] if len(groups) > 1 else self.key
        self.activities = {self.key: Activity(self.key, keys_counterpart, fields.values[0])}
        for entity in fields.entities:
            self.activities[entity] = Activity(entity, self.key, fields.values[0])

        self._follow_ups: FollowUps  # of the present batch

    def apply_labels(
        self, batch: Transactions, measured: Measured, behaviour: list[Feature], watermark: Ints
    ) -> WithLabels:
        new = self._store(batch, measured, watermark)
        self.overrides.note_strongest(behaviour, new)
        labels = self.new_labels(watermark)
        labelled = self.event_store.read(labels["number"])
        self._follow_ups = self.confirmed.follow_ups(new, batch.groups[self.key], labels, labelled)
        self.note_flagged(self._follow_ups.after_fresh)

        overridden, cleared, behaviour = self.overrides.apply(behaviour, new, batch.groups[self.key], labels, labelled)
        risks = [risk.extract(new, batch, labels, labelled) for risk in self.risks.values()]
        features = [each.feature for each in risks]
        for activity in self.activities.values():
            features += activity.extract(batch, measured.size)
        features += self.own_features(batch.events)
        features.append(self._follow_ups.feature)

        of_key = risks[0]
        has_clean_baseline = of_key.has_fraud & ~np.isnan(of_key.genuine_level)
        baseline = np.where(has_clean_baseline, of_key.genuine_level, measured.standings[self.key].expected)
        amounts = measured.with_labels(self.key, baseline, overridden)
        return WithLabels(amounts, overridden, cleared, features + behaviour)

    def classify(
        self, features: Sequence[Feature], unlabelled: Floats, surprises: list[Floats], watermark: Ints
    ) -> Classified:
        classified = super().classify(features, unlabelled, surprises, watermark)

        # Old news of a fraud says less, so a classifier, once there is one, weighs it with all else.
        follow_ups = self._follow_ups
        if not np.count_nonzero(follow_ups.after_any):
            return classified
        flagged = follow_ups.after_fresh | (follow_ups.after_any & np.isnan(classified.surprise))
        classified.always_flagged[flagged] = True
        classified.score[flagged] = np.fmax(classified.score[flagged], self.threshold + _JUST_FLAGGED)
        follow_ups.evidence[flagged] = self.threshold
        place = next(place for place, each in enumerate(features) if each is follow_ups.feature)
        for row in classified.effects.keys() & set(np.flatnonzero(flagged).tolist()):
            classified.effects[row][place] = classified.effects[row].max() + self.threshold
        return classified

    def _store(self, batch: Transactions, measured: Measured, watermark: Ints) -> Array:
        events = batch.events
        new = self.store(events, watermark)
        new["level"] = np.where(batch.approved, measured.level, np.nan)
        deviation = measured.standings[self.key].deviation
        new["deviation"] = np.where(np.isnan(deviation), 0, deviation)
        for place, name in enumerate(self.risks):
            new["slots"][:, place] = batch.groups[name].slots
            new["owners"][:, place] = events.digests[name] >> 32
        return new
