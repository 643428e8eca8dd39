"""Follows a labelled replay, and sums it up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from detectors.arrays import Array
from monitor.common import zones
from monitor.common.wording import DAY
from monitor.config.schema import Config
from monitor.pipeline.result import BatchResult
from monitor.presets.registry import preset_of
from monitor.runtime.backtest.ranking import CardPrecision, Ranking
from monitor.runtime.backtest.rule_results import RuleResults
from monitor.runtime.backtest.truth import Truth, amounts
from monitor.runtime.backtest.wording import delay_notes, rate_note
from monitor.scoring.scorer import Scorer
from monitor.stream.watermark import UNSET

_RATES = (0.00001, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
_MIN_FRAUDS_TO_RECOMMEND = 20
_MIN_GAIN = 0.02  # of F1, for another rate to be worth recommending
_MAX_PARTS = 256

COLUMNS = {  # each with its header and its format
    "scored": ("Events scored", ",.0f"),
    "auc": ("AUC", ".3f"),
    "average_precision": ("Average precision", ".3f"),
    "card_precision": ("Card precision", ".3f"),
    "flags_a_day": ("Flags a day", ",.1f"),
    "precision": ("Precision", ".1%"),
    "recall": ("Recall", ".1%"),
    "amount_caught": ("Fraud amount caught", ",.0f"),
    "amount_share": ("Of all fraud", ".1%"),
    "action": ("Action", "s"),
    "hits": ("Hits", ",.0f"),
    "frauds": ("Frauds", ",.0f"),
    "frauds_alone": ("Frauds by it alone", ",.0f"),
    "amount_alone": ("Amount by it alone", ",.0f"),
    "events": ("Events", ",.0f"),
    "reviewed": ("Sent to review", ",.0f"),
    "blocked": ("Blocked", ",.0f"),
    "incidents": ("Incidents", ",.0f"),
    "fraud_amount": ("Fraud amount", ",.0f"),
}


@dataclass(frozen=True)
class Backtest:
    """Over every event that has a score. One with no label counts as genuine."""

    events: int
    frauds: int
    alerts_a_day: float
    by_score: pd.DataFrame
    """A row for the whole, named `score`, and for each detector; at the config's rate."""
    by_rate: pd.DataFrame
    """A row for each `alerts.rate`."""
    curve: pd.DataFrame
    """`threshold`, `precision` and `recall`."""
    by_rule: pd.DataFrame
    """A row for each of the config's rules."""
    recommended_rate: float | None = None
    """The one in `by_rate` with the best F1, unless the config's is about as good. None with too few frauds."""
    notes: tuple[str, ...] = ()
    """In words: when the labels were taken to be known, and which rate is recommended."""


