"""Looks at the topic every few seconds, on a thread and a client of its own.

A consumer retries in silence, so to one that only fetches, a dead cluster looks like a quiet topic.
"""

import contextlib
import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from monitor.sources.kafka.clients import client
from monitor.sources.kafka.partitioning import PartitioningCheck
from monitor.sources.kafka.port import Denied, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.state_check import StateCheck

_LOOK_SECONDS = 2.0
_CLOSE_SECONDS = 1.0


class Seen(NamedTuple):
    at: float
    """When it was asked for, on the monotonic clock."""
    id: str | None
    ends: dict[int, int]


class TopicWatch:
    def __init__(self, kafka: KafkaSettings, key_fields: Sequence[str], state_check: StateCheck) -> None:
        """The first look is taken at once, and raises what it meets."""
        self.fault: str | None = None
        self.own_partitions: Sequence[int] | None = None
        """Once the group has dealt them out. The states of the others must be within reach."""
        self._state_check = state_check
        self._error: Exception | None = None
        self._closing = threading.Event()
        self._reader = client(kafka).reader(kafka)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._reader.close)
            self._partitioning = PartitioningCheck(kafka, self._reader, key_fields) if kafka.sharded else None
            self._look()
            on_failure.pop_all()
        self._thread = threading.Thread(target=self._run, name="topic watch", daemon=True)
        self._thread.start()

    def waiting(self, offsets: Mapping[int, int]) -> int:
        """The messages after these offsets, at the last good look."""
        ends = self.seen.ends
        return sum(max(ends.get(partition, 0) - offset, 0) for partition, offset in offsets.items())

    def raise_error(self) -> None:
        """One that waiting does not mend, such as a topic that is not partitioned by the key."""
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        with contextlib.closing(self._reader):
            while not self._closing.wait(_LOOK_SECONDS):
                try:
                    self._look()
                except Denied as denial:
                    self.fault = str(denial)
                except KafkaFailure as failure:
                    self.fault = str(failure)
                    self._reader.reconnect()
                except Exception as error:
                    self._error = error
                else:
                    self.fault = None

    def _look(self) -> None:
        asked_at = time.monotonic()
        partitions = self._reader.partitions()
        try:
            bounds = self._reader.bounds(partitions)
        except KafkaFailure as failure:
            self._reader.partitions()  # names the cause better, if the whole cluster has gone meanwhile
            raise KafkaFailure(f"a partition's leader does not answer: {failure}") from None
        self.seen = Seen(asked_at, self._reader.topic_id(), {each: end for each, (_, end) in bounds.items()})
        if self._partitioning:
            self._partitioning.look(bounds)
        if self.own_partitions is not None:
            with contextlib.suppress(KafkaFailure):  # the group's member tells of a coordinator that is away
                self._state_check.passes(self._reader, set(partitions).difference(self.own_partitions))
