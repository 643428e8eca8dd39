"""Chooses series by their labels, as Prometheus's `=~` does."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from monitor.common.normal_text import normalised
from monitor.config.section import Name


def _as_written(given: Any) -> Any:
    """YAML reads `true` as a truth value, and nothing as null."""
    if isinstance(given, bool):
        return str(given).lower()
    return "" if given is None else given


def _regular_expression(pattern: str) -> str:
    pattern = normalised(pattern)  # as the labels are
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error.msg}); any text is written .*") from None
    return pattern


Match = dict[Name, Annotated[str, BeforeValidator(_as_written), AfterValidator(_regular_expression)]]
"""For each label, a regular expression that its whole value must match."""

AnyOf = Annotated[tuple[Match, ...], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)]
"""One `Match`, or a list of which any may match."""


def matches(match: Match, labels: Mapping[str, str]) -> bool:
    """A label that a series lacks is empty. An empty `match` takes every series.

    >>> matches({"job": "batch-.*", "canary": ""}, {"job": "batch-7"}), matches({"job": "batch"}, {"job": "batch-7"})
    (True, False)
    """
    return all(re.fullmatch(pattern, labels.get(name, ""), re.DOTALL) for name, pattern in match.items())
