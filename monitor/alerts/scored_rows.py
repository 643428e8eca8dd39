"""What incidents are opened and ended from."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.contract import NEW_LEVEL, ONGOING
from monitor.alerts.alert import Subject
from monitor.alerts.policy import Policies
from monitor.stream.slots import Keys

Retirements = Mapping[int, Sequence[int]]
"""For some rows, in order, the slots whose series are known to have gone for good once that row has come."""
NONE_RETIRED: Retirements = MappingProxyType({})


class ScoredRows(NamedTuple):
    """Consecutive rows of one stream."""

    score: Floats
    keys: Keys
    watermark: Ints
    time: Ints | None
    describe: Callable[[int], Subject]
    cleared: Bools | None = None
    """The rows before which their key's incident ends, because its cause has been marked genuine."""
    ongoing: Bools | None = None
    """The rows that are not calm whatever they score, because a fault such as an outage still lasts."""
    at_new_level: Bools | None = None
    """The rows that are calm only because the detector has taken a new level as its baseline."""
    expected: Callable[[int], dict[str, float]] | None = None
    """What was expected of each field at a row. It tells a new level where the detector itself does not."""
    policies: Policies | None = None
    """In place of the one policy of the incidents."""
    retired: Retirements = NONE_RETIRED

    def with_condition(self, condition: Array | None) -> "ScoredRows":
        """Where a detector has diagnosed the rows, its word replaces the guess from what was expected."""
        if condition is None:
            return self
        return self._replace(ongoing=condition == ONGOING, at_new_level=condition == NEW_LEVEL, expected=None)

    def only_what_matters(self, policies: Policies) -> "ScoredRows":
        """A flagged row counts as calm if none of its reasons matters, and otherwise keeps those that do."""
        if not any(policy.filtered_fields for policy in policies.options):
            return self
        score = self.score.copy()
        subjects = {}
        for row in np.flatnonzero(score > policies.thresholds).tolist():
            subject = self.describe(row)
            reasons = [reason for reason in subject.reasons if policies.at(row).matters(reason)]
            subjects[row] = subject._replace(reasons=reasons)
            if subject.reasons and not reasons:
                score[row] = 0.0
        return self._replace(score=score, describe=lambda row: subjects.get(row) or self.describe(row))
