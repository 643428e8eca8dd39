"""A queue and a thread for each destination, so that a dead one holds up nothing else."""

import contextlib
import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from tenacity import RetryCallState, Retrying, retry_if_not_exception_type, wait_exponential, wait_random

from monitor.sinks.sink import Misconfigured, Refused, RetryLater, Sink
from monitor.sinks.sink_status import SinkStatus

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_AFTER_A_FAILURE = wait_exponential(multiplier=0.25, max=30) + wait_random(0, 0.1)
_WHILE_MISCONFIGURED = wait_exponential(multiplier=1, max=300)

PutAside = Callable[[Sequence[Any], str], None]
"""Keeps items that were refused, with the reason."""


class _Closed(Exception):
    pass


class Outbox:
    """Delivers in order and at least once, at the destination's pace, retrying with back-off."""

    def __init__(
        self,
        name: str,
        sink: Sink,
        status: SinkStatus,
        put_aside: PutAside,
        before_delivery: Callable[[], None] = lambda: None,
    ) -> None:
        self.name = name
        self.sink = sink
        self._status = status
        self._put_aside = put_aside
        self._before_delivery = before_delivery
        self.added = self.backlog = 0
        self._delivered = 0
        self._progress_at = 0.0
        self._queue: deque[Any] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._hurried = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sink", daemon=True)
        self._thread.start()

    def add(self, items: Sequence[Any]) -> None:
        if items:
            with self._changed:
                if not self._queue:
                    self._progress_at = time.monotonic()
                self._queue.extend(items)
                self.added += len(items)
                self.backlog += self.sink.size(items)
                self._changed.notify_all()

    def undelivered(self, added: int, seconds: float) -> list[Any]:
        """Wait for the first `added` items, and return those that are still not delivered after `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: self._delivered >= added, seconds)
            return list(itertools.islice(self._queue, max(added - self._delivered, 0)))

    def is_moving(self, within_seconds: float) -> bool:
        """Whether items wait, and the destination has lately taken some."""
        progress_at = max(self._progress_at, self.sink.progress_at)
        return bool(self._queue) and time.monotonic() - progress_at < within_seconds + self.sink.pause_seconds

    def hurry(self) -> None:
        """Cut the present back-off short, unless the destination has asked for it."""
        self._hurried.set()

    def close(self) -> None:
        self._closed.set()
        self._hurried.set()
        with self._changed:
            self._changed.notify_all()

    def leftovers(self, seconds: float) -> list[Any]:
        """After `close`, what was not delivered. An attempt that is under way is given this long."""
        self._thread.join(seconds)
        return self.undelivered(self.added, 0)

    def _run(self) -> None:
        retrying = Retrying(
            retry=retry_if_not_exception_type(_Closed),  # whatever a destination does, its items are kept
            wait=_back_off,
            before_sleep=self._note_failure,
            sleep=self._sleep,
        )
        with contextlib.closing(self.sink), contextlib.suppress(_Closed):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._queue or self._closed.is_set(), _TICK_SECONDS)
                retrying(self._attempt)
                if retrying.statistics["attempt_number"] > 1:
                    log.info("%s works again", self.name)
                    self._status.is_misconfigured = False

    def _attempt(self) -> None:
        if self._closed.is_set():
            raise _Closed
        if self._queue:
            self._await_turn()
            with self._changed:
                items = list(itertools.islice(self._queue, self.sink.max_batch))
            self._before_delivery()
            self._deliver(items)
            self._status.is_misconfigured = False
        self.sink.tick()

    def _deliver(self, items: list[Any]) -> None:
        try:
            self.sink.deliver(items)
        except Refused as refusal:
            if len(items) > 1 and not refusal.culprits:
                for half in (items[: len(items) // 2], items[len(items) // 2 :]):
                    self._await_turn()
                    self._deliver(half)
                return
            culprits = refusal.culprits or items
            self._put_aside(culprits, f"refused by {self.name}: {refusal}")
            self._status.failures += 1
            self._status.refused += len(culprits)
        self._status.hold_off(self.sink.pause_seconds)
        with self._changed:
            for _ in items:
                self._queue.popleft()
            self._delivered += len(items)
            self.backlog -= self.sink.size(items)
            self._progress_at = time.monotonic()
            self._changed.notify_all()

    def _await_turn(self) -> None:
        while seconds := self._status.take_turn(self.sink.pause_seconds):
            if self._closed.wait(seconds):
                raise _Closed

    def _note_failure(self, attempt: RetryCallState) -> None:
        error = _error_of(attempt)
        seconds = attempt.upcoming_sleep
        self._status.failures += 1
        self._status.is_misconfigured = isinstance(error, Misconfigured)
        if isinstance(error, RetryLater):
            self._status.hold_off(error.seconds)
        if isinstance(error, Misconfigured):
            message = "%s will take nothing until it or the config is mended. All is kept, and sent again in %.0f s: %s"
            log.error(message, self.name, seconds, error)
        else:
            log.warning("Cannot write to %s, trying again in %.1f s: %s", self.name, seconds, error)

    def _sleep(self, seconds: float) -> None:
        self._hurried.wait(seconds)
        self._hurried.clear()


def _back_off(attempt: RetryCallState) -> float:
    error = _error_of(attempt)
    if isinstance(error, Misconfigured):
        return _WHILE_MISCONFIGURED(attempt)
    return max(_AFTER_A_FAILURE(attempt), error.seconds if isinstance(error, RetryLater) else 0)


def _error_of(attempt: RetryCallState) -> BaseException | None:
    return attempt.outcome.exception() if attempt.outcome else None
