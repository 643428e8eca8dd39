"""A queue and a thread for each destination, so that a dead one holds up nothing else."""

import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from monitor.sinks.sink import Refused, Sink

log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 30.0
_TICK_SECONDS = 1.0


class Outbox:
    """Delivers in order and at least once, retrying with back-off."""

    def __init__(
        self, name: str, sink: Sink, count_failure: Callable[[], None], put_aside: Callable[[Any, str], None]
    ) -> None:
        self.name, self.sink = name, sink
        self._count_failure, self._put_aside = count_failure, put_aside
        self.added = self.backlog = 0
        self._delivered = 0
        self._queue: deque[Any] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._retry = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sink", daemon=True)
        self._thread.start()

    def add(self, items: Sequence[Any]) -> None:
        if items:
            with self._changed:
                self._queue.extend(items)
                self.added += len(items)
                self.backlog += self.sink.size(items)
                self._changed.notify_all()

    def undelivered(self, added: int, seconds: float) -> list[Any]:
        """Wait for the first `added` items, and return those that are still not delivered after `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: self._delivered >= added, seconds)
            return list(itertools.islice(self._queue, max(added - self._delivered, 0)))

    def hurry(self) -> None:
        """Cut the present back-off short."""
        self._retry.set()

    def close(self) -> None:
        self._closed.set()
        self._retry.set()
        with self._changed:
            self._changed.notify_all()

    def _run(self) -> None:
        wait = _FIRST_WAIT_SECONDS
        while not self._closed.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed.is_set(), _TICK_SECONDS)
                items = list(itertools.islice(self._queue, self.sink.max_batch))
            try:
                if items:
                    self._deliver(items)
                self.sink.tick()
            except Exception as error:  # whatever a destination does, its items are kept
                log.warning("Cannot write to %s, trying again in %g s: %s", self.name, wait, error)
                self._count_failure()
                self._retry.wait(wait)
                self._retry.clear()
                wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
            else:
                wait = _FIRST_WAIT_SECONDS

    def _deliver(self, items: list[Any]) -> None:
        try:
            self.sink.deliver(items)
        except Refused as refusal:
            if len(items) > 1:
                self._deliver(items[: len(items) // 2])
                self._deliver(items[len(items) // 2 :])
                return
            self._put_aside(items[0], f"refused by {self.name}: {refusal}")
            self._count_failure()
        with self._changed:
            for _ in items:
                self._queue.popleft()
            self._delivered += len(items)
            self.backlog -= self.sink.size(items)
            self._changed.notify_all()
