"""The port on confluent-kafka."""

import contextlib
import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from detectors.arrays import Ints
from monitor.config.secrets import redact
from monitor.errors import InputError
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
from monitor.sources.source import next_offsets

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 10  # before the same log line is let through again

_CONSUMER = {
    "enable.auto.commit": False,
    "session.timeout.ms": SESSION_MS,
    "heartbeat.interval.ms": HEARTBEAT_MS,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": FETCH_WAIT_MS,
    "max.partition.fetch.bytes": 262_144,
    "reconnect.backoff.max.ms": 2000,
}


class _RepeatFilter(logging.Filter):
    """While a broker is away, the client says so many times a second."""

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


log.addFilter(_RepeatFilter())


def connect(kind: Any, kafka: KafkaSettings, settings: dict[str, Any], fixed: dict[str, Any]) -> Any:
    try:
        return kind({"bootstrap.servers": kafka.bootstrap_servers, "logger": log} | settings | kafka.options | fixed)
    except (KafkaException, TypeError, ValueError) as error:
        raise InputError(redact(f"source.kafka.options: {_message(error)}")) from None


def _message(error: Exception) -> str:
    if error.args and isinstance(error.args[0], KafkaError):
        return str(error.args[0].str())
    return str(error)


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise KafkaFailure(_message(error)) from None


def _checked(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error:
            raise KafkaFailure(partition.error.str())
    return partitions


class Envelopes:
    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages

    def keys(self) -> list[bytes | None]:
        return list(map(Message.key, self._messages))

    def headers(self) -> list[Headers | None]:
        return list(map(Message.headers, self._messages))

    def timestamps_ms(self) -> Ints:
        return np.fromiter(map(itemgetter(1), map(Message.timestamp, self._messages)), np.int64, len(self._messages))


class Reader:
    def __init__(self, kafka: KafkaSettings) -> None:
        fixed = {"group.id": kafka.group, "auto.offset.reset": "error", "enable.partition.eof": True}
        self._consumer = connect(Consumer, kafka, _CONSUMER, fixed)
        self._topic = kafka.topic
        self._next: dict[int, int] = {}
        self._lags: dict[int, int] = {}
        self._paused: set[int] = set()

    def topics(self) -> Collection[str]:
        with failures():
            try:
                return list(self._consumer.list_topics(timeout=REQUEST_SECONDS).topics)
            finally:
                self._consumer.poll(0)  # hands over the log lines that say why a broker is out of reach

    def cluster(self) -> str | None:
        with failures():
            name: str | None = self._consumer.list_topics(self._topic, REQUEST_SECONDS).cluster_id
        return name

    def partitions(self) -> list[int]:
        with failures():
            (topic,) = _checked([self._consumer.list_topics(self._topic, REQUEST_SECONDS).topics[self._topic]])
            return sorted(topic.partitions)

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        first = self._offsets_at(partitions, OFFSET_BEGINNING)
        last = self._offsets_at(partitions, OFFSET_END)
        return {partition: (first[partition], last[partition]) for partition in partitions}

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]:
        with failures():
            found = _checked(self._consumer.committed(self._topic_partitions(partitions), REQUEST_SECONDS))
        return {each.partition: Commit(each.offset, each.metadata or "") for each in found if each.offset >= 0}

    def assign(self, offsets: Mapping[int, int]) -> None:
        self._next = dict(offsets)
        self._lags = {}
        self._paused = set()
        self._consumer.assign([TopicPartition(self._topic, *position) for position in offsets.items()])
        self.resume(offsets)  # a pause outlasts an assignment

    def seek(self, partition: int, offset: int) -> None:
        # A partition that has met an error no longer fetches, and only a new assignment restarts it.
        paused = self._paused.copy()
        self.assign(self._next | {partition: offset})
        self.pause(paused)

    def pause(self, partitions: Collection[int]) -> None:
        self._paused |= set(partitions)
        self._consumer.pause(self._topic_partitions(partitions))

    def resume(self, partitions: Collection[int]) -> None:
        self._paused -= set(partitions)
        self._consumer.resume(self._topic_partitions(partitions))

    def fetch(self, max_messages: int, seconds: float) -> Fetched:
        with failures():
            messages = self._consumer.consume(1, seconds)
            if messages:  # asking for many at once would wait for them all
                messages += self._consumer.consume(max_messages, 0)
        notices = list(filter(Message.error, messages))
        if notices:
            messages = [message for message in messages if not message.error()]
        partitions = np.fromiter(map(Message.partition, messages), np.int64, len(messages))
        offsets = np.fromiter(map(Message.offset, messages), np.int64, len(messages))
        for partition, offset in next_offsets(partitions, offsets).items():
            self._next[partition] = offset
            _, end = self._consumer.get_watermark_offsets(TopicPartition(self._topic, partition), cached=True)
            self._lags[partition] = max(end - offset, 0)
        values = list(map(Message.value, messages))
        return Fetched(values, partitions, offsets, Envelopes(messages), self._read_notices(notices))

    def lag(self, partition: int) -> int | None:
        return self._lags.get(partition)

    def close(self) -> None:
        self._consumer.close()

    def _offsets_at(self, partitions: Collection[int], end: int) -> dict[int, int]:
        with failures():
            found = self._consumer.offsets_for_times(self._topic_partitions(partitions, end), REQUEST_SECONDS)
        return {each.partition: each.offset for each in _checked(found)}

    def _read_notices(self, notices: list[Any]) -> list[int]:
        out_of_range = []
        for notice in notices:
            error = notice.error()
            partition = notice.partition()
            if error.code() == KafkaError._PARTITION_EOF:
                # Transaction markers take up offsets, so only this says for sure that nothing is left.
                if notice.offset() >= self._next[partition]:
                    self._lags[partition] = 0
            elif error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
                out_of_range.append(partition)
            else:
                log.warning("Kafka: %s", error.str())
        return out_of_range

    def _topic_partitions(self, partitions: Collection[int], *offset: int) -> list[Any]:
        return [TopicPartition(self._topic, partition, *offset) for partition in partitions]


class Member:
    def __init__(
        self, kafka: KafkaSettings, assigned: Callable[[list[int]], None], revoked: Callable[[], None]
    ) -> None:
        # Each rebalance takes every partition and deals them anew, which both clients can do in one group.
        fixed = {"group.id": kafka.group, "partition.assignment.strategy": "range"}
        self._consumer = connect(Consumer, kafka, _CONSUMER, fixed)
        self._topic = kafka.topic

        def on_assign(consumer: Any, partitions: list[Any]) -> None:
            consumer.assign(partitions)
            consumer.pause(partitions)
            assigned([each.partition for each in partitions])

        self._consumer.subscribe([kafka.topic], on_assign=on_assign, on_revoke=lambda *_: revoked())

    def poll(self, seconds: float) -> None:
        with failures():
            message = self._consumer.poll(seconds)
        if message is not None and message.error():
            raise KafkaFailure(message.error().str())

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = [TopicPartition(self._topic, partition, *commit) for partition, commit in commits.items()]
        with failures():
            _checked(self._consumer.commit(offsets=offsets, asynchronous=False))

    def close(self) -> None:
        self._consumer.close()
