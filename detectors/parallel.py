"""Runs independent steps of one batch on all cores. Kernels and NumPy let go of the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")

_MIN_ROWS = 4096  # a smaller batch is done before a thread would have woken


def in_parallel(steps: Sequence[Callable[[], Result]], rows: int) -> list[Result]:
    """The steps' results, in their order. No step may read what another one writes.

    Other threads take steps from the front, and the caller from the back. So it never waits for a step that has not
    begun, and a step may itself call this.

    >>> in_parallel([lambda: 1, lambda: 2], rows=100_000)
    [1, 2]
    """
    if rows < _MIN_ROWS:
        return [step() for step in steps]
    futures = list(map(_pool(os.getpid()).submit, steps))
    results = []
    for step, future in zip(reversed(steps), reversed(futures), strict=True):
        is_untaken = future.cancel()
        results.append(step() if is_untaken else future.result())
    return results[::-1]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a fork inherits no threads."""
    other_cores = (os.cpu_count() or 1) - 1
    return ThreadPoolExecutor(max(other_cores, 1), "step")
