"""What a series' settings make of its points' scores, before those open an incident."""

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.state import Stateful
from monitor.alerts.acceptance import Acceptance
from monitor.alerts.alert import Subject
from monitor.alerts.persistence import NO_COLUMN, Persistence, Residuals
from monitor.alerts.policy import Policies
from monitor.alerts.scored_rows import ScoredRows
from monitor.config.schema import Config
from monitor.scoring.inputs import compare
from monitor.scoring.scorer import ScoredBatch
from monitor.timeseries.overrides import Overrides


class Controls(Stateful):
    learned = ("acceptance", "persistence")

    def __init__(self, config: Config, overrides: Overrides) -> None:
        self.fields = config.fields.values
        self.threshold = config.alerts.threshold
        self.options = [each.policy for each in overrides.options]
        self.is_muted = np.array([each.is_muted for each in overrides.options])
        self.acceptance = Acceptance(len(self.fields))
        self.persistence = Persistence()

    def policies(self, choices: Ints) -> Policies:
        return Policies(self.options, choices)

    def apply(self, rows: ScoredRows, policies: Policies, scored: ScoredBatch, residuals: Residuals) -> ScoredRows:
        accepted = self.acceptance.accepted(rows, policies.thresholds, residuals)
        if accepted.any():
            rows = _calmed(rows, accepted)
        if any(policy.min_duration for policy in self.options):
            rows = self._only_what_lasts(rows.only_what_matters(policies), policies, residuals)
        if scored.always_flagged is not None and scored.always_flagged.any():
            rows = self._with_broken_rules(rows, policies, scored.score, scored.always_flagged)
        if scored.calm_by_rules is not None and scored.calm_by_rules.any():
            rows = _calmed(rows, scored.calm_by_rules)
        if self.is_muted.any():
            rows = _calmed(rows, self.is_muted[policies.choices])
        return rows._replace(policies=policies)

    def _only_what_lasts(self, rows: ScoredRows, policies: Policies, residuals: Residuals) -> ScoredRows:
        score, columns = self.persistence.scores(rows, policies, residuals)

        def describe(row: int) -> Subject:
            subject = rows.describe(row)
            column = columns[row]
            if column == NO_COLUMN:
                return subject
            value = float(residuals.values[row, column])
            expected = float(residuals.expected[row, column])
            return subject._replace(reasons=[compare(self.fields[column], value, expected).by("series")])

        return rows._replace(score=score, describe=describe)

    def _with_broken_rules(self, rows: ScoredRows, policies: Policies, score: Floats, is_broken: Bools) -> ScoredRows:
        """They alert at once and at any rate."""
        as_far_above = score + (policies.thresholds - self.threshold)
        return rows._replace(score=np.where(is_broken, as_far_above, rows.score))


def _calmed(rows: ScoredRows, chosen: Bools) -> ScoredRows:
    ongoing = None if rows.ongoing is None else rows.ongoing & ~chosen
    return rows._replace(score=np.where(chosen, 0.0, rows.score), ongoing=ongoing)
