"""Lets reading and decoding overlap with scoring."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def read_ahead(items: Iterator[Item], depth: int = 3) -> Generator[Item]:
    """The same items, made on another thread up to `depth` ahead. An error arrives in its turn."""
    worker = ThreadPoolExecutor(1, "read")
    try:
        coming = [worker.submit(next, items, None) for _ in range(depth)]
        while (item := coming.pop(0).result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
