"""From a condition's syntax tree to its terms. Whatever is not listed here is refused, so no clock or file is read."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from detectors.arrays import Floats
from monitor.common.normal_text import normalised
from monitor.config.conditions import parse_condition, reference_to
from monitor.decode import cells
from monitor.errors import nearest
from monitor.scoring.rules.lists import Entries
from monitor.scoring.rules.scope import Scope
from monitor.scoring.rules.terms import (
    FALSE,
    IN_ARROW,
    NULL,
    TRUE,
    Kind,
    Reader,
    Term,
    above,
    applied,
    as_floats,
    below,
    constant,
    equal,
    first_known,
    joined,
    listed,
    negated,
)

NUMBER, TIME, TEXT, BOOLEAN = Kind

_NO_TEXT = pa.scalar(None, pa.string())
_EMPTY = pa.scalar("")
_MAX_DIGITS = 15
_LIKENESS_OF_A_TYPO = 0.7


def _divide(dividend: Floats, divisor: Floats) -> Floats:
    return dividend / np.where(divisor == 0, NULL, divisor)


def _remainder(dividend: Floats, divisor: Floats) -> Floats:
    return np.asarray(dividend - divisor * np.trunc(_divide(dividend, divisor)))


def _rounded(digits: int, numbers: Floats) -> Floats:
    """A half goes away from zero, as in SQL."""
    rounded = as_floats(partial(pc.round, ndigits=digits, round_mode="half_towards_infinity"))
    return rounded(np.ravel(numbers)).reshape(np.shape(numbers))


def _substring(start: int, stop: int | None, texts: Any) -> Any:
    part = pc.utf8_slice_codeunits(texts, start, stop)
    return pc.if_else(pc.equal(part, _EMPTY), _NO_TEXT, part)


_ORDERS: Mapping[type, Callable[[Term, Term], Reader]] = {
    exp.GT: above,
    exp.GTE: partial(above, or_equal=True),
    exp.LT: below,
    exp.LTE: partial(below, or_equal=True),
}
_ARITHMETIC: Mapping[type, Callable[..., Any]] = {
    exp.Add: np.add,
    exp.Sub: np.subtract,
    exp.Mul: np.multiply,
    exp.Div: _divide,
    exp.Mod: _remainder,
}
_SLOW = (exp.Like, exp.ILike, exp.RegexpLike)
_DECISIVE = {exp.And: FALSE, exp.Or: TRUE}
_OF_ONE: Mapping[type, tuple[Callable[[Any], Any], Kind, Kind]] = {  # each with the kind that it takes and gives
    exp.Neg: (np.negative, NUMBER, NUMBER),
    exp.Abs: (np.abs, NUMBER, NUMBER),
    exp.Floor: (np.floor, NUMBER, NUMBER),
    exp.Ceil: (np.ceil, NUMBER, NUMBER),
    exp.Lower: (pc.utf8_lower, TEXT, TEXT),
    exp.Upper: (pc.utf8_upper, TEXT, TEXT),
    exp.Length: (as_floats(pc.utf8_length), TEXT, NUMBER),
    exp.Hour: (as_floats(pc.hour), TIME, NUMBER),
    exp.Day: (as_floats(pc.day), TIME, NUMBER),
    exp.Month: (as_floats(pc.month), TIME, NUMBER),
    exp.DayOfWeek: (as_floats(partial(pc.day_of_week, week_start=7)), TIME, NUMBER),
}
_PARTS_OF_A_TIME = {"HOUR": exp.Hour, "DAY": exp.Day, "MONTH": exp.Month, "DOW": exp.DayOfWeek}
_FUNCTIONS = (
    *("abs", "ceil", "floor", "round", "coalesce", "cast"),
    *("lower", "upper", "length", "left", "right", "substring", "regexp_like"),
    *("hour", "day", "month", "dayofweek", "extract"),
)


class Compiler:
    """Raises ValueError for a wrong name or type."""

    def __init__(self, scope: Scope, entries_of: Callable[[str], Entries]) -> None:
        self._scope = scope
        self._entries_of = entries_of

    def compile(self, condition: str) -> Reader:
        try:
            return self._read(parse_condition(condition), BOOLEAN)
        except RecursionError:
            raise ValueError("too deeply nested") from None

    def _read(self, node: exp.Expr, kind: Kind) -> Reader:
        return self._term(node).as_kind(kind)

    def _term(self, node: exp.Expr) -> Term:
        match node:
            case exp.Paren():
                return self._term(node.this)
            case exp.Column():
                self._refuse_text_in_double_quotes(node)
                return self._scope.term(self._scope.resolve(reference_to(node)))
            case exp.Literal():
                return self._literal(node)
            case exp.Boolean():
                return Term(node.sql(), {BOOLEAN: constant(node.this)})
            case exp.Null():
                raise ValueError("nothing equals NULL; write IS NULL or IS NOT NULL")
            case exp.Coalesce():
                return self._coalesce(node)
        kind, reader = self._operation(node)
        if node.args.get("negate"):
            reader = negated(reader)
        return Term(node.sql(), {kind: reader})

    def _refuse_text_in_double_quotes(self, column: exp.Column) -> None:
        """`country = "DE"` would compare with a field that no event has, and so never match."""
        name, is_quoted = reference_to(column)
        test = column.parent
        if not (is_quoted and isinstance(test, exp.EQ | exp.NEQ | exp.In)) or name in self._scope.config.names_in_rules:
            return
        is_compared_with = column.arg_key in ("expression", "expressions")
        if is_compared_with and not any(reference_to(each).is_quoted for each in test.this.find_all(exp.Column)):
            raise ValueError(f"""text takes single quotes, as '{name}'. If "{name}" is a field, quote both names""")

    def _operation(self, node: exp.Expr) -> tuple[Kind, Reader]:
        operator: Any = type(node)
        if operator in _OF_ONE:
            function, taken, given = _OF_ONE[operator]
            return given, applied(function, self._read(node.this, taken))
        if operator in _DECISIVE:
            quickest_first = sorted(node.flatten(), key=lambda part: part.find(*_SLOW) is not None)
            return BOOLEAN, joined([self._read(each, BOOLEAN) for each in quickest_first], _DECISIVE[operator])
        if operator in _ARITHMETIC:
            operands = self._read(node.this, NUMBER), self._read(node.expression, NUMBER)
            return NUMBER, applied(_ARITHMETIC[operator], *operands)
        match node:
            case exp.Round():
                digits = min(_whole_number(node.args.get("decimals"), 0), _MAX_DIGITS)
                return NUMBER, applied(partial(_rounded, digits), self._read(node.this, NUMBER))
            case exp.Extract() if node.name.upper() in _PARTS_OF_A_TIME:
                return self._operation(_PARTS_OF_A_TIME[node.name.upper()](this=node.expression.copy()))
            case exp.Left() | exp.Right() | exp.Substring():
                return TEXT, applied(partial(_substring, *_bounds(node)), self._read(node.this, TEXT))
            case exp.Cast() if node.to.is_type(*exp.DataType.REAL_TYPES, *exp.DataType.INTEGER_TYPES):
                return NUMBER, self._as_number(node)
        return BOOLEAN, self._predicate(node)

    def _predicate(self, node: exp.Expr) -> Reader:
        operator: Any = type(node)
        if operator in _ORDERS:
            return _ORDERS[operator](self._term(node.this), self._term(node.expression))
        match node:
            case exp.Not():
                return negated(self._read(node.this, BOOLEAN))
            case exp.EQ():
                return equal(self._term(node.this), self._term(node.expression))
            case exp.NEQ():
                return negated(equal(self._term(node.this), self._term(node.expression)))
            case exp.Between() if not node.args.get("symmetric"):
                value, low, high = (self._term(node.args[part]) for part in ("this", "low", "high"))
                return joined([above(value, low, or_equal=True), below(value, high, or_equal=True)], decisive=FALSE)
            case exp.Is(expression=exp.Null()):
                return _is_null(self._term(node.this))
            case exp.Is(expression=exp.Boolean()):
                is_equal = equal(self._term(node.this), self._term(node.expression))
                return first_known([is_equal, constant(False)])
            case exp.In() if node.expressions or isinstance(node.args.get("field"), exp.Column):
                return self._membership(node)
            case exp.Like() | exp.ILike() | exp.RegexpLike() if not node.args.get("flag"):
                return self._pattern(node)
        raise ValueError(_why_refused(node))

    def _literal(self, node: exp.Literal) -> Term:
        if not node.is_string:
            return Term(node.this, {NUMBER: constant(float(node.this))}, code=node.this)
        text = cells.text(pa.array([node.this]))
        if text.null_count:
            raise ValueError("an empty cell is NULL; write IS NULL or IS NOT NULL")
        readers = {TEXT: constant(text[0].as_py())}
        zone = self._scope.fields.time_zone
        (time,), (fault,) = cells.times(text, zone=zone)
        if not fault:
            readers[TIME] = constant(pa.scalar(int(time), pa.timestamp("us", zone)))
        return Term(node.sql(), readers)

    def _coalesce(self, node: exp.Coalesce) -> Term:
        terms = [self._term(each) for each in (node.this, *node.expressions)]
        kinds = [kind for kind in terms[-1].readers if all(kind in each.readers for each in terms)]
        if not kinds:
            raise ValueError(f"the parts of {node.sql()} are of different types")
        readers = {kind: _coalesced(kind, [each.readers[kind] for each in terms]) for kind in kinds}
        return Term(node.sql(), readers, ignores_case=terms[0].ignores_case)

    def _as_number(self, node: exp.Cast) -> Reader:
        term = self._term(node.this)
        reader = term.readers.get(NUMBER) or applied(_parsed, term.as_kind(TEXT))
        return applied(np.rint, reader) if node.to.is_type(*exp.DataType.INTEGER_TYPES) else reader

    def _membership(self, node: exp.In) -> Reader:
        term = self._term(node.this)
        if of_list := node.args.get("field"):
            name = self._scope.list_named(reference_to(of_list).name)
            return listed(term, partial(self._entries_of, name))
        options = [self._term(each) for each in node.expressions]
        tests = [equal(term, each) for each in options]
        is_text = NUMBER not in term.readers or all(each.is_string for each in node.expressions)
        if is_text and TEXT in term.readers and all(isinstance(each, exp.Literal) for each in node.expressions):
            entries = Entries(pa.array([each.this for each in node.expressions]))
            return listed(term, lambda: entries)  # one look-up, however many there are
        return joined(tests, decisive=TRUE)

    def _pattern(self, node: exp.Expr) -> Reader:
        if not node.expression.is_string:
            raise ValueError(f"the pattern in {node.sql()} must be text in single quotes")
        term = self._term(node.this)
        pattern = normalised(node.expression.this)
        function = pc.match_substring_regex if isinstance(node, exp.RegexpLike) else pc.match_like
        matches = partial(function, pattern=pattern, ignore_case=term.ignores_case or isinstance(node, exp.ILike))
        try:
            matches(pa.array(["any"]))
        except pa.ArrowInvalid as error:
            raise ValueError(f"{pattern!r} is no pattern: {error}") from None
        return applied(as_floats(matches), term.as_kind(TEXT))


def _is_null(term: Term) -> Reader:
    kind = TEXT if TEXT in term.readers else term.kind
    read = term.readers[kind]
    if kind in IN_ARROW:
        return applied(as_floats(pc.is_null), read)
    return lambda facts: np.isnan(read(facts)).astype(np.float64)


def _coalesced(kind: Kind, readers: list[Reader]) -> Reader:
    return applied(pc.coalesce, *readers) if kind in IN_ARROW else first_known(readers)


def _parsed(texts: Any) -> Any:
    if isinstance(texts, pa.Scalar):
        return _parsed(pa.repeat(texts, 1))[0]
    return cells.numbers(texts)[0]


def _whole_number(node: exp.Expr | None, default: int) -> int:
    if node is None:
        return default
    if not (isinstance(node, exp.Literal) and node.is_int and len(node.this) < 10):
        raise ValueError(f"{node.sql()} must be a whole number, 0 or more")
    return int(node.this)


def _bounds(node: exp.Expr) -> tuple[int, int | None]:
    """Of a part of a text, counted from 0."""
    if isinstance(node, exp.Substring):
        start = _whole_number(node.args.get("start"), 1) - 1
        length = node.args.get("length")
        return max(start, 0), max(start + _whole_number(length, 0), 0) if length else None
    count = _whole_number(node.expression, 0)
    return (-count, None) if count and isinstance(node, exp.Right) else (0, count)


def _why_refused(node: exp.Expr) -> str:
    if isinstance(node, exp.Anonymous) and (near := nearest(node.name, _FUNCTIONS, _LIKENESS_OF_A_TYPO)):
        return f"unknown function {node.name!r}; did you mean {near!r}?"
    return (
        f"a rule cannot use {node.sql()}. It reads no file, clock or random number, "
        f"and its functions are {', '.join(_FUNCTIONS)}"
    )
