"""A transaction's score: the detectors on its amounts, plus its behaviour, then the labels, then the rules."""

import numpy as np

from detectors import Calibrator, Ensemble
from detectors.arrays import Ints
from monitor.alerts.reasons import Reason, reasons
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.features.inputs import Explain, Inputs, View
from monitor.features.slots import Keys, Slots
from monitor.fraud.amounts import Amount
from monitor.fraud.behaviour import Behaviour
from monitor.fraud.blame import Drivers
from monitor.fraud.rules import Rules, breach_reason
from monitor.fraud.statuses import Outcomes
from monitor.fraud.suspicion import Suspicion
from monitor.fraud.traits import Trait, Transactions
from monitor.fraud.windows import SlidingWindow
from monitor.labels.teacher import Teacher
from monitor.scoring import Assessment, Scorer

_LOWEST = -1.0  # deviations


class FraudScorer(Scorer):
    learned = (
        "slots", "outcomes", "amounts", "behaviour", "windows", "ensemble", "suspicion", "calibrator", "teacher",
    )  # fmt: skip

    def __init__(self, config: Config, ensemble: Ensemble, teacher: Teacher | None) -> None:
        fields = self.fields = config.fields
        self.key, self.threshold, self.ensemble, self.teacher = (
            str(fields.key),
            config.alerts.threshold,
            ensemble,
            teacher,
        )
        grouping = [name for name in (*fields.entities, *fields.categories, fields.currency) if name]
        self.slots = {name: Slots(config.limits.keys) for name in grouping}
        self.outcomes = Outcomes(config)
        self.amounts = {name: Amount(fields, column) for column, name in enumerate(fields.values)}
        self.behaviour = Behaviour(fields)
        self.windows = {name: SlidingWindow(name, window, config) for name, window in config.windows.items()}
        self.suspicion = Suspicion(self.key)
        self.calibrator = Calibrator(least_slope=1.0)
        self.rules = Rules(config)

    def assess(self, events: Events, keys: Keys, clock: Ints) -> Assessment:
        groups = {self.key: keys} | {name: slots.assign(events.digests[name]) for name, slots in self.slots.items()}
        batch = Transactions(events, groups, *self.outcomes.of(events))
        measured = [amount.measure(batch) for amount in self.amounts.values()]
        traits: list[Trait] = []
        vouched = np.zeros(len(events), np.bool_)
        if self.teacher:
            measured[0], vouched, taught = self.teacher.recall(batch, measured[0], clock)
            traits += taught

        compared = [amount.compare(batch, each) for amount, each in zip(self.amounts.values(), measured, strict=True)]
        of_amounts = [trait for each in compared for trait in each]
        inputs = Inputs(_view([each[0] for each in compared]), _view(of_amounts))
        judgement = inputs.judged_by(self.ensemble, keys)
        # Where all amounts are alike, a cent is strange to a detector, and to nobody else.
        most = 1 + np.maximum(inputs.whole.values.max(axis=1), 0) ** 2 / 3
        surprise = np.minimum(judgement.surprise, most) if self.ensemble.detectors else np.zeros(len(events))
        windows = {name: window.trait(batch, clock) for name, window in self.windows.items()}
        traits += [
            *of_amounts,
            *self.behaviour.traits(batch),
            *windows.values(),
            self.suspicion.trait(batch, surprise, vouched),
        ]

        evidence = sum((trait.evidence for trait in traits if trait.evidence is not None), surprise)
        calibrated = self.calibrator.process(evidence).surprise
        score = np.where(np.isnan(calibrated), evidence, calibrated)
        drivers = Drivers(traits, surprise, lambda row: reasons(row, self.ensemble, judgement, inputs))
        surprises = judgement.surprises
        if self.teacher:
            score, by_classifier, drivers.effects = self.teacher.judge(traits, score, list(surprises.values()), clock)
            surprises = surprises | {"classifier": by_classifier}
        score, breaches = self.rules.apply(score, events, {name: each.columns[0] for name, each in windows.items()})

        def explain(row: int) -> list[Reason]:
            broken = [breach_reason(breach, events, row) for breach in breaches if breach.rows[row]]
            return drivers.reasons(row, broken)

        at_fault = drivers.at_fault(
            np.flatnonzero(score > self.threshold), breaches, self.threshold, groups, self.fields.entities
        )
        return Assessment(score, surprises, explain, at_fault)


def _view(amounts: list[Trait]) -> View:
    """No detector is to find a small amount strange, nor one with nothing to compare it to, such as a zero."""

    def explainer(trait: Trait) -> Explain:
        return lambda row, expected: trait.explain(row)

    deviations = np.array([trait.columns[0] for trait in amounts]).T
    return View(np.fmax(deviations, _LOWEST), list(map(explainer, amounts)))
