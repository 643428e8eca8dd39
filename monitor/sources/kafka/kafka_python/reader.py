"""Reads the partitions that it is assigned, and asks about the topic and the group."""

import contextlib
import itertools
import time
from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from kafka import (
    KafkaAdminClient,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)
from kafka.admin import OffsetSpec

from detectors.arrays import Ints
from monitor.sources.kafka.kafka_python.connection import CONSUMER, REQUEST_MS, connect, failures
from monitor.sources.kafka.port import (
    NO_EPOCH,
    Commit,
    Fetched,
    Headers,
    KafkaFailure,
    last_rows,
)
from monitor.sources.kafka.settings import KafkaSettings

# The admin client hears of a broker that has come back only when its metadata expires.
_ADMIN = {"request_timeout_ms": REQUEST_MS, "metadata_max_age_ms": 2000}
_STABLE_SECONDS = 0.1  # between two requests for the last stable offsets


def _commit(found: Any) -> Commit:
    note = (found.metadata or "").rstrip("\0")  # confluent-kafka commits a C string with its terminator
    return Commit(found.offset, note, found.leader_epoch)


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
        self._consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, auto_offset_reset="none", **CONSUMER)
        try:
            self._admin = connect(KafkaAdminClient, kafka, **_ADMIN)
        except KafkaFailure:
            self._consumer.close(autocommit=False, timeout_ms=0)
            raise
        self._topic = kafka.topic
        self._group = kafka.group
        self._epochs: dict[int, int] = {}
        self._blocked: set[int] = set()  # at their last stable offset, until a message comes
        self._ask_at = 0.0

    def topics(self) -> Collection[str]:
        with failures():
            return list(self._admin.list_topics())

    def cluster(self) -> str | None:
        with failures():
            name: str | None = self._admin.describe_cluster()["cluster_id"]
        return name

    def topic_id(self) -> str | None:
        uuid: str | None = self._description().get("topic_id")
        return uuid and uuid.replace("-", "")

    def partitions(self) -> list[int]:
        return sorted(each["partition_index"] for each in self._description()["partitions"])

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        named = self._topic_partitions(partitions)
        with failures():
            first = self._offsets_at(named, OffsetSpec.EARLIEST)
            last = self._offsets_at(named, OffsetSpec.LATEST)
        return {each.partition: (first[each], last[each]) for each in named}

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]:
        with failures():
            found = {
                each: self._consumer.committed(each, True, REQUEST_MS) for each in self._topic_partitions(partitions)
            }
        return {each.partition: _commit(at) for each, at in found.items() if at}

    def group_has_members(self) -> bool:
        with failures():
            return bool(self._admin.describe_groups([self._group])[self._group]["members"])

    def assign(self, offsets: Mapping[int, int], epochs: Mapping[int, int] | None = None) -> None:
        self._epochs = dict(epochs or {})
        self._blocked = set()
        self._consumer.assign(self._topic_partitions(offsets))
        with failures():
            if not self._consumer.partitions_for_topic(self._topic).issuperset(offsets):
                self._consumer.topics()  # the consumer would not hear of an added partition for minutes
        self.resume(offsets)
        for partition, offset in offsets.items():
            position = OffsetAndMetadata(offset, "", self.epoch(partition))
            self._consumer._subscription.seek(TopicPartition(self._topic, partition), position)  # takes an epoch

    def seek(self, partition: int, offset: int) -> None:
        self._epochs.pop(partition, None)
        self._consumer.seek(TopicPartition(self._topic, partition), offset)

    def pause(self, partitions: Collection[int]) -> None:
        self._consumer.pause(*self._topic_partitions(partitions))

    def resume(self, partitions: Collection[int]) -> None:
        self._consumer.resume(*self._topic_partitions(partitions))

    def fetch(self, max_messages: int, seconds: float, with_envelopes: bool = True) -> Fetched:
        records = []
        out_of_range = []
        diverged = {}
        with failures():
            self._find_open_transactions()
            try:
                records = list(itertools.chain(*self._consumer.poll(int(seconds * 1000), max_messages).values()))
            except errors.OffsetOutOfRangeError as error:
                out_of_range = [each.partition for each in error.args[0]]
            except errors.LogTruncationError as error:
                diverged = {each.partition: at.offset for each, at in error.divergent_offsets.items() if at}
                out_of_range = [each.partition for each, at in error.divergent_offsets.items() if not at]
        partitions = np.fromiter(map(attrgetter("partition"), records), np.int64, len(records))
        offsets = np.fromiter(map(attrgetter("offset"), records), np.int64, len(records))
        for partition, row in last_rows(partitions).items():
            self._epochs[partition] = records[row].leader_epoch
            self._blocked.discard(partition)
        values = pa.array(list(map(attrgetter("value"), records)), pa.large_binary())
        envelopes = Envelopes(records if with_envelopes else [])
        return Fetched(values, partitions, offsets, envelopes, out_of_range, diverged)

    def lag(self, partition: int) -> int | None:
        if partition in self._blocked:
            return 0
        end = self._consumer.highwater(TopicPartition(self._topic, partition))
        return None if end is None else max(end - self.position(partition), 0)

    def position(self, partition: int) -> int:
        # The public `position` waits for a new leader, and raises what `fetch` has to hear of.
        offset: int = self._consumer._subscription.position(TopicPartition(self._topic, partition)).offset
        return offset

    def epoch(self, partition: int) -> int:
        return self._epochs.get(partition, NO_EPOCH)

    def reconnect(self) -> None:
        """This library keeps its bootstrap servers, and goes back to them by itself."""

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=2000)
        self._admin.close()

    def _offsets_at(self, partitions: list[Any], end: Any) -> dict[Any, int]:
        """By the admin client, since the consumer's own methods can leave a partition out."""
        found = self._admin.list_partition_offsets(dict.fromkeys(partitions, end), "read_committed")
        return {partition: each.offset for partition, each in found.items()}

    def _description(self) -> Any:
        with failures():
            (topic,) = self._admin.describe_topics([self._topic])
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])(self._topic)
        return topic

    def _find_open_transactions(self) -> None:
        """The client knows only the high watermark, which counts what an open transaction holds back."""
        if time.monotonic() < self._ask_at:
            return
        lagging = [each for each in self._consumer.assignment() if self.lag(each.partition)]
        with contextlib.suppress(errors.KafkaError):  # a leader is away, and the others can still be read
            ends = self._offsets_at(lagging, OffsetSpec.LATEST) if lagging else {}
            self._blocked |= {each.partition for each, end in ends.items() if end <= self.position(each.partition)}
        self._ask_at = time.monotonic() + _STABLE_SECONDS

    def _topic_partitions(self, partitions: Collection[int]) -> list[Any]:
        return [TopicPartition(self._topic, partition) for partition in partitions]
