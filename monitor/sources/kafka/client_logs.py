"""What the clients log: how much of it is shown, and what it tells that their errors do not."""

import logging
import re
import time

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


class LastCause:
    """A client retries a connection by itself, so a request that needed it only says that it timed out."""

    def __init__(self) -> None:
        self._cause = ""
        self._forget_at = 0.0

    def note(self, cause: str) -> None:
        self._cause = cause
        self._forget_at = time.monotonic() + _RECENT_SECONDS

    def recent(self) -> str | None:
        return self._cause if time.monotonic() < self._forget_at else None
