"""The parts of the config that decide on a payment: rules, their lists, and the score that blocks."""

from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from monitor.config.conditions import parse_condition
from monitor.config.section import File, Name, Names, Section

Action = Literal["allow", "review", "block"]

_MAX_CONDITION = 100_000  # characters; a longer one is a list in disguise
_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".lst", ".xlsx", ".parquet")


def _well_formed(condition: str) -> str:
    parse_condition(condition)
    return condition


Condition = Annotated[str, Field(max_length=_MAX_CONDITION), AfterValidator(_well_formed)]


class Rule(Section):
    name: Name | None = None
    """The name in reasons, scores and backtests. The default is `rule_1`, `rule_2` and so on."""
    when: Condition | None = Field(default=None, repr=False)
    """A condition in SQL's WHERE syntax, over any field of the event, windows, lists and `score`."""
    action: Action | None = None
    """The action for a matching event; the default is `review`. `review` and `block` also flag it."""
    shadow: bool = False
    """Only records matches, without changing any score, alert or action."""
    severity: Literal["warning", "critical"] = "warning"
    """The minimum severity of its alerts."""
    field: Name | None = None
    """The field or window that `above`, `below`, `deny` or `allow` tests, as an alternative to `when`."""
    above: float | None = Field(default=None, allow_inf_nan=False)
    """Flag an event whose field is above this."""
    below: float | None = Field(default=None, allow_inf_nan=False)
    """Flag an event whose field is below this."""
    deny: Annotated[Names, Field(repr=False)] = ()
    """Flag an event whose field is one of these."""
    allow: Annotated[Names, Field(repr=False)] = ()
    """Score 0 for an event whose field is one of these, unless another rule flags it."""

    @property
    def effect(self) -> Action:
        return self.action or ("allow" if self.allow else "review")

    @property
    def shown_effect(self) -> str:
        return f"{self.effect} (shadow)" if self.shadow else self.effect

    @property
    def limit(self) -> float:
        """Of a rule that has `above` or `below`."""
        limit = self.below if self.above is None else self.above
        assert limit is not None
        return limit

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        tests = [self.when is not None, self.above is not None, self.below is not None, self.deny, self.allow]
        if sum(map(bool, tests)) != 1 or bool(self.field) == bool(self.when):
            raise ValueError("a rule has either when, or a field and one of above, below, deny and allow")
        if (self.allow and self.effect != "allow") or (self.deny and self.effect == "allow"):
            raise ValueError(f"action: {self.action} contradicts the rule's list")
        return self

    @model_validator(mode="after")
    def _lists_values(self) -> Self:
        for entry in self.deny or self.allow:
            if PurePath(entry).suffix.lower() in _LIST_SUFFIXES:
                raise ValueError(
                    f"deny and allow take the values themselves, and {entry!r} looks like a file. Write "
                    f"`lists: {{listed: {{file: {entry}}}}}`, and the rule as {self.in_list('listed')}"
                )
        return self

    def in_list(self, name: str) -> str:
        """This rule as it would be written with a list."""
        return f'`{{when: "{self.field} IN {name}", action: {self.effect}}}`'


class ListFile(Section):
    file: File
    """A file with one entry on each line, up to a million. It is reread when it changes."""
    column: Name | None = None
    """The column with the entries, if the file is a table."""


class Actions(Section):
    block_above: float | None = Field(default=None, allow_inf_nan=False)
    """Block events that the model scores above this, unless a rule allows them."""
