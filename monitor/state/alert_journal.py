"""The alerts that have gone out since the last checkpoint, kept beside it for whoever takes the state next."""

import logging
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from pydantic_core import from_json, to_json

from monitor.state.format import Damaged
from monitor.state.key import StateKey, WrongKey
from monitor.state.stores import Store

log = logging.getLogger(__name__)

Counts = Mapping[int, int]
"""By owner, how many of its alerts are accounted for."""

_NAME = re.compile(r"(\d{12})-(\d{12})\.alerts")  # the owner, and its count of alerts at the file's end
_WAIT_SECONDS = 1.0


class AlertJournal:
    """An owner of a state is known by the number of its first checkpoint, so a later one has a higher number."""

    def __init__(self, store: Store, key: StateKey, owner: int) -> None:
        self.owner = owner
        self.added = 0
        self._store = store
        self._key = key
        self._unwritten: list[Any] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "journal")
        self._writing: Future[None] | None = None

    def add(self, alerts: Sequence[Any]) -> None:
        """Writes in the background."""
        with self._lock:
            self._unwritten += alerts
            self.added += len(alerts)
            self._writing = self._thread.submit(self._write)

    def await_writes(self) -> None:
        """Only briefly: a store that is slow or away must not keep anyone from being paged."""
        if self._writing:
            wait([self._writing], _WAIT_SECONDS)

    def read_earlier(self, known: Counts) -> Future[tuple[list[Any], Counts]]:
        """What earlier owners wrote beyond the `known`, in order, and the counts that it brings them to."""
        return self._thread.submit(self._read_earlier, dict(known))

    def prune(self, covered: Counts) -> None:
        for name, owner, count in self._files():
            if count <= covered.get(owner, 0):
                self._store.delete(name)

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def _write(self) -> None:
        with self._lock:
            alerts = self._unwritten
            self._unwritten = []
            name = f"{self.owner:012}-{self.added:012}.alerts"
        if not alerts:
            return
        content = self._key.encrypt(to_json(alerts))
        try:
            self._store.create(name, lambda file: file.writelines([content]))
        except OSError as error:
            log.warning("Cannot journal alerts, so a crash before the next checkpoint may leave them firing: %s", error)

    def _read_earlier(self, counts: dict[int, int]) -> tuple[list[Any], Counts]:
        alerts = []
        for name, owner, count in self._files():
            unknown = count - counts.get(owner, 0)
            if owner < self.owner and unknown > 0:
                alerts += self._read(name)[-unknown:]
                counts[owner] = count
        return alerts, counts

    def _read(self, name: str) -> list[Any]:
        try:
            with self._store.open(name) as file:
                return list(from_json(self._key.decrypt(file.read())))
        except (Damaged, WrongKey, FileNotFoundError) as error:
            log.warning("Passing over the journal's file %s: %s", name, error)
            return []

    def _files(self) -> list[tuple[str, int, int]]:
        matches = filter(None, map(_NAME.fullmatch, sorted(self._store.names())))
        return [(match[0], int(match[1]), int(match[2])) for match in matches]
