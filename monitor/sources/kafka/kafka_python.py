"""The port on kafka-python."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from operator import attrgetter
from typing import Any

import numpy as np
from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from detectors.arrays import Ints
from monitor.errors import InputError, did_you_mean
from monitor.sources.kafka.port import (
    FETCH_WAIT_MS,
    HEARTBEAT_MS,
    REQUEST_SECONDS,
    SESSION_MS,
    Commit,
    Fetched,
    Headers,
    KafkaFailure,
)
from monitor.sources.kafka.settings import KafkaSettings

REQUEST_MS = int(REQUEST_SECONDS * 1000)
_SHARED = {"reconnect_backoff_max_ms": 2000, "metrics_enabled": False, "bootstrap_timeout_ms": REQUEST_MS}
_CONSUMER = {
    "enable_auto_commit": False,
    "session_timeout_ms": SESSION_MS,
    "heartbeat_interval_ms": HEARTBEAT_MS,
    "fetch_max_wait_ms": FETCH_WAIT_MS,
    "max_partition_fetch_bytes": 262_144,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise KafkaFailure(str(error)) from None


def connect(kind: Any, kafka: KafkaSettings, **settings: Any) -> Any:
    known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    for name, value in kafka.options.items():
        if name not in known:
            raise InputError(f"source.kafka.options: kafka-python has no option {name!r}{did_you_mean(name, known)}")
        if name in kind.DEFAULT_CONFIG:
            settings[name] = tuple(value) if isinstance(value, list) else value
    with failures():
        try:
            return kind(bootstrap_servers=kafka.bootstrap_servers.split(","), **_SHARED | settings)
        except (errors.KafkaConfigurationError, AssertionError, TypeError, ValueError) as error:
            raise InputError(f"source.kafka.options: {error}") from None


class Envelopes:
    def __init__(self, records: list[Any]) -> None:
        self._records = records

    def keys(self) -> list[bytes | None]:
        return list(map(attrgetter("key"), self._records))

    def headers(self) -> list[Headers | None]:
        return list(map(attrgetter("headers"), self._records))

    def timestamps_ms(self) -> Ints:
        return np.fromiter(map(attrgetter("timestamp"), self._records), np.int64, len(self._records))


class Reader:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, auto_offset_reset="none", **_CONSUMER)
        self._topic = kafka.topic

    def topics(self) -> Collection[str]:
        with failures():
            return list(self._consumer.topics())

    def cluster(self) -> str | None:
        self.topics()
        name: str | None = self._consumer._cluster.cluster_id
        return name

    def partitions(self) -> list[int]:
        self.topics()  # refreshes what the client knows
        with failures():
            return sorted(self._consumer.partitions_for_topic(self._topic))

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        named = self._topic_partitions(partitions)
        with failures():
            first = self._consumer.beginning_offsets(named, REQUEST_MS)
            last = self._consumer.end_offsets(named, REQUEST_MS)
        return {each.partition: (first[each], last[each]) for each in named}

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]:
        with failures():
            found = {
                each: self._consumer.committed(each, True, REQUEST_MS) for each in self._topic_partitions(partitions)
            }
        return {each.partition: Commit(at.offset, at.metadata or "") for each, at in found.items() if at}

    def assign(self, offsets: Mapping[int, int]) -> None:
        self._consumer.assign(self._topic_partitions(offsets))
        self.resume(offsets)
        for position in offsets.items():
            self.seek(*position)

    def seek(self, partition: int, offset: int) -> None:
        self._consumer.seek(TopicPartition(self._topic, partition), offset)

    def pause(self, partitions: Collection[int]) -> None:
        self._consumer.pause(*self._topic_partitions(partitions))

    def resume(self, partitions: Collection[int]) -> None:
        self._consumer.resume(*self._topic_partitions(partitions))

    def fetch(self, max_messages: int, seconds: float) -> Fetched:
        records = []
        out_of_range = []
        with failures():
            try:
                records = list(itertools.chain(*self._consumer.poll(int(seconds * 1000), max_messages).values()))
            except errors.OffsetOutOfRangeError as error:
                out_of_range = [each.partition for each in error.args[0]]
        partitions = np.fromiter(map(attrgetter("partition"), records), np.int64, len(records))
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        return Fetched(list(map(attrgetter("value"), records)), partitions, offsets, Envelopes(records), out_of_range)

    def lag(self, partition: int) -> int | None:
        named = TopicPartition(self._topic, partition)
        end = self._consumer.highwater(named)
        return None if end is None else max(end - self._consumer.position(named), 0)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=2000)

    def _topic_partitions(self, partitions: Collection[int]) -> list[Any]:
        return [TopicPartition(self._topic, partition) for partition in partitions]


class Member:
    def __init__(
        self, kafka: KafkaSettings, assigned: Callable[[list[int]], None], revoked: Callable[[], None]
    ) -> None:
        consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, **_CONSUMER)
        self._consumer = consumer
        self._topic = kafka.topic

        class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
            def on_partitions_assigned(self, partitions: Collection[Any]) -> None:
                consumer.pause(*partitions)
                assigned([each.partition for each in partitions])

            def on_partitions_revoked(self, partitions: Collection[Any]) -> None:
                revoked()

        consumer.subscribe([kafka.topic], listener=Listener())
        with failures():
            # A leader that joins before it knows the topic assigns no partition, and may never rebalance.
            consumer.partitions_for_topic(kafka.topic)

    def poll(self, seconds: float) -> None:
        with failures():
            self._consumer.poll(int(seconds * 1000))

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = {TopicPartition(self._topic, each): OffsetAndMetadata(*at, -1) for each, at in commits.items()}
        with failures():
            self._consumer.commit(offsets, REQUEST_MS)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=REQUEST_MS)
