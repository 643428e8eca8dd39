"""A transaction's score: the detectors on its amounts, plus its behaviour, then the labels, then the rules."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from detectors import Calibrator, Ensemble
from detectors.arrays import Array, Floats, Ints, kernel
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

_MIN_DEVIATION = -1.0  # that the detectors are shown
_MAX_BEYOND_THE_KEY = 1.25  # deviations, by which an amount may look stranger than it does for its key
_ORDINARY = 2.0  # deviations, beyond which an amount's size speaks in a young stream
_SURPRISE_A_DOUBLING = 3.5  # of that size
_MAX_BY_SIZE = 10.0
_YOUTH = 20_000  # events, after which the size counts for half


class FraudScorer(Scorer):
    learned = (
        "slots",
        "currency",
        "declines",
        "amounts",
        "behaviour",
        "windows",
        "ensemble",
        "decayed_score",
        "calibrator",
        "supervised",
        "events",
    )

    def __init__(self, config: Config, ensemble: Ensemble, supervised: SupervisedScorer | None) -> None:
        fields = self.fields = config.fields
        self.key, self.threshold = str(fields.key), config.alerts.threshold
        self.ensemble, self.supervised = ensemble, supervised
        self.other_scores = ("classifier",) if supervised else ()
        grouping = [name for name in (*fields.entities, *fields.categories, fields.currency) if name]
        self.slots = {name: Slots(config.limits.keys) for name in grouping}
        self.currency = LastCurrency()
        self.declines = Declines(config)
        self.amounts = {name: Amount(fields, column) for column, name in enumerate(fields.values)}
        self.behaviour = Behaviour(fields)
        self.decayed_score = DecayedScore(self.key)
        self.windows = {name: SlidingWindow(name, window, config) for name, window in config.windows.items()}
        self.calibrator = Calibrator(min_slope=1.0, smooth_tail=False)
        self.rules = Rules(config)
        self.events = 0

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        batch = self._transactions(events, keys)
        allowed = self.rules.allowed(events)

        # 1. Describe each event by its entities' past, and by the labels that are known so far.
        measured = [amount.measure(batch) for amount in self.amounts.values()]
        features = self.behaviour.extract(batch, measured[0])
        overridden = cleared = np.zeros(len(events), np.bool_)
        if self.supervised:
            measured[0], overridden, cleared, features = self.supervised.apply_labels(
                batch, measured[0], features, watermark
            )

        # 2. Run the detectors on the amounts.
        compared = [amount.compare(batch, each) for amount, each in zip(self.amounts.values(), measured, strict=True)]
        inputs = Inputs(by_key=_view([each[:1] for each in compared]), whole=_view(compared))
        output = inputs.scored_by(self.ensemble, keys)
        surprise = _plausible(output.surprise, inputs.whole.values) if output.verdicts else np.zeros(len(events))

        # 3. Add the evidence of behaviour.
        windows = {name: window.extract(batch, watermark) for name, window in self.windows.items()}
        for of_amount in compared:
            features += of_amount
        features += windows.values()
        features.append(self.decayed_score.extract(batch, np.where(allowed, 0.0, surprise), overridden))
        score = self._without_labels(surprise, features, measured)

        # 4. Let the classifier have its say.
        surprises = dict(output.surprises)
        effects: dict[int, Floats] = {}
        if self.supervised:
            of_detectors = list(output.surprises.values())
            score, surprises["classifier"], effects = self.supervised.classify(features, score, of_detectors, watermark)

        # 5. Enforce the rules.
        breaches = self.rules.breaches(events, {name: window.columns[0] for name, window in windows.items()})
        score = self.rules.enforce(score, allowed, breaches)

        attribution = Attribution(batch, features, surprise, effects, breaches)
        by_detectors = partial(detector_reasons, ensemble=self.ensemble, output=output, inputs=inputs)
        return ScoredBatch(
            score,
            surprises,
            reasons=partial(attribution.reasons, of_detectors=by_detectors),
            at_fault=attribution.at_fault(score, self.threshold, measured[0].standings),
            cleared=cleared,
        )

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

    def flush(self) -> None:
        if self.supervised:
            self.supervised.event_store.blocks.flush()

    def checkpoint_saved(self) -> None:
        if self.supervised:
            self.supervised.event_store.checkpoint_saved()

    def _transactions(self, events: Events, keys: Keys) -> Transactions:
        if currency := self.fields.currency:
            filled = self.currency.fill(events.digests[currency], keys)
            events = replace(events, digests=events.digests | {currency: filled})
        groups = {name: slots.assign(events.digests[name]) for name, slots in self.slots.items()}
        declined, ignored = self.declines.of(events)
        return Transactions(events, groups | {self.key: keys}, declined, ignored)

    def _without_labels(self, surprise: Floats, features: list[Feature], measured: list[Measured]) -> Floats:
        evidence = surprise.copy()
        for feature in features:
            if feature.evidence is not None:
                evidence += feature.evidence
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

    def explainer(feature: Feature) -> Explain:
        return lambda row, expected: feature.explain(row)

    deviations = np.array([[each.columns[0] for each in of] for of in amounts])
    return View(_bounded(deviations), [explainer(each) for of in amounts for each in of])


@kernel
def _bounded(deviations: Floats) -> Floats:
    values, baselines, rows = deviations.shape
    bounded = np.empty((rows, values * baselines))
    for row in range(rows):
        for value in range(values):
            ceiling = deviations[value, 0, row] + _MAX_BEYOND_THE_KEY
            for baseline in range(baselines):
                deviation = np.minimum(deviations[value, baseline, row], ceiling)
                bounded[row, value * baselines + baseline] = deviation if deviation > _MIN_DEVIATION else _MIN_DEVIATION
    return bounded
