"""Membership of the consumer group, on a thread of its own, so that no pause in scoring can cost it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from monitor.sources.kafka.clients import client
from monitor.sources.kafka.port import REQUEST_SECONDS, SESSION_MS, Commit, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class Membership:
    """The partitions that the group has given this process, from one rebalance to the next."""

    def __init__(self, partitions: list[int]) -> None:
        self.partitions = sorted(partitions)
        self.revoked = threading.Event()
        self.released = threading.Event()
        """Set by the worker once it has checkpointed. The rebalance waits for it."""


class Group:
    def __init__(self, kafka: KafkaSettings, count_failed_commit: Callable[[], None]) -> None:
        self._count_failed_commit = count_failed_commit
        self._assignment: Membership | None = None
        self._commits: dict[int, Commit] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._member = client(kafka).member(kafka, self._on_assigned, self._on_revoked)
        self._thread = threading.Thread(target=self._run, name="group", daemon=True)
        self._thread.start()

    def assignment(self) -> Membership | None:
        """The present one, unless the worker is done with it."""
        assignment = self._assignment
        return assignment if assignment and not assignment.released.is_set() else None

    def commit(self, commits: Mapping[int, Commit]) -> None:
        """In the background, until it works. The checkpoint rules, so a commit that is late loses nothing."""
        with self._lock:
            self._commits |= commits

    def close(self) -> None:
        if self._assignment:
            self._assignment.released.set()
        self._closing.set()
        self._thread.join(REQUEST_SECONDS)

    def _on_assigned(self, partitions: list[int]) -> None:
        self._assignment = Membership(partitions)

    def _on_revoked(self) -> None:
        if assignment := self._assignment:
            assignment.revoked.set()
            assignment.released.wait(SESSION_MS / 1000)
        with self._lock:
            self._commits = {}  # the next owner commits what it finds in the checkpoint

    def _run(self) -> None:
        retry_at = 0.0
        while not self._closing.is_set():
            try:
                self._member.poll(0.05)
            except KafkaFailure as failure:
                log.warning("The consumer group: %s", failure)
                self._closing.wait(_RETRY_SECONDS)
            if time.monotonic() >= retry_at and not self._send_commits():
                retry_at = time.monotonic() + _RETRY_SECONDS
        if not self._send_commits():
            self._send_commits()  # one last try
        self._member.close()

    def _send_commits(self) -> bool:
        with self._lock:
            commits = self._commits
            self._commits = {}
        try:
            if commits:
                self._member.commit(commits)
        except KafkaFailure as failure:
            log.warning("A commit failed, and will be tried again: %s", failure)
            self._count_failed_commit()
            with self._lock:
                self._commits = commits | self._commits
            return False
        return True
