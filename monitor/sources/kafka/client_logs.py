"""What the clients log: how much of it is shown, and what it tells that their errors do not."""

import logging
import re
import time

from monitor.sources.kafka.port import Denied, KafkaFailure

_REPEAT_SECONDS = 10  # before the same line is let through again
_RECENT_SECONDS = 15


class RepeatFilter(logging.Filter):
    """While a broker is away, a client says so many times a second."""

    def __init__(self) -> None:
        self._logged: set[str] = set()
        self._forget_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.created > self._forget_at:
            self._logged = set()
            self._forget_at = record.created + _REPEAT_SECONDS
        template = re.sub(r"\[.*?\]|\(.*?\)|\d+", "", record.getMessage())
        new = template not in self._logged
        self._logged.add(template)
        return new


class LastFailure:
    """A client retries by itself and says little, so a failure stands for a while unless it is cleared."""

    def __init__(self) -> None:
        self._failure: KafkaFailure | None = None
        self._forget_at = 0.0

    def note(self, failure: KafkaFailure) -> None:
        self._failure = failure
        self._forget_at = time.monotonic() + _RECENT_SECONDS

    def clear(self) -> None:
        self._failure = None

    def recent(self) -> KafkaFailure | None:
        return self._failure if time.monotonic() < self._forget_at else None


class LikeliestCause(LastFailure):
    """Of failed attempts to connect. The last often says least, since a deadline or a reset has cut it short."""

    def note(self, failure: KafkaFailure) -> None:
        recent = self.recent()
        if recent is None or _specificity(failure) >= _specificity(recent):
            super().note(failure)


def _specificity(failure: KafkaFailure) -> int:
    words = str(failure).lower()
    if isinstance(failure, Denied):
        return 3
    if "certificate" in words:
        return 2
    return 0 if "timeout" in words or "timed out" in words else 1
