"""Running totals of what the pipeline has done, for the summary and for the metrics."""

import operator
from collections import Counter

import numpy as np

from detectors.arrays import Floats
from monitor.alerts.alert import Alert, pages
from monitor.pipeline.decisions import ACTIONS, Decisions
from monitor.pipeline.result import BatchResult

SCORE_BOUNDS = (0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 10.0)
_BOUNDS = np.array(SCORE_BOUNDS)[:, None]


class Counters:
    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.events: Counter[str] = Counter(scored=0)
        """Each record once: `scored`, or the reason why it was set aside."""
        self.bad_values: Counter[str] = Counter()
        self.flagged = self.late = 0
        self.flagged_by: Counter[str] = Counter()
        """Events that each detector alone would have flagged."""
        self.warming_up = False
        self.alerts: Counter[tuple[str, str, str]] = Counter()
        """Those that page, by kind, status and severity."""
        self.led_by: Counter[tuple[str, str]] = Counter()
        """Firing alerts, by the detector of their first reason and their severity."""
        self.incidents = 0
        """A group counts as one."""
        self.grouped = 0
        """Incidents that opened as members of a group."""
        self.actions: Counter[str] = Counter()
        self.rule_hits: Counter[str] = Counter()
        self.scores = [0] * (len(SCORE_BOUNDS) + 1), 0.0
        """How many were at most each bound and how many in all, and their sum. Replaced as one, for a scrape."""

    def add(self, result: BatchResult) -> None:
        score = result.scores["score"]
        self.events["scored"] += len(score)
        if result.set_aside:
            self.events.update(record["reason"] for record in result.set_aside)
        if result.bad_values:
            self.bad_values.update(result.bad_values)
        self.late += result.late
        self.flagged += int(np.count_nonzero(result.scores["flagged"]))
        if result.raised:
            self._add_alerts(result.alerts)
        for column, surprise in result.scores.items():
            if column.startswith("score_"):
                self.flagged_by[column.removeprefix("score_")] += int(np.count_nonzero(surprise > self.threshold))
        if result.decisions:
            self._add_decisions(result.decisions)
        known = score[~np.isnan(score)]
        if len(score):
            self.warming_up = not len(known)
        self._add_scores(known)

    def _add_decisions(self, decisions: Decisions) -> None:
        counts = np.bincount(decisions.actions, minlength=len(ACTIONS))
        for action, count in zip(ACTIONS, counts.tolist(), strict=True):
            self.actions[action] += count
        if len(decisions.rows_with_hits) or not self.rule_hits:  # a rule with no hits is counted too
            for name, hits in decisions.hits_by_rule():
                self.rule_hits[name] += hits

    def _add_scores(self, score: Floats) -> None:
        at_most = [*(score <= _BOUNDS).sum(axis=1).tolist(), len(score)]
        self.scores = list(map(operator.add, self.scores[0], at_most)), self.scores[1] + float(score.sum())

    def _add_alerts(self, raised: list[Alert]) -> None:
        alerts = [alert for alert in raised if pages(alert)]
        self.grouped += sum(alert["id"] == alert["incident"] and not pages(alert) for alert in raised)
        self.alerts.update((alert["kind"], alert["status"], alert["severity"]) for alert in alerts)
        firing = [alert for alert in alerts if alert["status"] == "firing" and alert["reasons"]]
        self.led_by.update((alert["reasons"][0]["detector"], alert["severity"]) for alert in firing)
        self.incidents += sum(alert["id"] == alert["incident"] for alert in alerts)

    @property
    def score_count(self) -> int:
        return self.scores[0][-1]

    @property
    def set_aside(self) -> Counter[str]:
        return Counter({reason: count for reason, count in self.events.items() if reason != "scored"})

    @property
    def firing(self) -> int:
        return sum(count for (_, status, _), count in self.alerts.items() if status == "firing")
