"""The typed parts of a condition. Each reads a whole batch at once, and a missing value is SQL's NULL."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools, Floats
from monitor.decode.events import Events
from monitor.scoring.rules.lists import Entries

_NULL = pa.scalar(None, pa.bool_())


class Kind(StrEnum):
    NUMBER = "a number"
    TIME = "a time"
    TEXT = "text"
    BOOLEAN = "true or false"


class Facts(NamedTuple):
    """All that a condition can read."""

    events: Events
    windows: Mapping[str, Floats]
    score: Floats | None = None
    """None until the model has scored the batch."""


Reader = Callable[[Facts], Any]
"""Gives an Arrow array with a row for each event, or a scalar."""


class Term(NamedTuple):
    shown: str
    """As it is written, for an error."""
    readers: Mapping[Kind, Reader]
    """A column of the user's own has no fixed type, so it can be read in several ways."""
    ignores_case: bool = False
    code: str | None = None
    """A literal number as it is written, which a text field may equal."""

    def as_kind(self, kind: Kind) -> Reader:
        if kind not in self.readers:
            raise ValueError(f"{self.shown} is {self.kind}, where {kind} is needed")
        return self.readers[kind]

    @property
    def kind(self) -> Kind:
        return next(iter(self.readers))


def constant(value: Any) -> Reader:
    scalar = pa.scalar(value)
    return lambda facts: scalar


def applied(function: Callable[..., Any], *readers: Reader) -> Reader:
    return lambda facts: function(*(read(facts) for read in readers))


def nullable(numbers: Floats) -> pa.Array:
    return pa.array(numbers, from_pandas=True)


def ordered(function: Callable[..., Any], left: Term, right: Term) -> Reader:
    return applied(function, *_comparable(left, right)[0])


def equal(left: Term, right: Term) -> Reader:
    """Two cells are compared as numbers where both are numbers, and else as text."""
    if Kind.NUMBER not in left.readers or Kind.TEXT in left.readers:
        right = _with_code(right)
    if Kind.NUMBER not in right.readers or Kind.TEXT in right.readers:
        left = _with_code(left)
    ways = [applied(pc.equal, *pair) for pair in _comparable(left, right)]
    return ways[0] if len(ways) == 1 else applied(pc.coalesce, *ways)


def listed(term: Term, entries: Callable[[], Entries]) -> Reader:
    read = term.as_kind(Kind.TEXT)

    def look_up(facts: Facts) -> pa.Array:
        texts = read(facts)
        if isinstance(texts, pa.Scalar):
            texts = pa.repeat(texts, len(facts.events))
        found = pa.array(entries().contain(texts, term.ignores_case))
        return pc.if_else(texts.is_valid(), found, _NULL) if texts.null_count else found

    return look_up


def rows_where(condition: Reader, facts: Facts) -> Bools:
    truth = condition(facts)
    if isinstance(truth, pa.Scalar):
        return np.full(len(facts.events), bool(truth.as_py()))
    if truth.null_count:
        truth = truth.fill_null(False)
    return np.asarray(truth.to_numpy(zero_copy_only=False))


def _with_code(term: Term) -> Term:
    if term.code is None:
        return term
    return term._replace(readers={**term.readers, Kind.TEXT: constant(term.code)})


def _comparable(left: Term, right: Term) -> list[tuple[Reader, Reader]]:
    """Both sides, for each kind that they have in common."""
    pairs = []
    for kind in Kind:
        if kind not in left.readers or kind not in right.readers:
            continue
        first, second = left.readers[kind], right.readers[kind]
        if kind == Kind.TEXT and (left.ignores_case or right.ignores_case):
            first, second = applied(pc.utf8_lower, first), applied(pc.utf8_lower, second)
        pairs.append((first, second))
    if not pairs:
        raise ValueError(f"{left.shown} is {left.kind}, and cannot be compared with {right.shown}, {right.kind}")
    return pairs
