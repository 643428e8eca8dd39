"""Errors whose message is all that a user needs."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any


class InputError(ValueError):
    """A wrong call, config or input. The command line exits with 2."""


class RunError(RuntimeError):
    """Something outside the monitor failed, such as a broker or a disk. The command line exits with 1."""


class Superseded(RunError):
    """Another process has taken the state over."""


def plain_message(problem: Mapping[str, Any]) -> str:
    """Of one of pydantic's errors, without the prefix that it gives our own."""
    return str(problem["msg"]).removeprefix("Value error, ")


def nearest(name: str, known: Iterable[str], likeness: float = 0.0) -> str | None:
    by_folded = {each.casefold(): each for each in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, 1, likeness)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    match = nearest(name, known)
    return "" if match is None else f"; did you mean {match!r}?"
