"""What a process knows of one destination."""

import threading
import time


class SinkStatus:
    """The outboxes of all shards share it, and it outlasts them, so that together they keep to the pace."""

    def __init__(self) -> None:
        self.failures = 0
        self.refused = 0
        """Items that went to the dead letters instead."""
        self.is_misconfigured = False
        self._not_before = 0.0
        self._lock = threading.Lock()

    def hold_off(self, seconds: float) -> None:
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def take_turn(self, pause_seconds: float) -> float:
        """0 if the caller may deliver now, and otherwise the seconds after which to ask again."""
        with self._lock:
            now = time.monotonic()
            if now < self._not_before:
                return self._not_before - now
            self._not_before = now + pause_seconds
            return 0.0
