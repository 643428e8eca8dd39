"""Adds rules to a scorer that knows none, such as "zero always pages" to that of series."""

from collections import Counter

import numpy as np

from detectors.arrays import Ints
from detectors.state import State
from monitor.alerts.reasons import Reason
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.rules.engine import Rules
from monitor.scoring.rules.terms import Facts
from monitor.scoring.scorer import ScoredBatch, Scorer
from monitor.stream.slots import Keys


class WithRules(Scorer):
    """Another scorer, and the config's rules over it. Its state is the other's, so rules can come and go."""

    def __init__(self, scorer: Scorer, config: Config) -> None:
        self.scorer = scorer
        self.ensemble = scorer.ensemble
        self.rules = Rules(config)
        self.threshold = config.alerts.threshold

    def state(self) -> State:
        return self.scorer.state()

    def restore(self, state: State) -> None:
        self.scorer.restore(state)

    def refits(self) -> dict[str, Counter[str]]:
        return self.scorer.refits()

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        own = self.scorer.score(events, keys, watermark)
        score, hits, _, breaches = self.rules.enforce(self.rules.match(Facts(events, {})), own.score)
        is_broken = np.zeros(len(events), np.bool_)
        for breach in breaches:
            is_broken |= breach.rows
        is_calm = np.isnan(score) & ~np.isnan(events.values).any(axis=1)

        def reasons(row: int) -> list[Reason]:
            found = [breach.explain(row).by("rule") for breach in breaches if breach.rows[row]]
            if not found or own.score[row] > self.threshold:
                found += own.reasons(row)
            return found

        return own._replace(
            score=score,
            reasons=reasons,
            always_flagged=is_broken,
            own_score=own.score,
            rule_hits=hits,
            calm_by_rules=is_calm,
        )
