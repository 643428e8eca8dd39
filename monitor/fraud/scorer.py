"""A transaction's score: its signs of fraud and its entities' recent past, then the labels, then the rules."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from detectors import Ensemble
from detectors.arrays import Bools, Floats, Ints, kernel
from detectors.parallel import begin, in_parallel
from monitor.alerts.input_alerts import InputChange
from monitor.common.wording import DAY
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.fraud.attribution import Attribution
from monitor.fraud.features.amounts import Amount, Measured, plausible_surprise
from monitor.fraud.features.behaviour import Behaviour
from monitor.fraud.features.compromise import Compromise, likelihood_ratio
from monitor.fraud.features.currencies import LastCurrency
from monitor.fraud.features.evidence import add_up
from monitor.fraud.features.feature import Feature, Transactions
from monitor.fraud.features.hot_spots import HotSpots
from monitor.fraud.features.parameters import FITTED
from monitor.fraud.features.recurring import Recurring
from monitor.fraud.features.statuses import Declines
from monitor.fraud.features.tail import FAR, Tail
from monitor.fraud.features.windows import SlidingWindow
from monitor.fraud.features.youth import tempered_surprises
from monitor.fraud.labels.learning_scorer import LearningScorer
from monitor.fraud.labels.supervised import SupervisedScorer
from monitor.scoring.inputs import Explain, Inputs, View
from monitor.scoring.reasons import detector_reasons
from monitor.scoring.rules.engine import Rules
from monitor.scoring.rules.terms import Facts
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.digests import digests
from monitor.stream.slots import Keys, Slots

_MIN_DEVIATION = -1.0  # that the detectors are shown
_MAX_BEYOND_THE_KEY = 1.25  # deviations, by which an amount may look stranger than it does for its key
_MIN_SLOPE = 0.5  # of evidence, that each unit of surprise takes however quiet the stream is
_LEEWAY = 1.25  # evidence is a sum of hinges, so its genuine tail is a little heavier than its bulk
_MAX_SLOPE = 1.3  # and however much of the stream is fraud: a likelihood ratio so high is rare in any genuine stream


class FraudScorer(LearningScorer):
    supervised: SupervisedScorer | None
    learned = (
        "slots",
        "currency",
        "declines",
        "amounts",
        "behaviour",
        "windows",
        "ensemble",
        "recurring",
        "compromises",
        "hot_spots",
        "calibrator",
        "supervised",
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
        self.hot_spots = HotSpots(fields)
        self.recurring = Recurring(fields)
        self.compromises = {name: Compromise(name, name == self.key) for name in (self.key, *fields.entities)}
        self.windows = {name: SlidingWindow(name, window, config) for name, window in config.windows.items()}
        self.calibrator = Tail(_MIN_SLOPE, first_slope=_MAX_SLOPE, depth=FAR, leeway=_LEEWAY)
        self.rules = Rules(config)
        self.lists = self.rules.lists

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        batch, of_statuses = self._transactions(events, keys, watermark)
        self.rules.refresh_lists()
        seen = next(iter(self.amounts.values())).seen

        # 1. Describe each event by its entities' past, and by the labels that are known so far.
        measured = [amount.measure(batch) for amount in self.amounts.values()]
        behaviour = partial(self.behaviour.extract, batch, measured[0])
        overridden = cleared = np.zeros(len(events), np.bool_)
        described: Callable[[], list[Feature]]
        if self.supervised:
            measured[0], overridden, cleared, with_labels = self.supervised.apply_labels(
                batch, measured[0], behaviour(), watermark
            )
            described = with_labels.copy
        else:
            described = begin(behaviour, len(events))  # the detectors need not wait for it
        own = measured[0].standings[self.key]
        recurs = self.recurring.find(batch, own.deviation, measured[0].level - own.expected)
        if recurs.any():
            measured[0] = measured[0].with_labels(self.key, own.expected, recurs)

        # 2. Run the detectors on the amounts.
        compared = [amount.compare(batch, each) for amount, each in zip(self.amounts.values(), measured, strict=True)]
        signs_of_amounts = begin(partial(self._signs_of_amounts, batch, measured, compared), len(events))
        inputs = Inputs(by_key=_view([each[:1] for each in compared]), whole=_view(compared))
        output = inputs.scored_by(self.ensemble, keys)
        surprise = np.zeros(len(events))
        if output.verdicts:
            surprise = np.minimum(output.surprise, plausible_surprise(np.fmax.reduce(list(inputs.whole.values.T))))

        # 3. Weigh the event's signs, and what its entities' earlier events have shown.
        features = described()
        windows = {name: window.extract(batch, watermark) for name, window in self.windows.items()}
        for of_amount in compared:
            features += of_amount
        features += windows.values()
        features += signs_of_amounts()
        features.append(Feature(self.key, lambda row: None).showing("detectors", surprise))
        matches = self.rules.match(Facts(events, {name: window.columns[0] for name, window in windows.items()}))
        evidence, of_past = self._weigh(batch, features, matches.allowed, overridden | cleared | recurs)
        features += of_past
        is_live = events.time > watermark - DAY  # an older event has no recent past, and would lower the threshold
        has_amount = ~np.isnan(measured[0].size)  # nor can one with none show as much evidence
        score = self.calibrator.process(evidence, teaches=is_live & has_amount)
        score = np.minimum(np.maximum(score, evidence / _MAX_SLOPE), evidence / _MIN_SLOPE)
        score = tempered_surprises(score, seen)

        # 4. Let the classifier have its say.
        surprises = dict(output.surprises)
        effects: dict[int, Floats] = {}
        always_flagged = np.zeros(len(events), np.bool_)
        if self.supervised:
            self.supervised.note_flagged(matches.flagged)
            classified = self.supervised.classify(features, score, list(output.surprises.values()), watermark)
            score, surprises["classifier"], effects, always_flagged = classified

        # 5. Enforce the rules.
        own_score = score
        score, rule_hits, allowed, breaches = self.rules.enforce(matches, own_score)
        always_flagged &= ~allowed
        for breach in breaches:
            always_flagged |= breach.rows

        attribution = Attribution(batch, features, surprise, effects, breaches)
        by_detectors = partial(
            detector_reasons, ensemble=self.ensemble, output=output, inputs=inputs, fields=len(self.amounts)
        )
        return ScoredBatch(
            score,
            surprises,
            reasons=partial(attribution.reasons, of_detectors=by_detectors),
            at_fault=attribution.at_fault(score, self.threshold, measured[0].standings),
            cleared=cleared,
            input_changes=[*of_statuses, *(change for each in measured for change in each.changes)],
            always_flagged=always_flagged,
            own_score=own_score,
            rule_hits=rule_hits,
        )

    def rewind(self, now: int) -> None:
        for window in self.windows.values():
            window.rewind(now)
        super().rewind(now)

    def _transactions(self, events: Events, keys: Keys, watermark: Ints) -> tuple[Transactions, list[InputChange]]:
        """Currencies and statuses are codes, whose letter case means nothing."""
        codes = {}
        if currency := self.fields.currency:
            codes[currency] = self.currency.fill(digests(pc.utf8_upper(events.texts[currency])), keys)
        if status := self.fields.status:
            codes[status] = digests(pc.utf8_lower(events.texts[status]))
        if codes:
            events = replace(events, digests=events.digests | codes)
        groups = {name: slots.assign(events.digests[name]) for name, slots in self.slots.items()}
        declined, ignored, changes = self.declines.of(events)
        return Transactions(events, groups | {self.key: keys}, declined, ignored, watermark, self.key), changes

    def _signs_of_amounts(
        self, batch: Transactions, measured: list[Measured], compared: list[list[Feature]]
    ) -> list[Feature]:
        signs = []
        for amount, each, (for_key, *_) in zip(self.amounts.values(), measured, compared, strict=True):
            signs += amount.signs(batch, each, for_key.columns[0])
        return signs

    def _weigh(
        self, batch: Transactions, features: list[Feature], allowed: Bools, vouched_for: Bools
    ) -> tuple[Floats, list[Feature]]:
        """All the evidence of fraud, and the features that hold the parts of each entity's past and of hot spots."""
        of_event, accumulated = add_up(_signs(features), len(allowed))
        ratio = likelihood_ratio(of_event, FITTED)
        skipped = allowed | batch.ignored
        nobody = np.zeros(len(ratio), np.bool_)
        steps = [
            partial(compromise.extract, batch, ratio, skipped, vouched_for if compromise.is_key else nobody)
            for compromise in self.compromises.values()
        ]
        of_past = in_parallel(steps, len(ratio))
        strongest = np.maximum.reduce([each.evidence for each in of_past if each.evidence is not None])
        evidence = of_event + accumulated + strongest
        hot_spots = self.hot_spots.extract(batch, evidence)
        return evidence + add_up(_signs(hot_spots), len(evidence)).accumulated, of_past + hot_spots


def _signs(features: list[Feature]) -> list[tuple[str, Floats]]:
    return [(each.sign[0], each.evidence) for each in features if each.sign and each.evidence is not None]


def _view(amounts: list[list[Feature]]) -> View:
    """Each value's deviations, the key's first, as the detectors are to see them.

    A small amount is not strange, nor one at a missing entity, nor a large one that is usual for its key.
    One that is missing or zero stays NaN, since the detectors would learn a run of those as amounts that never vary.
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
            floor = np.nan if np.isnan(ceiling) else _MIN_DEVIATION
            for baseline in range(baselines):
                deviation = np.minimum(deviations[value, baseline, row], ceiling)
                bounded[row, value * baselines + baseline] = deviation if deviation > _MIN_DEVIATION else floor
    return bounded
