"""Runs independent steps of one batch on all cores. Kernels and NumPy let go of the interpreter's lock."""

import operator
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_MIN_ROWS = 4096  # a smaller batch is done before a thread would have started


def in_parallel(steps: Iterable[Callable[[], Result]], rows: int) -> list[Result]:
    """The steps' results, in their order. No step may read what another one writes.

    >>> in_parallel([lambda: 1, lambda: 2], rows=100_000)
    [1, 2]
    """
    if rows < _MIN_ROWS:
        return [step() for step in steps]
    with ThreadPoolExecutor(thread_name_prefix="step") as workers:
        return list(workers.map(operator.call, steps))
