"""The plain rules of a config: limits, and lists to deny or allow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from detectors.arrays import Bools, Floats
from monitor.config.fraud import Rule
from monitor.config.schema import Config
from monitor.decode import cells
from monitor.decode.events import Events
from monitor.scoring.reasons import Reason
from monitor.stream.digests import digests

_ABOVE_THRESHOLD = {"warning": 1.0, "critical": 4.0}


class Breach(NamedTuple):
    rule: Rule
    entity: str
    rows: Bools
    numbers: Floats | None


class Rules:
    """An event that breaks a rule is flagged, and one that a rule allows scores 0. Breaking wins."""

    def __init__(self, config: Config) -> None:
        self.config = config
        lists = (cells.text(pa.array(rule.deny or rule.allow or [], pa.string())) for rule in config.rules)
        self._lists = [np.unique(digests(each.drop_null())) for each in lists]

    def allowed(self, events: Events) -> Bools:
        allowed = np.zeros(len(events), np.bool_)
        for rule, listed in zip(self.config.rules, self._lists, strict=True):
            if rule.allow:
                allowed |= np.isin(events.digests[rule.field], listed)
        return allowed

    def enforce(self, score: Floats, events: Events, windows: Mapping[str, Floats]) -> tuple[Floats, list[Breach]]:
        config, breaches = self.config, []
        numbers = dict(zip(config.fields.values, events.values.T, strict=True)) | dict(windows)
        for rule, listed in zip(config.rules, self._lists, strict=True):
            if rule.deny:
                breaches.append(Breach(rule, rule.field, np.isin(events.digests[rule.field], listed), None))
            elif not rule.allow:
                values = numbers[rule.field]
                rows = values > rule.above if rule.above is not None else values < (rule.below or 0)
                entity = config.windows[rule.field].by if rule.field in windows else str(config.fields.key)
                breaches.append(Breach(rule, entity, rows, values))
        for breach in breaches:
            least = config.alerts.threshold + _ABOVE_THRESHOLD[breach.rule.severity]
            score = np.where(breach.rows, np.fmax(score, least), score)
        return score, breaches


def breach_reason(breach: Breach, events: Events, row: int) -> Reason:
    rule = breach.rule
    observed: float | str
    expected: float | str
    if breach.numbers is None:
        observed, expected = events.texts[rule.field][row].as_py(), "one that is not on the deny list"
        text = f"{rule.field} {observed} is on the deny list"
    else:
        side, expected = ("above", rule.above) if rule.above is not None else ("below", rule.below or 0.0)
        observed = float(breach.numbers[row])
        text = f"{rule.field} {observed:,.15g} is {side} the limit of {expected:,.15g}"
    text = f"{text} (rule {rule.name})" if rule.name else text
    return Reason(field=rule.field, observed=observed, expected=expected, detector="rule", text=text)
