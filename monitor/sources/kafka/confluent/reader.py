"""Fetching the partitions that are asked for, outside any group."""

import contextlib
import re
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, KafkaException, Message, TopicPartition

from detectors.arrays import Ints
from monitor.errors import InputError
from monitor.sources.kafka.confluent.admin import Admin
from monitor.sources.kafka.confluent.connection import CONSUMER, checked, connect, failure, failures, log, text_of
from monitor.sources.kafka.port import NO_EPOCH, REQUEST_SECONDS, Commit, Fetched, Headers, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

_CHUNK = 2048  # messages, whose objects stay in the processor's cache until they are dropped
_DIVERGENCE = re.compile(r"log truncation detected.*broker end offset is (\d+)")  # only the error's text has it


def _commit(found: Any) -> Commit:
    epoch = NO_EPOCH if found.leader_epoch is None else found.leader_epoch
    return Commit(found.offset, found.metadata or "", epoch)


def _offsets(run: list[Any]) -> Ints:
    """Of one partition's messages. Offsets only rise, so the ends tell whether compaction or a marker left a gap."""
    first, last = run[0].offset(), run[-1].offset()
    if last - first + 1 == len(run):
        return np.arange(first, last + 1)
    return np.fromiter(map(Message.offset, run), np.int64, len(run))


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate(parts) if parts else np.empty(0, np.int64)


class Envelopes:
    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages

    def keys(self) -> list[bytes | None]:
        return list(map(Message.key, self._messages))

    def headers(self) -> list[Headers | None]:
        return list(map(Message.headers, self._messages))

    def timestamps_ms(self) -> Ints:
        return np.fromiter(map(itemgetter(1), map(Message.timestamp, self._messages)), np.int64, len(self._messages))


def _clients(kafka: KafkaSettings) -> tuple[Any, Admin]:
    fixed = {"group.id": kafka.group, "auto.offset.reset": "error", "enable.partition.eof": True}
    return connect(Consumer, kafka, CONSUMER, fixed), Admin(kafka)


