"""Membership of the consumer group, on a thread of its own, so that no pause in scoring can cost it."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping

from monitor.sources.kafka.client_logs import LastFailure, RepeatFilter
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.port import REQUEST_SECONDS, SESSION_MS, Commit, Denied, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)
log.addFilter(RepeatFilter())

_RETRY_SECONDS = 1.0
_UNASSIGNED_SECONDS = 3.0  # without a word from the group, after which a member may have been given nothing
_REJOIN_SECONDS = 60.0  # outside the group, after which the client may have given up on the cluster


class Membership:
    """The partitions that the group has given this process, from one rebalance to the next."""

    def __init__(self, partitions: Collection[int]) -> None:
        self.partitions = sorted(partitions)
        self.is_lost = False
        """The group no longer counts this process in. It reads nothing, but keeps its states, to raise the alarm."""
        self.revoked = threading.Event()
        self.released = threading.Event()
        """Set by the worker once it has checkpointed. The rebalance waits for it."""


class Group:
    def __init__(self, kafka: KafkaSettings, count_failed_commit: Callable[[], None]) -> None:
        self._count_failed_commit = count_failed_commit
        self._assignment: Membership | None = None
        self._partitions: set[int] = set()
        self._failure = LastFailure()
        self._commits: dict[int, Commit] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._kafka = kafka
        self._member = client(kafka).member(kafka, self)
        self._thread = threading.Thread(target=self._run, name="group", daemon=True)
        self._thread.start()

    def assignment(self) -> Membership | None:
        """The present one, unless the worker is done with it."""
        assignment = self._assignment
        return assignment if assignment and not assignment.released.is_set() else None

    @property
    def fault(self) -> str | None:
        """Why this process has no part in the group, other than a rebalance."""
        assignment = self.assignment()
        is_lost = assignment and assignment.is_lost
        failure = self._failure.recent()
        if failure and (is_lost or not assignment or isinstance(failure, Denied)):
            return f"the consumer group: {failure}"
        return "the consumer group's coordinator does not answer" if is_lost else None

    def commit(self, commits: Mapping[int, Commit]) -> None:
        """In the background, until it works. The checkpoint rules, so a commit that is late loses nothing."""
        with self._lock:
            self._commits |= commits

    def close(self) -> None:
        self._closing.set()
        if self._assignment:
            self._assignment.released.set()
        self._thread.join(REQUEST_SECONDS)

    # The member calls these three, on this group's thread.

    def assigned(self, partitions: Collection[int]) -> None:
        if partitions or not self.assignment() or self.fault:
            self._hand_back()
            if not self._partitions:  # otherwise it only gains some, and its commits still hold
                self._drop_commits()
            self._partitions.update(partitions)
            self._assignment = Membership(self._partitions)
        self._failure.clear()

    def revoked(self, partitions: Collection[int]) -> None:
        self._partitions.difference_update(partitions)
        self._hand_back()
        self._drop_commits()
        if self._partitions and not self._closing.is_set():
            self._assignment = Membership(self._partitions)

    def lost(self) -> None:
        self._partitions.clear()
        if self._assignment:
            self._assignment.is_lost = True

    def _hand_back(self) -> None:
        """The worker checkpoints all its states, even if it is to keep some."""
        assignment = self._assignment
        if assignment and not self._closing.is_set():
            assignment.revoked.set()
            assignment.released.wait(SESSION_MS / 1000)

    def _drop_commits(self) -> None:
        with self._lock:
            self._commits = {}  # the next owner commits what it finds in the checkpoint

    def _run(self) -> None:
        retry_at = 0.0
        assigned_at = member_at = time.monotonic()
        while not self._closing.is_set():
            try:
                self._member.poll(0.05)
            except KafkaFailure as failure:
                log.warning("The consumer group: %s", failure)
                self._failure.note(failure)
                self._closing.wait(_RETRY_SECONDS)
            if self._member.is_eager or self.assignment() or self.fault:
                assigned_at = time.monotonic()
            elif time.monotonic() > assigned_at + _UNASSIGNED_SECONDS:
                self.assigned([])
            if self._assignment and not self._assignment.is_lost and not self._assignment.revoked.is_set():
                member_at = time.monotonic()
            elif time.monotonic() > member_at + _REJOIN_SECONDS:
                self._rejoin()
                member_at = time.monotonic()
            if time.monotonic() >= retry_at and not self._send_commits():
                retry_at = time.monotonic() + _RETRY_SECONDS
        if not self._send_commits():
            self._send_commits()  # one last try
        self._member.close()

    def _rejoin(self) -> None:
        with contextlib.suppress(KafkaFailure):  # the old client then goes on trying
            previous = self._member
            self._member = client(self._kafka).member(self._kafka, self)
            previous.close()

    def _send_commits(self) -> bool:
        with self._lock:
            commits = self._commits
            self._commits = {}
        try:
            if commits:
                self._member.commit(commits)
                self._failure.clear()
        except KafkaFailure as failure:
            log.warning("A commit failed, and will be tried again: %s", failure)
            self._count_failed_commit()
            self._failure.note(failure)
            with self._lock:
                self._commits = commits | self._commits
            return False
        return True
