"""Keeps events until their labels come, trains a classifier on them, and joins its score to the unlabelled one."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import Stateful
from monitor.config.fraud import Labels
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.decode.events import Events
from monitor.fraud.features.feature import Feature
from monitor.fraud.labels.block_store import BlockStore
from monitor.fraud.labels.columns import Matrix, matrix_of
from monitor.fraud.labels.encoding import Encoder
from monitor.fraud.labels.event_store import EventStore
from monitor.fraud.labels.joiner import LABEL, LabelJoiner
from monitor.fraud.labels.own_features import own_features
from monitor.fraud.labels.trainer import Trainer
from monitor.state.key import state_key

_FAMILIAR = 3.0  # of surprise; a milder oddness is one that the classifier has seen often, and knows better
_DISCOUNT = 0.3  # of the unlabelled score, whose far tail a busy season fills with genuine events
_MAX_EXPONENT = 300  # beyond it, a power of ten overflows
_SURE = float(np.log(4))  # log odds from which an event is flagged at any rate: four in five such are fraud


class Classified(NamedTuple):
    score: Floats
    surprise: Floats
    """The classifier's own; NaN until there is one."""
    effects: dict[int, Floats]
    """For each row that the classifier flagged, what each feature added to its log odds."""
    always_flagged: Bools
    """At any rate."""


class Learner(Stateful):
    """Each batch takes `store`, `new_labels`, `own_features` and `classify`, in that order."""

    learned: ClassVar[tuple[str, ...]] = ("event_store", "joiner", "trainer", "trains_from")

    def __init__(
        self, config: Config, labels: Labels, location: str | None, shard: int | None, groups: int = 0
    ) -> None:
        """`groups` is the number of fields whose slots are kept with each event."""
        self.fields = config.fields
        self.threshold = config.alerts.threshold
        blocks = BlockStore(location, state_key(config.state, location), shard, indexed=bool(labels.reports))
        delay = microseconds(labels.delay) if self.fields.time else 0
        self.event_store = EventStore(groups, blocks, checkpointed=bool(location))
        self.joiner = LabelJoiner(labels, delay)
        self.trainer = Trainer(labels, delay)
        self.trains_from: int | None = None  # earlier events were described under another config

        # Of the present batch.
        self._new_labels = np.zeros(0, LABEL)
        self._encoders: dict[int, Encoder] = {}

    def store(self, events: Events, watermark: Ints) -> Array:
        """The events' records, which the caller may add to."""
        if self.trains_from is None:
            self.trains_from = self.event_store.count
        new = self.event_store.append(len(events))
        new["id"] = events.digests[self.fields.id] if self.fields.id else 0
        new["time"] = events.time
        new["score"] = np.nan
        new["flagged"] = False
        new["fraud"] = events.label == 1
        new["explicit"] = events.label >= 0
        self.event_store.stamp(watermark)
        return new

    def new_labels(self, watermark: Ints) -> Array:
        """What becomes known during the batch."""
        labels = self.joiner.labels_of_batch(self.event_store, watermark)
        self._new_labels = labels.compress(labels["is_news"])
        return labels

    def own_features(self, events: Events) -> list[Feature]:
        self._encoders = {}
        return own_features(events, self.fields, self._encoders)

    def note_flagged(self, flagged: Bools) -> None:
        """Before `classify`, the events of the batch that are flagged whatever they score."""
        self.event_store.tail["flagged"][-len(flagged) :] |= flagged

    def classify(
        self, features: Sequence[Feature], unlabelled: Floats, surprises: list[Floats], watermark: Ints
    ) -> Classified:
        matrix, columns_by_feature = matrix_of(features, [*surprises, unlabelled])
        self.event_store.add_features(matrix)

        size = len(watermark)
        classified = Classified(unlabelled.copy(), np.full(size, np.nan), {}, np.zeros(size, np.bool_))
        first_number = self.event_store.count - size
        labels = self._new_labels
        start = 0
        # The batch is cut wherever a fit begins or takes over.
        while start < size:
            turn = self.trainer.next_turn(labels["row"][labels["fraud"]], watermark, first_number, start)
            rows = slice(start, min(turn, size))
            self._score(Matrix(matrix.values[rows], matrix.columns), columns_by_feature, start, classified)
            records = self.event_store.tail[-size:][rows]
            records["score"] = classified.score[rows]
            records["flagged"] |= classified.score[rows] > self.threshold
            # A fit that takes over before a row knows nothing of that row's labels; one that begins there does.
            known = int(labels["row"].searchsorted(turn, "left" if self.trainer.training else "right"))
            self._learn(labels[:known])
            labels = labels[known:]
            start = rows.stop
            if turn < size:
                self.trainer.turn(first_number + turn, int(watermark[turn]))
        self.event_store.move_to_disk(forget_before=self.event_store.settled_time() - self.joiner.horizon)
        return classified

    def rewind(self, now: int) -> None:
        """A block cannot be changed, so where one keeps wrong stamps, its events get only the labels of reports."""
        self.joiner.matured = max(self.joiner.matured, self.event_store.rewind(now))
        self.trainer.rewind(now)

    def _score(self, matrix: Matrix, columns_by_feature: list[list[str]], start: int, classified: Classified) -> None:
        """Each side gets its share of the false alarms, so an attack that no label has shown still alerts."""
        model = self.trainer.model
        if not model.share or not len(matrix.values):
            return
        rows = slice(start, start + len(matrix.values))
        values = model.encoder.transform(matrix)
        log_odds = model.classifier.log_odds(values)
        surprise = classified.surprise[rows] = model.surprise(log_odds)
        labelled = np.log10(1 - model.share + model.share * 10 ** np.minimum(surprise, _MAX_EXPONENT))
        # Where fraud is common, few genuine events are known, and their tail cannot vouch for a small rate.
        is_sure = classified.always_flagged[rows] = log_odds > _SURE
        if np.count_nonzero(is_sure):
            floor = self.threshold + (log_odds[is_sure] - _SURE) / np.log(10)
            labelled[is_sure] = np.maximum(labelled[is_sure], floor)
        unlabelled = classified.score[rows] * (1 - _DISCOUNT * model.share) + np.log10(1 - model.share)
        unlabelled -= model.share * np.maximum(_FAMILIAR - unlabelled, 0)
        if not model.may_clear:
            excess = classified.score[rows] - self.threshold
            kept = excess > 0
            unlabelled[kept] = np.maximum(unlabelled[kept], self.threshold + (1 - model.share) * excess[kept])
        score = classified.score[rows] = np.fmax(labelled, unlabelled)

        flagged = ((score > self.threshold) & (score == labelled)).nonzero()[0]
        if len(flagged):
            flagged_rows = (flagged + start).tolist()
            effects = model.effects(values[flagged], columns_by_feature)
            classified.effects.update(zip(flagged_rows, effects, strict=True))
            self._encoders.update(dict.fromkeys(flagged_rows, model.encoder))

    def _learn(self, labels: Array) -> None:
        self.trainer.frauds_to_go -= int(np.count_nonzero(labels["fraud"]))
        labels = labels.compress(labels["number"] >= self.trains_from)
        if len(labels):
            chosen, rows = self.trainer.sample.choose(labels, self.event_store.read(labels["number"]))
            features = self.event_store.read(labels["number"][chosen], "features")
            self.trainer.sample.add(rows, Matrix(features, self.event_store.columns))
