"""What each name in a condition stands for."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from detectors.arrays import Floats
from monitor.config.conditions import QUALIFIED_SCORE, SCORE, Reference
from monitor.config.schema import Config
from monitor.decode.events import BAD_LABEL
from monitor.decode.verdicts import verdicts
from monitor.errors import did_you_mean, nearest
from monitor.scoring.rules.terms import Facts, Kind, Reader, Term

_LIKENESS_OF_A_TYPO = 0.8


class Scope:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.fields = config.fields

    def resolve(self, reference: Reference) -> str | None:
        """The field or window that is meant, or None for the monitor's score."""
        name, config = reference.name, self.config
        if config.labels and name.casefold() == str(config.labels.column).casefold():
            raise ValueError(f"{name} is the label, which is not known when an event is decided")
        if reference.is_quoted:
            return name
        known = config.name_in_rules(name)
        if known == SCORE and SCORE in self.fields.named_columns:
            raise ValueError(f'score is ambiguous; write "score" for your field, or {QUALIFIED_SCORE}')
        if known in (SCORE, QUALIFIED_SCORE):
            return None
        if known:
            return known
        if name in config.lists:
            raise ValueError(f"{name} is a list; write FIELD IN {name}, without brackets")
        if near := nearest(name, config.names_in_rules, _LIKENESS_OF_A_TYPO):
            raise ValueError(f'unknown name {name!r}; did you mean {near!r}? If events have that field, write "{name}"')
        return name

    def list_named(self, name: str) -> str:
        if name not in self.config.lists:
            raise ValueError(f"{name!r} is not under lists{did_you_mean(name, self.config.lists)}")
        return name

    def term(self, name: str | None) -> Term:
        fields = self.fields
        if name is None:
            return Term(SCORE, {Kind.NUMBER: _score})
        if name == fields.time:
            in_zone = pa.timestamp("us", fields.time_zone)
            return Term(name, {Kind.TIME: lambda facts: pa.array(facts.events.time, in_zone)})
        if name == fields.time_of_day:
            raise ValueError(f"{name} is a part of {fields.time}; write hour({fields.time})")

        readers: dict[Kind, Reader] = {}
        if read_numbers := self._numbers(name):
            readers[Kind.NUMBER] = read_numbers
        if name in fields.texts or name in fields.untyped:
            readers[Kind.TEXT] = lambda facts: facts.events.texts[name]
        if name in fields.untyped:
            readers[Kind.BOOLEAN] = lambda facts: _as_booleans(facts.events.texts[name])
        return Term(name, readers, ignores_case=name in (fields.currency, fields.status))

    def entity_of(self, name: str | None) -> str | None:
        """The key or other entity that a name tells of."""
        if name in self.config.windows:
            return self.config.windows[name].by
        return name if name in self.fields.entities else None

    def _numbers(self, name: str) -> Callable[[Facts], Floats] | None:
        fields = self.fields
        if name in self.config.windows:
            return lambda facts: facts.windows[name]
        if name in fields.values:
            return lambda facts: facts.events.values[:, fields.values.index(name)]
        if name in fields.untyped:
            column = fields.untyped.index(name)
            return lambda facts: facts.events.features[:, column]
        if name in (fields.latitude, fields.longitude):
            return lambda facts: facts.events.place[:, int(name == fields.longitude)]
        return None


def _score(facts: Facts) -> Floats:
    assert facts.score is not None
    return facts.score


def _as_booleans(texts: pa.Array) -> Floats:
    """True, yes, 1 and the like."""
    values = verdicts(texts)
    return np.where(values == BAD_LABEL, np.nan, values)
