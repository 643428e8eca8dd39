"""Lets reading and decoding overlap with scoring."""

import contextlib
import os
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

_NICENESS = 10  # a tenth of another thread's share of a busy core


def read_ahead(items: Iterator[Item], depth: int = 3, gives_way: bool = False) -> Generator[Item]:
    """The same items, made on another thread up to `depth` ahead. An error arrives in its turn.

    If it `gives_way`, the thread mostly runs while the scoring leaves a core free.
    """
    worker = ThreadPoolExecutor(1, "read", _lower_priority if gives_way else None)
    try:
        coming = [worker.submit(next, items, None) for _ in range(depth)]
        while (item := coming.pop(0).result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere it would hold for the whole process
        with contextlib.suppress(PermissionError):
            os.nice(_NICENESS)
