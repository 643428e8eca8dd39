"""Runs independent steps of one batch on all cores. Kernels and NumPy let go of the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np

from detectors.arrays import Ints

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
    begun = [begin(step, rows) for step in steps]
    results = [finish() for finish in reversed(begun)]
    return results[::-1]


def by_keys(step: Callable[[Ints], object], keys: Ints) -> None:
    """Call `step` with the rows of a range of keys, on each core. It may touch only those rows and keys.

    >>> by_keys(print, np.array([3, 0, 3]))
    [0 1 2]
    """
    if len(keys) < _MIN_ROWS:
        step(np.arange(len(keys)))
        return
    cores = os.cpu_count() or 1
    shares = keys * cores // (keys.max() + 1)  # neighbouring rows mostly have neighbouring keys, and share cache lines
    in_parallel([partial(step, np.flatnonzero(shares == core)) for core in range(cores)], len(keys))


def begin(step: Callable[[], Result], rows: int) -> Callable[[], Result]:
    """Offer a step to another core. Call what it returns once, for the result: it runs the step if no core took it."""
    if rows < _MIN_ROWS:
        return step
    future = _pool(os.getpid()).submit(step)
    return lambda: step() if future.cancel() else future.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a fork inherits no threads."""
    other_cores = (os.cpu_count() or 1) - 1
    return ThreadPoolExecutor(max(other_cores, 1), "step")