class Reader:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._consumer, self._admin = _clients(kafka)
        self._topic = kafka.topic
        self._next: dict[int, int] = {}
        self._epochs: dict[int, int] = {}
        self._lags: dict[int, int] = {}
        self._paused: set[int] = set()
        self._errors: dict[int, Any] = {}  # the client tells of each once, so it stands until a fetch works

    def topics(self) -> Collection[str]:
        return list(self._admin.metadata(None).topics)

    def cluster(self) -> str | None:
        name: str | None = self._admin.metadata(self._topic).cluster_id
        return name

    def topic_id(self) -> str | None:
        return self._admin.topic_id()

    def partitions(self) -> list[int]:
        (topic,) = checked([self._admin.metadata(self._topic).topics[self._topic]])
        return sorted(topic.partitions)

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        with failures():  # the consumer looks leaders up in its cache, and does not renew that by itself
            self._consumer.list_topics(self._topic, REQUEST_SECONDS)
        first = self._offsets_at(partitions, OFFSET_BEGINNING)
        last = self._offsets_at(partitions, OFFSET_END)
        return {partition: (first[partition], last[partition]) for partition in partitions}

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]:
        with failures():
            found = checked(self._consumer.committed(self._topic_partitions(partitions), REQUEST_SECONDS))
        return {each.partition: _commit(each) for each in found if each.offset >= 0}

    def group_has_members(self) -> bool:
        self._require_the_coordinator()  # a list of groups leaves out a forbidden one in silence
        return self._admin.group_has_members()

    def assign(self, offsets: Mapping[int, int], epochs: Mapping[int, int] | None = None) -> None:
        self._next = dict(offsets)
        self._epochs = dict(epochs or {})
        self._lags = {}
        self._paused = set()
        self._errors = {}
        self._restart()

    def seek(self, partition: int, offset: int) -> None:
        self._next[partition] = offset
        self._epochs.pop(partition, None)
        self._lags.pop(partition, None)
        self._restart()

    def pause(self, partitions: Collection[int]) -> None:
        self._paused |= set(partitions)
        self._consumer.pause(self._topic_partitions(partitions))

    def resume(self, partitions: Collection[int]) -> None:
        self._paused -= set(partitions)
        self._consumer.resume(self._topic_partitions(partitions))

    def fetch(self, max_messages: int, seconds: float, with_envelopes: bool = True) -> Fetched:
        bodies: list[pa.Array] = []
        partitions: list[Ints] = []
        offsets: list[Ints] = []
        kept, notices = [], []
        last_messages = {}
        for chunk in self._chunks(max_messages, seconds):
            errors = list(filter(Message.error, chunk))
            messages = list(filterfalse(Message.error, chunk)) if errors else chunk
            notices += errors
            bodies.append(pa.array(list(map(Message.value, messages)), pa.large_binary()))
            for partition, group in groupby(messages, Message.partition):
                run = list(group)
                partitions.append(np.full(len(run), partition))
                offsets.append(_offsets(run))
                last_messages[partition] = run[-1]
            if with_envelopes:
                kept += messages
        for partition, message in last_messages.items():
            self._note_last_message(partition, message)
        out_of_range, diverged = self._read_notices(notices)
        values = pa.chunked_array(bodies, pa.large_binary()).combine_chunks()
        if self._errors and not (values or out_of_range or diverged):
            raise failure(next(iter(self._errors.values())))
        return Fetched(values, _joined(partitions), _joined(offsets), Envelopes(kept), out_of_range, diverged)

    def lag(self, partition: int) -> int | None:
        return self._lags.get(partition)

    def position(self, partition: int) -> int:
        return self._next[partition]

    def epoch(self, partition: int) -> int:
        return self._epochs.get(partition, NO_EPOCH)

    def reconnect(self) -> None:
        """Once a cluster has named no broker, as while its last one is fenced, librdkafka may never connect again."""
        with contextlib.suppress(InputError):  # a certificate's file may be away for a moment
            consumer, admin = self._consumer, self._admin
            self._consumer, self._admin = _clients(self._kafka)
            consumer.close()
            admin.close()

    def close(self) -> None:
        self._consumer.close()
        self._admin.close()

    def _chunks(self, max_messages: int, seconds: float) -> Iterator[list[Any]]:
        """Waits for the first message alone: asking for many at once would wait for them all."""
        with failures():
            chunk = self._consumer.consume(1, seconds)
            while chunk:
                yield chunk
                max_messages -= len(chunk)
                chunk = self._consumer.consume(min(max_messages, _CHUNK), 0) if max_messages else []

    def _require_the_coordinator(self) -> None:
        """Only before `assign`: a request just times out if the group is forbidden, and the cause comes by a poll."""
        try:
            self.committed([0])
        except KafkaFailure:
            notice = self._consumer.poll(0)
            if notice is not None and notice.error():
                raise failure(notice.error()) from None
            raise

    def _restart(self) -> None:
        """A partition that has met an error may no longer fetch, and only a new assignment restarts it."""
        positions = [
            TopicPartition(self._topic, partition, offset, leader_epoch=self.epoch(partition))
            for partition, offset in self._next.items()
        ]
        self._consumer.assign(positions)
        self._consumer.resume(self._topic_partitions(self._next.keys() - self._paused))  # a pause outlasts it
        self._consumer.pause(self._topic_partitions(self._paused))
        for position in positions:
            if self.epoch(position.partition) != NO_EPOCH:
                self._validate(position)

    def _validate(self, position: Any) -> None:
        """Only a seek has the leader check an epoch, and the client refuses one until the assignment has begun."""
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            try:
                self._consumer.seek(position)
            except KafkaException as error:
                if time.monotonic() > deadline:
                    raise KafkaFailure(text_of(error)) from None
                time.sleep(0.01)
            else:
                return

    def _note_last_message(self, partition: int, message: Any) -> None:
        self._next[partition] = message.offset() + 1
        epoch = message.leader_epoch()
        self._epochs[partition] = NO_EPOCH if epoch is None else epoch
        _, end = self._consumer.get_watermark_offsets(TopicPartition(self._topic, partition), cached=True)
        self._lags[partition] = max(end - self._next[partition], 0)
        self._errors.pop(partition, None)

    def _offsets_at(self, partitions: Collection[int], end: int) -> dict[int, int]:
        with failures():
            found = self._consumer.offsets_for_times(self._topic_partitions(partitions, end), REQUEST_SECONDS)
        return {each.partition: each.offset for each in checked(found)}

    def _read_notices(self, notices: list[Any]) -> tuple[list[int], dict[int, int]]:
        """The partitions that are out of range, and those that have diverged."""
        out_of_range = []
        diverged = {}
        failing = set(self._errors)
        for notice in notices:
            error = notice.error()
            partition = notice.partition()
            if partition not in self._next:
                log.warning("Kafka: %s", error.str())
            elif error.code() == KafkaError._PARTITION_EOF:
                self._note_end(partition, notice.offset())
            elif divergence := _DIVERGENCE.search(error.str()):
                diverged[partition] = int(divergence[1])
            elif error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
                out_of_range.append(partition)
            else:
                self._errors[partition] = error
        if self._errors.keys() - failing:
            self._restart()  # so that a partition without new messages tells of its end again, once it can be read
        return out_of_range, diverged

    def _note_end(self, partition: int, offset: int) -> None:
        """Transaction markers take up offsets, so only this says for sure that nothing is left."""
        self._errors.pop(partition, None)
        if offset >= self._next[partition]:
            self._next[partition] = offset
            self._lags[partition] = 0

    def _topic_partitions(self, partitions: Collection[int], *offset: int) -> list[Any]:
        return [TopicPartition(self._topic, partition, *offset) for partition in partitions]