class Backtester:
    def __init__(self, config: Config, reports: Array) -> None:
        self.config = config
        self._truth = Truth(config, reports)
        self._has_payments = preset_of(config).has_payments
        self._top = config.labels.top_cards if config.labels else 0
        self.begin(by_time=False)

    def begin(self, by_time: bool) -> None:
        self._rankings: dict[str, Ranking] = {}
        self._at_other_rates = Ranking()  # in which what is flagged at any rate comes first
        self._precisions: dict[str, CardPrecision] = {}
        self._rules = RuleResults(self.config)
        self._first = self._now = self._day = UNSET
        self._alerts = 0
        self._today: list[tuple[Array, Array]] = []  # cards, and a column for each of them: its scores and its label

    def record(self, result: BatchResult) -> None:
        fields, events = self.config.fields, result.events
        scores = {name.removeprefix("score_"): each for name, each in result.scores.items() if name.startswith("score")}
        if not self._rankings:
            self._rankings = {name: Ranking() for name in scores}
            self._precisions = {name: CardPrecision(self._top) for name in scores}
        if not events or result.watermark is None:
            return
        fraud = self._truth.frauds(events)
        amount = amounts(events)
        if result.decisions and self.config.rules:
            self._rules.add(result.decisions, fraud, amount)
        for name, score in scores.items():
            self._rankings[name].add(score, fraud, amount)
        whole = scores["score"]
        if result.always_flagged is not None:
            whole = np.where(result.always_flagged, np.inf, whole)
        self._at_other_rates.add(whole, fraud, amount)
        self._alerts += int(result.scores["alert"].sum())
        watermark = result.watermark
        self._now = int(watermark[-1])
        if self._first == UNSET:
            self._first = int(events.time[0])
        if self._has_payments:
            days = zones.wall_clock(np.maximum(watermark, self._first), fields.time_zone) // DAY
            self._add_cards(days, events.digests[str(fields.key)], np.array([*scores.values(), fraud]))

    def result(self, scorer: Scorer | None = None) -> Backtest:
        """`scorer` is the one that had the labels to learn from."""
        self._end_day()
        alerts, whole = self.config.alerts, self._rankings["score"]
        by_score = pd.DataFrame.from_dict(
            {
                name: {"scored": ranking.events, "auc": ranking.auc, "average_precision": ranking.average_precision}
                | {"card_precision": np.mean(self._precisions[name].daily or [np.nan])}
                | self._at(ranking, alerts.threshold)
                for name, ranking in self._rankings.items()
            },
            orient="index",
        )
        by_rate = {rate: self._at(self._at_other_rates, -np.log10(rate)) for rate in sorted({*_RATES, alerts.rate})}
        curve = pd.DataFrame(dict(zip(("threshold", "precision", "recall"), whole.curve(), strict=True)))
        frauds = int(whole.frauds.sum())
        by_rate_frame = pd.DataFrame.from_dict(by_rate, orient="index")

        notes = []
        if scorer and preset_of(self.config).learns_from_labels:
            has_classifier = self._rankings["classifier"].events > 0
            notes += delay_notes(self.config, scorer.reporting_delay(self._now), has_classifier)
        recommended = None
        if frauds >= _MIN_FRAUDS_TO_RECOMMEND:
            recommended = _best_rate(by_rate_frame, alerts.rate)
            notes.append(rate_note(recommended, alerts.rate, by_rate[recommended]))
        alerts_a_day = self._alerts / self._days
        by_rule = self._rules.table(self._truth.has_amounts)
        return Backtest(
            whole.events, frauds, alerts_a_day, by_score, by_rate_frame, curve, by_rule, recommended, tuple(notes)
        )

    @property
    def _days(self) -> float:
        return (self._now - self._first) / DAY if self._now > self._first else np.nan

    def _at(self, ranking: Ranking, threshold: float) -> dict[str, float]:
        genuine, frauds, amount = ranking.above(threshold)
        has_amounts = self._truth.has_amounts
        return {
            "precision": _share(frauds, genuine + frauds),
            "recall": _share(frauds, ranking.frauds.sum()),
            "flags_a_day": (genuine + frauds) / self._days,
            "amount_caught": amount if has_amounts else np.nan,
            "amount_share": _share(amount, ranking.amounts.sum()) if has_amounts else np.nan,
        }

    def _add_cards(self, days: Array, cards: Array, columns: Array) -> None:
        starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(days)], strict=True):
            if days[start] > self._day:
                self._end_day()
                self._day = days[start]
            self._today.append((cards[start:stop], columns[:, start:stop]))
            if len(self._today) > _MAX_PARTS or sum(len(each) for each, _ in self._today[1:]) > 1_000_000:
                self._today = [self._by_card()]

    def _by_card(self) -> tuple[Array, Array]:
        cards, columns = (np.concatenate(parts, axis=-1) for parts in zip(*self._today, strict=True))
        order = cards.argsort()
        distinct, starts = np.unique(cards[order], return_index=True)
        return distinct, np.fmax.reduceat(columns[:, order], starts, axis=1)

    def _end_day(self) -> None:
        if self._today:
            cards, (*highest, compromised) = self._by_card()
            for precision, scores in zip(self._precisions.values(), highest, strict=True):
                precision.add_day(cards, scores, compromised > 0)
        self._today = []


def _best_rate(by_rate: pd.DataFrame, rate_set: float) -> float:
    """The lowest whose F1 is about the best, since each flag costs someone's time."""
    precision, recall = by_rate["precision"], by_rate["recall"]
    f1 = (2 * precision * recall / (precision + recall)).fillna(0)
    about_the_best = f1.index[f1 >= f1.max() - _MIN_GAIN].tolist()
    return rate_set if rate_set in about_the_best else float(about_the_best[0])


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
