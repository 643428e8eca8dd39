"""A fitted classifier, with its log odds put on the scale of surprise."""

import numpy as np

from detectors.arrays import Array, Floats
from detectors.contract import InsufficientData
from detectors.models.classifiers import Classifier, GradientBoosting, Logistic
from detectors.numerics.tail import surprises, weighted_tail_knots
from detectors.state import Stateful
from monitor.fraud.labels.sample import Training

MIN_FRAUDS = 30  # and as many genuine rows, for a first fit
_KINDS: dict[str, type[Classifier]] = {"gradient_boosting": GradientBoosting, "logistic": Logistic}
_STEP = 0.1  # of surprise, between two knots of the curve
_MIN_SUPPORT = 8  # genuine rows above the last knot
_TAIL_SLOPE = float(np.log(10))  # beyond that knot, ten times the odds is one more of surprise
_MIN_SURPRISE = 1.0  # that held-out frauds must get on average; chance gives 0.43
_MAX_SHARE = 0.9  # of the false alarms; the rest is for attacks that no label has shown
_HALF_SHARE_AT = 50  # frauds


class Model(Stateful):
    learned = ("classifier", "typical", "knots", "share")

    def __init__(self, kind: str) -> None:
        self.classifier = _KINDS[kind]()
        self.typical: Array = np.empty(0)
        self.knots: Array = np.empty(0)
        self.share = 0.0
        """Its part of the false alarms that `alerts.rate` allows; 0 if it is not to be trusted."""

    def fit(self, training: Training) -> "Model":
        """Train on most rows, and calibrate on those that are held out."""
        _require_both_classes(training)
        values = training.features.astype(np.float32)
        fraud = training.fraud
        held_out = training.held_out
        weight = training.weight / training.weight[fraud].mean()
        self.classifier.fit(values[~held_out], fraud[~held_out], weight[~held_out])
        self.typical = np.median(values[weight >= np.median(weight)], axis=0)

        log_odds = self.classifier.log_odds(values[held_out])
        self.knots = weighted_tail_knots(log_odds[~fraud[held_out]], weight[held_out & ~fraud], _STEP, _MIN_SUPPORT)
        beats_chance = self.surprise(log_odds[fraud[held_out]]).mean() > _MIN_SURPRISE
        if beats_chance:
            self.share = float(_MAX_SHARE * fraud.sum() / (fraud.sum() + _HALF_SHARE_AT))
        return self

    def surprise(self, log_odds: Floats) -> Floats:
        """By the genuine rows that were held out."""
        return surprises(log_odds, self.knots, _STEP, _TAIL_SLOPE)

    def effects(self, values: Array, columns: list[slice]) -> Floats:
        """For each row, how much its log odds fall if each run of columns is made typical."""
        altered = np.repeat(values[:, None, :], len(columns), axis=1)
        for index, run in enumerate(columns):
            altered[:, index, run] = self.typical[run]
        without = self.classifier.log_odds(altered.reshape(-1, values.shape[1])).reshape(len(values), -1)
        return np.asarray(self.classifier.log_odds(values)[:, None] - without)


def _require_both_classes(training: Training) -> None:
    for name, rows in (("frauds", training.fraud), ("genuine events", ~training.fraud)):
        if rows.sum() < MIN_FRAUDS or not (rows & training.held_out).any():
            raise InsufficientData(f"too few {name} are known")
