"""Remembers a function's answers, where one is wrapped anew for each batch."""

from collections.abc import Callable
from typing import TypeVar

Answer = TypeVar("Answer")


def by_row(function: Callable[[int], Answer]) -> Callable[[int], Answer]:
    """As `functools.cache`, which takes ten times as long to wrap a function."""
    answers: dict[int, Answer] = {}

    def remembered(row: int) -> Answer:
        if row not in answers:
            answers[row] = function(row)
        return answers[row]

    return remembered
