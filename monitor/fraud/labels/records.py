"""Learning from labels where rows have no history of their own."""

from dataclasses import replace
from functools import partial

import numpy as np

from detectors import Ensemble
from detectors.arrays import Ints
from monitor.alerts.reasons import Candidate, Reason, choose_reasons
from monitor.common.wording import SECOND
from monitor.decode.events import Events
from monitor.fraud.labels.learner import Learner
from monitor.fraud.labels.learning_scorer import LearningScorer
from monitor.scoring.inputs import FeatureExtractor
from monitor.scoring.scorer import EnsembleScorer, ScoredBatch
from monitor.stream.slots import Keys

_MIN_EFFECT = 0.15  # of log odds, for a column to be named


class LabelledRecordScorer(LearningScorer, EnsembleScorer):
    """The detectors, and a classifier on the row's own columns and the detectors' scores."""

    supervised: Learner
    learned = ("features", "ensemble", "supervised")
    other_scores = ("classifier",)

    def __init__(self, features: FeatureExtractor, ensemble: Ensemble, supervised: Learner) -> None:
        super().__init__(features, ensemble)
        self.supervised = supervised

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        scored = EnsembleScorer.score(self, events, keys, watermark)
        learner = self.supervised
        if not learner.fields.time:  # then rows count as seconds
            watermark = (learner.event_store.count + 1 + np.arange(len(events))) * SECOND
            events = replace(events, time=watermark)
        elif not events.time.all():  # a time of 0 would pass for an event that is no longer stored
            events = replace(events, time=np.where(events.time, events.time, 1))
        learner.store(events, watermark)
        learner.new_labels(watermark)
        features = learner.own_features(events)
        classified = learner.classify(features, scored.score, list(scored.surprises.values()), watermark)

        def reasons(row: int) -> list[Reason]:
            if row not in classified.effects:
                return scored.reasons(row)
            candidates = [
                Candidate(effect, "classifier", partial(feature.explain, row))
                for feature, effect in zip(features, classified.effects[row], strict=True)
            ]
            candidates.sort(key=lambda each: -each.strength)
            return choose_reasons(candidates, _MIN_EFFECT) or scored.reasons(row)

        return scored._replace(
            score=classified.score,
            surprises=scored.surprises | {"classifier": classified.surprise},
            reasons=reasons,
            always_flagged=classified.always_flagged,
        )
