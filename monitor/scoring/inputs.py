"""What a preset's features hand to the detectors, and how each column is put back into the user's terms."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats
from detectors.contract import Rows, Symptom, Times, Verdict
from detectors.ensemble import Ensemble, EnsembleOutput
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.decode.events import Events
from monitor.stream.slots import Keys

_MAX_WITH_CENTS = 1e9  # a larger figure may be a card number in the wrong column, and is rounded

Explain = Callable[[int, float], Finding | None]
"""Words for a column's cell, given its row and what a detector expected there; None if it has nothing to tell."""


class View(NamedTuple):
    values: Floats
    explain: list[Explain]


class Baseline(NamedTuple):
    """What was expected of each cell; NaN where nothing was."""

    expected: Floats
    deviation: Floats
    """Signed, in standard deviations."""
    spread: Floats
    """The standard deviation. It cannot be told where a value was just as expected, and is NaN there too."""


class Inputs(NamedTuple):
    by_key: View
    """For detectors that keep a history for each key."""
    whole: View
    """For detectors that compare whole rows across keys."""
    times: Times | None = None
    diagnose: Callable[[Symptom], Finding] | None = None
    """Words for a symptom of a column of `by_key`, where its values are in the user's units."""
    rescaled_by: Verdict | None = None
    """The verdict on `by_key` whose deviations `whole` holds, if it does."""
    wandered: Floats | float = 0.0
    """What was taken off each cell of `by_key`."""

    def scored_by(self, ensemble: Ensemble, keys: Keys) -> EnsembleOutput:
        return ensemble.process(Rows(self.by_key.values, keys.slots, keys.fresh, self.times), self.whole.values)

    def baseline(self, ensemble: Ensemble, output: EnsembleOutput) -> Baseline:
        """In the units of `by_key`, and so from the first detector that saw those, if any did."""
        per_key = [output.verdicts[name] for name, detector in ensemble.detectors.items() if detector.per_key]
        verdict = per_key[0] if per_key else self.rescaled_by or next(iter(output.verdicts.values()))
        deviation = np.where(verdict.deviation == 0, np.nan, verdict.deviation)
        spread = np.abs((self.by_key.values - verdict.expected) / deviation)
        return Baseline(verdict.expected + self.wandered, verdict.deviation, spread)


class FeatureExtractor(Stateful, ABC):
    @abstractmethod
    def extract(self, events: Events, keys: Keys) -> Inputs:
        """Describe each event by what came before it, then learn from it."""


def compare(field: str, observed: float, expected: float, basis: str = "", is_money: bool = False) -> Finding:
    """
    >>> compare("amount", 379.7, 9.403, is_money=True).text
    'amount 379.70 is above the 9.40 expected'
    >>> compare("amount", 0.5, 0.0012, is_money=True).text
    'amount 0.5 is above the 0.0012 expected'
    """
    side = "above" if observed > expected else "below"
    if is_money and _cents_suffice(observed, expected):
        seen = wording.money(observed)
        usual = wording.money(expected)
    else:
        seen = wording.as_given(observed, expected)
        usual = wording.number(expected, observed)
    text = f"{field} {seen} is {side} the {usual} expected {basis}"
    return Finding(field, observed, wording.rounded(expected, 6, observed), text.rstrip())


def _cents_suffice(observed: float, expected: float) -> bool:
    """The amount is in whole cents, and rounding takes the expected one neither to that nor to nothing."""
    is_in_cents = round(observed, 2) == observed
    is_modest = max(abs(observed), abs(expected)) < _MAX_WITH_CENTS
    return is_in_cents and is_modest and round(expected, 2) not in (observed, 0)


def as_given(values: Floats, fields: tuple[str, ...]) -> View:
    """Values that are in the user's units already."""

    def explain(column: int) -> Explain:
        return lambda row, expected: compare(fields[column], float(values[row, column]), expected)

    return View(values, [explain(column) for column in range(len(fields))])
