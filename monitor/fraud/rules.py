"""The plain rules of a config: limits, and lists to deny or allow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, Bools, Floats
from monitor.alerts.reasons import Finding
from monitor.config.fraud import Rule
from monitor.config.schema import Config
from monitor.decode import cells
from monitor.decode.events import Events
from monitor.stream.digests import digests

_ABOVE_THRESHOLD = {"warning": 1.0, "critical": 4.0}


class Breach(NamedTuple):
    """The events of a batch that break a rule."""

    rule: Rule
    entity: str
    rows: Bools
    numbers: Floats | None
    """What a limit was compared with; None for a list."""

    def explain(self, events: Events, row: int) -> Finding:
        rule = self.rule
        if self.numbers is None:
            value = events.texts[rule.field][row].as_py()
            text = f"{rule.field} {value} is on the deny list"
            finding = Finding(rule.field, value, "one that is not on the deny list", text)
        else:
            value, side = float(self.numbers[row]), "above" if rule.above is not None else "below"
            text = f"{rule.field} {value:,.15g} is {side} the limit of {rule.limit:,.15g}"
            finding = Finding(rule.field, value, rule.limit, text)
        return finding._replace(text=f"{text} (rule {rule.name})") if rule.name else finding


class Rules:
    """An event that breaks a rule is flagged, and one that a rule allows scores 0. Breaking wins."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._rules = [(rule, _listed_digests(rule)) for rule in config.rules]

    def allowed(self, events: Events) -> Bools:
        allowed = np.zeros(len(events), np.bool_)
        for rule, listed in self._rules:
            if rule.allow:
                allowed |= np.isin(events.digests[rule.field], listed)
        return allowed

    def breaches(self, events: Events, windows: Mapping[str, Floats]) -> list[Breach]:
        config, breaches = self.config, []
        numbers = dict(zip(config.fields.values, events.values.T, strict=True)) | dict(windows)
        numbers.update(zip(config.fields.features, events.features.T, strict=True))
        for rule, listed in self._rules:
            if rule.deny:
                breaches.append(Breach(rule, rule.field, np.isin(events.digests[rule.field], listed), None))
            elif not rule.allow:
                values = numbers[rule.field]
                rows = values > rule.limit if rule.above is not None else values < rule.limit
                entity = config.windows[rule.field].by if rule.field in windows else str(config.fields.key)
                breaches.append(Breach(rule, entity, rows, values))
        return breaches

    def enforce(self, score: Floats, allowed: Bools, breaches: list[Breach]) -> Floats:
        score = np.where(allowed, 0.0, score)
        for breach in breaches:
            floor = self.config.alerts.threshold + _ABOVE_THRESHOLD[breach.rule.severity]
            score = np.where(breach.rows, np.fmax(score, floor), score)
        return score


def _listed_digests(rule: Rule) -> Array:
    listed = cells.text(pa.array(rule.deny or rule.allow, pa.string()))
    return np.unique(digests(listed.drop_null()))
