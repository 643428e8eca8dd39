"""The typed parts of a condition. Each reads a whole batch at once, and a missing value is SQL's NULL."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Floats
from monitor.decode.cells import SHORT_COLUMN
from monitor.decode.events import Events
from monitor.scoring.rules.lists import Entries

FALSE = np.array(0.0)
TRUE = np.array(1.0)
NULL = np.array(np.nan)


class Kind(StrEnum):
    NUMBER = "a number"
    TIME = "a time"
    TEXT = "text"
    BOOLEAN = "true or false"


IN_ARROW = (Kind.TIME, Kind.TEXT)


class Facts(NamedTuple):
    """All that a condition can read."""

    events: Events
    windows: Mapping[str, Floats]
    score: Floats | None = None
    """None until the model has scored the batch."""


Reader = Callable[[Facts], Any]
"""Gives an array with a row for each event, or a scalar.

Texts and times are Arrow's. Numbers and truths are NumPy's floats, whose operations cost a tenth as much on a few
rows: NULL is NaN, and true is 1.
"""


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
    scalar = np.array(float(value)) if isinstance(value, float | bool) else pa.scalar(value)
    return lambda facts: scalar


def applied(function: Callable[..., Any], *readers: Reader) -> Reader:
    return lambda facts: function(*[read(facts) for read in readers])


def as_floats(function: Callable[..., Any]) -> Callable[..., Floats]:
    """For a function of Arrow's that gives numbers or truths."""

    def converted(*arguments: Any) -> Floats:
        given = function(*arguments)
        if isinstance(given, pa.Scalar):
            return np.array(given.as_py(), np.float64)
        if given.null_count:
            given = given.cast(pa.float64())
        return np.asarray(given.to_numpy(zero_copy_only=False), np.float64)

    return converted


def negated(reader: Reader) -> Reader:
    return lambda facts: TRUE - reader(facts)


def first_known(readers: Sequence[Reader]) -> Reader:
    """SQL's COALESCE, for numbers and truths."""

    def read_until_known(facts: Facts) -> Any:
        values = readers[0](facts)
        for read in readers[1:]:
            is_null = np.isnan(values)
            if not np.count_nonzero(is_null):
                break
            values = np.where(is_null, read(facts), values)
        return values

    return read_until_known


def joined(readers: Sequence[Reader], decisive: Floats) -> Reader:
    """AND, where one false part is `decisive`, or OR. It stops once every row is settled."""

    def read_until_settled(facts: Facts) -> Any:
        truth = readers[0](facts)
        for read in readers[1:]:
            is_settled = truth == decisive
            if np.count_nonzero(is_settled) == is_settled.size:
                break
            other = read(facts)
            # Where neither part decides, they are alike, or one is NaN, which `minimum` passes on.
            truth = np.where(is_settled | (other == decisive), decisive, np.minimum(truth, other))
        return truth

    return read_until_settled


def above(left: Term, right: Term, or_equal: bool = False) -> Reader:
    kind, first, second = _comparable(left, right)[0]
    if kind in IN_ARROW:
        return applied(as_floats(pc.greater_equal if or_equal else pc.greater), first, second)
    at_a_tie = TRUE if or_equal else FALSE
    return lambda facts: np.heaviside(first(facts) - second(facts), at_a_tie)


def below(left: Term, right: Term, or_equal: bool = False) -> Reader:
    return negated(above(left, right, not or_equal))


def equal(left: Term, right: Term) -> Reader:
    """Two cells are compared as numbers where both are numbers, and else as text."""
    if Kind.NUMBER not in left.readers or Kind.TEXT in left.readers:
        right = _with_code(right)
    if Kind.NUMBER not in right.readers or Kind.TEXT in right.readers:
        left = _with_code(left)
    ways = [
        applied(_cells_are_equal if kind in IN_ARROW else _are_equal, first, second)
        for kind, first, second in _comparable(left, right)
    ]
    return ways[0] if len(ways) == 1 else first_known(ways)


def listed(term: Term, entries: Callable[[], Entries]) -> Reader:
    read = term.as_kind(Kind.TEXT)

    def look_up(facts: Facts) -> Floats:
        texts = read(facts)
        if isinstance(texts, pa.Scalar):
            texts = pa.repeat(texts, len(facts.events))
        truth = entries().contain(texts, term.ignores_case).astype(np.float64)
        if texts.null_count:
            truth[texts.is_null().to_numpy(zero_copy_only=False)] = NULL
        return truth

    return look_up


def _are_equal(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.heaviside(-np.abs(first - second), TRUE))


def _cells_are_equal(first: Any, second: Any) -> Floats:
    if isinstance(first, pa.StringArray) and len(first) <= SHORT_COLUMN:
        others = [second.as_py()] * len(first) if isinstance(second, pa.Scalar) else second.to_pylist()
        pairs = zip(first.to_pylist(), others, strict=True)
        return np.array([np.nan if one is None or other is None else float(one == other) for one, other in pairs])
    return as_floats(pc.equal)(first, second)


def _with_code(term: Term) -> Term:
    if term.code is None:
        return term
    return term._replace(readers={**term.readers, Kind.TEXT: constant(term.code)})


def _comparable(left: Term, right: Term) -> list[tuple[Kind, Reader, Reader]]:
    """Both sides, for each kind that they have in common."""
    pairs = []
    for kind in Kind:
        if kind not in left.readers or kind not in right.readers:
            continue
        first, second = left.readers[kind], right.readers[kind]
        if kind == Kind.TEXT and (left.ignores_case or right.ignores_case):
            first = applied(pc.utf8_lower, first)
            second = applied(pc.utf8_lower, second)
        pairs.append((kind, first, second))
    if not pairs:
        raise ValueError(f"{left.shown} is {left.kind}, and cannot be compared with {right.shown}, {right.kind}")
    return pairs
