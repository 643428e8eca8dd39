"""Applies a config's rules to a batch: which events meet each, and what that does to their scores."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from detectors.arrays import Bools, Floats
from monitor.alerts.reasons import Finding
from monitor.common.record_masking import HIDDEN, is_a_code
from monitor.common.wording import timestamp
from monitor.config.conditions import references_in
from monitor.config.rules import Rule
from monitor.config.schema import Config
from monitor.scoring.rules.lists import Entries, WatchedList
from monitor.scoring.rules.scope import Scope
from monitor.scoring.rules.terms import TRUE, Facts, Kind, Reader, Term, above, below, constant, listed

_ABOVE_THRESHOLD = {"warning": 1.0, "critical": 4.0}


class CompiledRule(NamedTuple):
    name: str
    settings: Rule
    condition: Reader
    terms: list[Term]
    """The fields and windows that it names."""
    entity: str | None
    """The one at fault, if that is not the key."""
    needs_score: bool = False

    @property
    def flags(self) -> bool:
        return self.settings.effect != "allow" and not self.settings.shadow


class Breach(NamedTuple):
    """The events of a batch that a rule flags."""

    rule: CompiledRule
    rows: Bools
    facts: Facts

    def explain(self, row: int) -> Finding:
        rule = self.rule.settings
        of_row = Facts(
            self.facts.events[row : row + 1],
            {name: totals[row : row + 1] for name, totals in self.facts.windows.items()},
            None if self.facts.score is None else self.facts.score[row : row + 1],
        )
        if rule.when:
            return self._of_condition(of_row)
        (term,) = self.rule.terms
        if rule.deny:
            value = term.as_kind(Kind.TEXT)(of_row)[0].as_py()
            expected = "one that is not on the deny list"
            text = f"{rule.field} {value} is on the deny list"
            finding = Finding(term.shown, value, expected, text)
        else:
            value = float(term.as_kind(Kind.NUMBER)(of_row)[0])
            side = "below" if rule.above is None else "above"
            text = f"{rule.field} {value:,.15g} is {side} the limit of {rule.limit:,.15g}"
            finding = Finding(term.shown, value, rule.limit, text)
        return finding._replace(text=f"{text} (rule {rule.name})") if rule.name else finding

    def _of_condition(self, of_row: Facts) -> Finding:
        name = self.rule.name
        expected = f"no match of the rule {self.rule.name}"
        values = {term.shown: _first_value(term, of_row) for term in self.rule.terms}
        if not values:
            return Finding(name, "any event", expected, f"the rule {name} matches every event")
        told = ", ".join(f"{field} is {_in_words(value)}" for field, value in values.items())
        field, observed = next(iter(values.items()))
        return Finding(field, observed, expected, f"the rule {name} matched: {told}")


class Matches(NamedTuple):
    """What the rules say before the scoring. Those that read the score have met no event yet."""

    facts: Facts
    hits: Bools
    allowed: Bools
    """These events are to cast no suspicion on the next."""
    flagged: Bools


class Enforced(NamedTuple):
    score: Floats
    hits: Bools
    """A row for each rule, those in shadow too, and a column for each event."""
    allowed: Bools
    breaches: list[Breach]


class Rules:
    """An event that breaks a rule is flagged, and one that a rule allows scores 0. Breaking wins."""

    def __init__(self, config: Config) -> None:
        self._threshold = config.alerts.threshold
        self.lists = {name: WatchedList(name, settings) for name, settings in config.lists.items()}
        self._rules = list(compile_rules(config, lambda name: self.lists[name].entries))
        self._allowing = [
            place for place, rule in enumerate(config.rules) if rule.effect == "allow" and not rule.shadow
        ]
        self._flagging = [place for place, rule in enumerate(self._rules) if rule.flags]

    def refresh_lists(self) -> None:
        for each in self.lists.values():
            each.refresh()

    def match(self, facts: Facts) -> Matches:
        hits = np.zeros((len(self._rules), len(facts.events)), np.bool_)
        self._evaluate(facts, hits)
        return Matches(facts, hits, _meet_any(hits, self._allowing), _meet_any(hits, self._flagging))

    def enforce(self, matches: Matches, score: Floats) -> Enforced:
        facts = Facts(matches.facts.events, matches.facts.windows, score)
        hits = matches.hits
        self._evaluate(facts, hits)
        if not np.count_nonzero(hits):
            return Enforced(score, hits, matches.allowed, [])
        allowed = _meet_any(hits, self._allowing)
        breaches = [Breach(self._rules[place], hits[place], facts) for place in self._flagging if hits[place].any()]

        score = np.where(allowed, 0.0, score)
        for breach in breaches:
            floor = self._threshold + _ABOVE_THRESHOLD[breach.rule.settings.severity]
            score = np.where(breach.rows, np.fmax(score, floor), score)
        return Enforced(score, hits, allowed, breaches)

    def _evaluate(self, facts: Facts, hits: Bools) -> None:
        """The rules that read the score if the facts have it, and else the others."""
        has_score = facts.score is not None
        with np.errstate(all="ignore"):
            for place, rule in enumerate(self._rules):
                if rule.needs_score == has_score:
                    np.equal(rule.condition(facts), TRUE, hits[place])


def _meet_any(hits: Bools, places: list[int]) -> Bools:
    """The events that meet any of the rules in these places."""
    if not np.count_nonzero(hits):
        return np.zeros(hits.shape[1], np.bool_)
    return np.asarray(hits[places].any(axis=0))


def check_conditions(config: Config) -> None:
    """Raises ValueError for a wrong name or type. No list is read."""
    list(compile_rules(config, lambda name: Entries(pa.array([], pa.string()))))


def compile_rules(config: Config, entries_of: Callable[[str], Entries]) -> Iterator[CompiledRule]:
    scope = Scope(config)
    for index, (name, rule) in enumerate(zip(config.rule_names, config.rules, strict=True)):
        if not rule.when:
            term = scope.term(rule.field)
            yield CompiledRule(name, rule, _of_one_field(rule, term), [term], scope.entity_of(rule.field))
            continue
        from monitor.scoring.rules.compiler import Compiler  # which imports the SQL parser

        try:
            condition = Compiler(scope, entries_of).compile(rule.when)
        except ValueError as error:
            raise ValueError(f"rules[{index}].when: {error}") from None
        names = list(dict.fromkeys(map(scope.resolve, references_in(rule.when))))
        entities = set(map(scope.entity_of, names))
        entity = entities.pop() if len(entities) == 1 else None
        yield CompiledRule(name, rule, condition, [scope.term(each) for each in names], entity, None in names)


def _of_one_field(rule: Rule, term: Term) -> Reader:
    if rule.deny or rule.allow:
        entries = Entries(pa.array(rule.deny or rule.allow))
        return listed(term, lambda: entries)
    limit = Term("the limit", {Kind.NUMBER: constant(float(rule.limit))})
    return below(term, limit) if rule.above is None else above(term, limit)


def _first_value(term: Term, facts: Facts) -> float | str:
    """A cell of the user's own is given as it is written, since it may be a card number that has to be masked."""
    kind = Kind.TEXT if Kind.TEXT in term.readers else term.kind
    cell = term.readers[kind](facts)[0]
    if kind == Kind.NUMBER:
        cell = pa.scalar(float(cell), from_pandas=True)
    if not cell.is_valid:
        return "missing"
    value: float | str = timestamp(cell.value) if kind == Kind.TIME else cell.as_py()
    return HIDDEN if is_a_code(term.shown, value) else value


def _in_words(value: float | str) -> str:
    return value if isinstance(value, str) else f"{round(value, 6):,.15g}"
