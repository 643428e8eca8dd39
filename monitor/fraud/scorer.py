"""A transaction's score: the detectors on its amounts, plus its behaviour, then the labels, then the rules."""

from dataclasses import replace

import numpy as np

from detectors import Calibrator, Ensemble
from detectors.arrays import Floats, Ints, kernel
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.fraud.attribution import Attribution
from monitor.fraud.features.amounts import Amount, Measured
from monitor.fraud.features.behaviour import Behaviour
from monitor.fraud.features.currencies import LastCurrency
from monitor.fraud.features.decayed_score import DecayedScore
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.statuses import Declines
from monitor.fraud.features.windows import SlidingWindow
from monitor.fraud.labels.supervised import SupervisedScorer
from monitor.fraud.rules import Rules
from monitor.scoring.inputs import Explain, Inputs, View
from monitor.scoring.reasons import detector_reasons
from monitor.scoring.scorer import ScoredBatch, Scorer
from monitor.stream.slots import Keys, Slots

_LOWEST, _ORDINARY, _BEYOND_THE_KEY = -1.0, 2.0, 1.25  # deviations
_SURPRISE_A_DOUBLING, _MAX_BY_SIZE = 3.5, 10.0
_YOUTH = 20_000  # events


class FraudScorer(Scorer):
    learned = (
        "slots",
        "currency",
        "outcomes",
        "amounts",
        "behaviour",
        "windows",
        "ensemble",
        "suspicion",
        "calibrator",
        "teacher",
        "events",
    )

    def __init__(self, config: Config, ensemble: Ensemble, teacher: SupervisedScorer | None) -> None:
        fields = self.fields = config.fields
        self.key, self.threshold = str(fields.key), config.alerts.threshold
        self.ensemble, self.teacher = ensemble, teacher
        grouping = [name for name in (*fields.entities, *fields.categories, fields.currency) if name]
        self.slots = {name: Slots(config.limits.keys) for name in grouping}
        self.currency, self.outcomes = LastCurrency(), Declines(config)
        self.amounts = {name: Amount(fields, column) for column, name in enumerate(fields.values)}
        self.behaviour, self.suspicion = Behaviour(fields), DecayedScore(self.key)
        self.windows = {name: SlidingWindow(name, window, config) for name, window in config.windows.items()}
        self.calibrator, self.rules = Calibrator(min_slope=1.0, smooth_tail=False), Rules(config)
        self.events = 0

    def assess(self, events: Events, keys: Keys, clock: Ints) -> ScoredBatch:
        batch, allowed = self._batch(events, keys), self.rules.allowed(events)
        measured = [amount.measure(batch) for amount in self.amounts.values()]
        traits = self.behaviour.traits(batch, measured[0])
        vouched = cleared = np.zeros(len(events), np.bool_)
        if self.teacher:
            measured[0], vouched, cleared, traits = self.teacher.recall(batch, measured[0], traits, clock)

        compared = [amount.compare(batch, each) for amount, each in zip(self.amounts.values(), measured, strict=True)]
        of_amounts = [trait for each in compared for trait in each]
        inputs = Inputs(_view([each[:1] for each in compared]), _view(compared))
        output = inputs.scored_by(self.ensemble, keys)
        surprise = _plausible(output.surprise, inputs.whole.values) if output.verdicts else np.zeros(len(events))

        windows = {name: window.trait(batch, clock) for name, window in self.windows.items()}
        traits += [*of_amounts, *windows.values(), self.suspicion.trait(batch, surprise * ~allowed, vouched)]
        score, surprises = self._unlabelled(surprise, traits, measured), output.surprises
        effects: dict[int, Floats] = {}
        if self.teacher:
            score, by_classifier, effects = self.teacher.judge(traits, score, list(surprises.values()), clock)
            surprises = surprises | {"classifier": by_classifier}
        totals = {name: window.columns[0] for name, window in windows.items()}
        breaches = self.rules.breaches(events, totals)
        score = self.rules.enforce(score, allowed, breaches)

        drivers = Attribution(batch, traits, surprise, effects, breaches)
        return ScoredBatch(
            score,
            surprises,
            lambda row: drivers.reasons(row, lambda row: detector_reasons(row, self.ensemble, output, inputs)),
            drivers.at_fault(score, self.threshold, measured[0].standings),
            cleared=cleared,
        )

    def _batch(self, events: Events, keys: Keys) -> Transactions:
        if currency := self.fields.currency:
            filled = self.currency.fill(events.digests[currency], keys)
            events = replace(events, digests=events.digests | {currency: filled})
        groups = {name: slots.assign(events.digests[name]) for name, slots in self.slots.items()}
        return Transactions(events, groups | {self.key: keys}, *self.outcomes.of(events))

    def _unlabelled(self, surprise: Floats, traits: list[Feature], measured: list[Measured]) -> Floats:
        evidence = surprise.copy()
        for trait in traits:
            if trait.evidence is not None:
                evidence += trait.evidence
        score = self.calibrator.process(evidence).surprise
        for each in measured:
            _speak_for_size(score, evidence, each.standings[self.key].deviation, self.events)
        self.events += len(score)
        return score


@kernel
def _plausible(surprise: Floats, deviations: Floats) -> Floats:
    """Where all amounts are alike, a cent is strange to a detector, and to nobody else."""
    capped = np.empty(len(surprise))
    for row in range(len(surprise)):
        highest = 0.0
        for column in range(deviations.shape[1]):
            highest = max(highest, deviations[row, column])
        capped[row] = np.minimum(surprise[row], 1 + highest**2 / 3)
    return capped


@kernel
def _speak_for_size(score: Floats, uncalibrated: Floats, deviation: Floats, events_before: int) -> None:
    """A young calibration has seen too little to vouch for a far tail, so at first an amount's size speaks too."""
    for row in range(len(score)):
        if np.isnan(score[row]):
            score[row] = uncalibrated[row]
        if deviation[row] > _ORDINARY:
            plain = min(_SURPRISE_A_DOUBLING * np.log2(deviation[row] / _ORDINARY), _MAX_BY_SIZE)
            score[row] += _YOUTH / (_YOUTH + events_before + row) * max(plain - score[row], 0.0)


def _view(amounts: list[list[Feature]]) -> View:
    """Each value's deviations, the key's first, as the detectors are to see them.

    A small amount is not strange, nor one with nothing to compare it to, nor a large one that is usual for its key.
    """

    def explainer(trait: Feature) -> Explain:
        return lambda row, expected: trait.explain(row)

    deviations = np.array([[each.columns[0] for each in of] for of in amounts])
    return View(_bounded(deviations), [explainer(each) for of in amounts for each in of])


@kernel
def _bounded(deviations: Floats) -> Floats:
    values, baselines, rows = deviations.shape
    bounded = np.empty((rows, values * baselines))
    for row in range(rows):
        for value in range(values):
            most = deviations[value, 0, row] + _BEYOND_THE_KEY
            for baseline in range(baselines):
                deviation = np.minimum(deviations[value, baseline, row], most)
                bounded[row, value * baselines + baseline] = deviation if deviation > _LOWEST else _LOWEST
    return bounded
