"""What the API's threads ask of the scoring thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from monitor.errors import InputError, RunError

MAX_WAITING_EVENTS = 20_000
MAX_WAIT_SECONDS = 1.0
"""While an event has waited this long for its turn, no more are taken."""

_GAP_SECONDS = 0.0005  # between requests, after which no more are waited for,
_READING_SECONDS = (
    0.0001  # and this for each that is missing, as the server reads all that have come before it posts one
)
_MAX_LINGER_SECONDS = 0.008


class Unavailable(RunError):
    """The caller should try again."""


class BadEvent(InputError):
    """Nothing of its request was taken."""

    def __init__(self, index: int, field: str | None, reason: str, message: str) -> None:
        super().__init__(message)
        self.index = index
        self.field = field
        self.reason = reason


class Conflict(InputError):
    """An id was taken before, and its answer is not kept."""


Reply = Callable[[Any], object]
"""Called once, on the scoring thread, with the outcome or with an exception."""


@dataclass
class Posted:
    """The events of one request. Its outcome is their answers, as JSON."""

    events: Sequence[Mapping[str, Any]]
    reply: Reply
    arrived_at: float = field(default_factory=time.monotonic)


@dataclass
class Verdict:
    """Its outcome is None, once it is durable."""

    incident: str
    verdict: str
    note: str
    by: str | None
    at: str


@dataclass
class ListEdit:
    """Its outcome is the list's new length."""

    name: str
    add: Sequence[str]
    remove: Sequence[str]
    by: str | None


Command = Verdict | ListEdit


class Inbox:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._posted: list[Posted] = []
        self._commands: deque[tuple[Command, Reply]] = deque()
        self._closed_because: str | None = "the monitor is starting"
        self._waiting_events = 0
        self._wake_at = 1  # requests

    def open(self) -> None:
        self._closed_because = None

    def close(self, why: str) -> None:
        """Refuses what still waits, too."""
        with self._changed:
            self._closed_because = why
        for posted in self.take_posted(0):
            posted.reply(Unavailable(why))
        for _, reply in self.take_commands():
            reply(Unavailable(why))

    def post(self, posted: Posted) -> None:
        with self._changed:
            self.check_room(len(posted.events))
            self._posted.append(posted)
            self._waiting_events += len(posted.events)
            if len(self._posted) == self._wake_at:
                self._changed.notify()

    def check_room(self, events: int) -> None:
        """Raises `Unavailable` if so many more would not be taken."""
        self._check_open()
        waiting = self._posted  # which the scoring thread may replace
        is_slow = waiting and time.monotonic() - waiting[0].arrived_at > MAX_WAIT_SECONDS
        if is_slow or self._waiting_events + events > MAX_WAITING_EVENTS:
            raise Unavailable("the monitor is overloaded")

    def command(self, command: Command, reply: Reply) -> None:
        with self._changed:
            self._check_open()
            self._commands.append((command, reply))
            self._changed.notify()

    @property
    def waiting_requests(self) -> int:
        return len(self._posted)

    def take_posted(self, patience_seconds: float, expected: int = 1) -> list[Posted]:
        """All that waits, to be one batch. A command ends the wait too.

        A batch costs far more than an event, so while the `expected` requests keep coming in, they are waited for.
        """
        with self._changed:
            self._wake_at = 1
            self._changed.wait_for(lambda: self._posted or self._commands, patience_seconds)
            self._wake_at = expected
            before = 0
            until = time.monotonic() + _MAX_LINGER_SECONDS
            while before < len(self._posted) < expected and time.monotonic() < until:
                before = len(self._posted)
                self._changed.wait(_GAP_SECONDS + _READING_SECONDS * (expected - before))
            posted, self._posted = self._posted, []
            self._waiting_events = 0
        return posted

    def take_commands(self) -> list[tuple[Command, Reply]]:
        return [self._commands.popleft() for _ in range(len(self._commands))]

    def _check_open(self) -> None:
        if self._closed_because:
            raise Unavailable(self._closed_because)
