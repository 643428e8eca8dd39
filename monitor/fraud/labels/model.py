"""A fitted classifier, with its log odds put on the scale of surprise."""

import numpy as np

from detectors.arrays import Array, Floats
from detectors.contract import InsufficientData
from detectors.models.classifiers import Classifier, GradientBoosting, Logistic
from detectors.numerics.tail import surprises, weighted_tail_knots
from detectors.state import Stateful
from monitor.fraud.labels.columns import Matrix
from monitor.fraud.labels.encoding import Encoder
from monitor.fraud.labels.sample import Training

MIN_FRAUDS = 30  # and as many genuine rows, for a first fit
_KINDS: dict[str, type[Classifier]] = {"gradient_boosting": GradientBoosting, "logistic": Logistic}
_STEP = 0.1  # of surprise, between two knots of the curve
_MIN_SUPPORT = 8  # genuine rows above the last knot
_TAIL_SLOPE = float(np.log(10))  # beyond that knot, ten times the odds is one more of surprise
_MIN_SURPRISE = 1.0  # that held-out frauds must get on average; chance gives 0.43
_MAX_SHARE = 0.9  # of the false alarms; the rest is for attacks that no label has shown
_HALF_SHARE_AT = 50  # frauds
_TOO_FEW_TO_SPARE = 300  # frauds, below which the held-out ones are trained on too, once they have served


class Model(Stateful):
    learned = ("classifier", "encoder", "knots", "share", "may_clear")

    def __init__(self, kind: str) -> None:
        self.classifier = _KINDS[kind]()
        self.encoder = Encoder()
        self.knots: Array = np.empty(0)
        self.share = 0.0
        """Its part of the false alarms that `alerts.rate` allows; 0 if it is not to be trusted."""
        self.may_clear = True
        """Whether it knows enough of the alerts to overrule the unlabelled score's flags."""

    def fit(self, training: Training) -> "Model":
        """Train on most rows, and calibrate on those that are held out."""
        _require_both_classes(training)
        self.may_clear = training.covers_alerts
        fraud = training.fraud
        held_out = training.held_out
        weight = training.weight / training.weight[fraud].mean()
        is_known = training.reported > 0
        values = self.encoder.fit_transform(Matrix(training.features, training.columns), fraud, weight * is_known)
        taught = is_known & ~held_out
        self.classifier.fit(values[taught], fraud[taught], weight[taught])

        log_odds = self.classifier.log_odds(values[held_out])
        # Frauds that are still to be reported, or that nobody judged, would otherwise use up the false alarms.
        odds_of_hidden_fraud = np.exp(log_odds) * (1 - training.reported[held_out])
        genuine_weight = weight[held_out] / (1 + odds_of_hidden_fraud)
        genuine = ~fraud[held_out]
        self.knots = weighted_tail_knots(log_odds[genuine], genuine_weight[genuine], _STEP, _MIN_SUPPORT)
        beats_chance = self.surprise(log_odds[fraud[held_out]]).mean() > _MIN_SURPRISE
        if beats_chance:
            self.share = float(_MAX_SHARE * fraud.sum() / (fraud.sum() + _HALF_SHARE_AT))
        # The curve of a fit on most rows holds nearly for one on all.
        if beats_chance and fraud.sum() < _TOO_FEW_TO_SPARE:
            self.classifier.fit(values[is_known], fraud[is_known], weight[is_known])
        return self

    def surprise(self, log_odds: Floats) -> Floats:
        """By the genuine rows that were held out."""
        return surprises(log_odds, self.knots, _STEP, _TAIL_SLOPE)

    def effects(self, values: Array, columns: list[list[str]]) -> Floats:
        """For each row, how much its log odds fall if each group of encoded columns is made typical."""
        altered = np.repeat(values[:, None, :], len(columns), axis=1)
        places = {name: place for place, name in enumerate(self.encoder.columns)}
        for index, names in enumerate(columns):
            group = [places[name] for name in names if name in places]
            altered[:, index, group] = self.encoder.typical[group]
        without = self.classifier.log_odds(altered.reshape(-1, values.shape[1])).reshape(len(values), -1)
        return np.asarray(self.classifier.log_odds(values)[:, None] - without)


def _require_both_classes(training: Training) -> None:
    for name, rows in (("frauds", training.fraud), ("genuine events", ~training.fraud & (training.reported > 0))):
        if rows.sum() < MIN_FRAUDS or not (rows & training.held_out).any():
            raise InsufficientData(f"too few {name} are known")
