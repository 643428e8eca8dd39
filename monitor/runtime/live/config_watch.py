"""Notices when a running monitor's config is to be read again."""

import time
from pathlib import Path
from typing import Literal

Trigger = Literal["signal", "file"]

_LOOK_SECONDS = 0.5


class ConfigWatch:
    """It compares the content, since an editor or Kubernetes replaces the file, or a link to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_asked = False
        self._taken = self._seen = self._content()
        self._look_at = 0.0

    def ask(self) -> None:
        """Safe in a signal handler, since it takes no lock."""
        self._is_asked = True

    def trigger(self) -> Trigger | None:
        """Why it is to be read now, if it is."""
        if self._is_asked:
            self._is_asked = False
            self._taken = self._seen = self._content()
            return "signal"
        if time.monotonic() < self._look_at:
            return None
        self._look_at = time.monotonic() + _LOOK_SECONDS
        earlier = self._seen
        self._seen = self._content()
        # Half of a config can be a valid one, so a change counts once two looks agree.
        if self._seen != earlier or self._seen == self._taken:
            return None
        self._taken = self._seen
        return "file"

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes() if self.path.is_file() else None
        except OSError:
            return None
