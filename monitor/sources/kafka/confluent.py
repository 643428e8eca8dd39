"""The port on confluent-kafka."""

import contextlib
import logging
import re
import struct
import time
from collections.abc import Collection, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    ConsumerGroupState,
    KafkaError,
    KafkaException,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from detectors.arrays import Ints
from monitor.config.secrets import redact
from monitor.errors import InputError
from monitor.sources.kafka.client_logs import LastFailure, RepeatFilter
from monitor.sources.kafka.port import (
    FETCH_WAIT_MS,
    HEARTBEAT_MS,
    METADATA_MS,
    NO_EPOCH,
    REQUEST_SECONDS,
    SESSION_MS,
    Commit,
    Denied,
    Fetched,
    Headers,
    KafkaFailure,
    Rebalances,
    last_rows,
)
from monitor.sources.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)
log.addFilter(RepeatFilter())

_CONSUMER = {
    "enable.auto.commit": False,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": FETCH_WAIT_MS,
    "max.partition.fetch.bytes": 262_144,
    "reconnect.backoff.max.ms": 2000,
}
# The consumers log why a broker is out of reach, and level 2 keeps this client from saying it again.
_ADMIN = {"allow.auto.create.topics": False, "reconnect.backoff.max.ms": 2000, "log_level": 2}
# Under `group.protocol: consumer` these are the broker's to set. Both libraries can do `range` in one group.
_CLASSIC_MEMBER = {
    "session.timeout.ms": SESSION_MS,
    "heartbeat.interval.ms": HEARTBEAT_MS,
    "partition.assignment.strategy": "range",
}
_DENIALS = (
    KafkaError._AUTHENTICATION,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
)
_WITH_MEMBERS = (
    ConsumerGroupState.STABLE,
    ConsumerGroupState.PREPARING_REBALANCING,
    ConsumerGroupState.COMPLETING_REBALANCING,
)
_METADATA_SECONDS = (0.5, 1.0, 2.0, 4.0)  # one try after another, with a look at the connection's errors between
_DIVERGENCE = re.compile(r"log truncation detected.*broker end offset is (\d+)")  # only the error's text has it


def connect(kind: Any, kafka: KafkaSettings, settings: dict[str, Any], fixed: dict[str, Any]) -> Any:
    try:
        return kind({"bootstrap.servers": kafka.bootstrap_servers, "logger": log} | settings | kafka.options | fixed)
    except (KafkaException, TypeError, ValueError) as error:
        raise InputError(redact(f"source.kafka.options: {_message(error)}")) from None


def _message(error: Exception) -> str:
    if error.args and isinstance(error.args[0], KafkaError):
        return str(error.args[0].str())
    return str(error)


def _failure(error: Any) -> KafkaFailure:
    kind = Denied if error.code() in _DENIALS else KafkaFailure
    return kind(error.str())


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise _failure(error.args[0]) from None


def _checked(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error:
            raise _failure(partition.error)
    return partitions


def _commit(found: Any) -> Commit:
    epoch = NO_EPOCH if found.leader_epoch is None else found.leader_epoch
    return Commit(found.offset, found.metadata or "", epoch)


class Envelopes:
    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages

    def keys(self) -> list[bytes | None]:
        return list(map(Message.key, self._messages))

    def headers(self) -> list[Headers | None]:
        return list(map(Message.headers, self._messages))

    def timestamps_ms(self) -> Ints:
        return np.fromiter(map(itemgetter(1), map(Message.timestamp, self._messages)), np.int64, len(self._messages))


class _Admin:
    """Asks about the topic and the group. Unlike a consumer, it can be polled for errors and lose no message."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._cause = LastFailure()
        self._client = connect(AdminClient, kafka, _ADMIN, {"error_cb": self._note_error})

    def metadata(self, topic: str | None) -> Any:
        for seconds in _METADATA_SECONDS:
            with contextlib.suppress(KafkaException):
                metadata = self._client.list_topics(topic, seconds)
                self._client.poll(0)
                self._cause.clear()
                return metadata
            self._client.poll(0)
            if isinstance(denial := self._cause.recent(), Denied):
                raise denial
        raise KafkaFailure(f"no broker answers: {self._cause.recent() or 'timed out'}")

    def topic_id(self) -> str | None:
        metadata = self.metadata(self._kafka.topic)
        if metadata.controller_id not in metadata.brokers:  # the client would wait for one
            return None
        topics = TopicCollection([self._kafka.topic])
        with failures():
            (answer,) = self._client.describe_topics(topics, request_timeout=REQUEST_SECONDS).values()
            uuid = answer.result().topic_id
        halves = struct.pack(">qq", uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
        return halves.hex() if any(halves) else None

    def group_has_members(self) -> bool:
        """Not by `describe_consumer_groups`: librdkafka can abort after an admin request to a coordinator fails."""
        with failures():
            groups = self._client.list_consumer_groups(request_timeout=REQUEST_SECONDS).result().valid
        return any(group.group_id == self._kafka.group and group.state in _WITH_MEMBERS for group in groups)

    def close(self) -> None:
        self._client = None  # it holds this object through its callback, so neither would be freed

    def _note_error(self, error: Any) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._cause.note(_failure(error))


class Reader:
    def __init__(self, kafka: KafkaSettings) -> None:
        fixed = {"group.id": kafka.group, "auto.offset.reset": "error", "enable.partition.eof": True}
        self._consumer = connect(Consumer, kafka, _CONSUMER, fixed)
        self._admin = _Admin(kafka)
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
        (topic,) = _checked([self._admin.metadata(self._topic).topics[self._topic]])
        return sorted(topic.partitions)

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        with failures():  # the consumer looks leaders up in its cache, and does not renew that by itself
            self._consumer.list_topics(self._topic, REQUEST_SECONDS)
        first = self._offsets_at(partitions, OFFSET_BEGINNING)
        last = self._offsets_at(partitions, OFFSET_END)
        return {partition: (first[partition], last[partition]) for partition in partitions}

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]:
        with failures():
            found = _checked(self._consumer.committed(self._topic_partitions(partitions), REQUEST_SECONDS))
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
        for partition, row in last_rows(partitions).items():
            self._note_last_message(partition, messages[row])
        out_of_range, diverged = self._read_notices(notices)
        if self._errors and not (messages or out_of_range or diverged):
            raise _failure(next(iter(self._errors.values())))
        values = list(map(Message.value, messages))
        return Fetched(values, partitions, offsets, Envelopes(messages), out_of_range, diverged)

    def lag(self, partition: int) -> int | None:
        return self._lags.get(partition)

    def position(self, partition: int) -> int:
        return self._next[partition]

    def epoch(self, partition: int) -> int:
        return self._epochs.get(partition, NO_EPOCH)

    def close(self) -> None:
        self._consumer.close()
        self._admin.close()

    def _require_the_coordinator(self) -> None:
        """Only before `assign`: a request just times out if the group is forbidden, and the cause comes by a poll."""
        try:
            self.committed([0])
        except KafkaFailure:
            notice = self._consumer.poll(0)
            if notice is not None and notice.error():
                raise _failure(notice.error()) from None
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
                    raise KafkaFailure(_message(error)) from None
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
        return {each.partition: each.offset for each in _checked(found)}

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


class Member:
    def __init__(self, kafka: KafkaSettings, rebalances: Rebalances) -> None:
        is_classic = kafka.options.get("group.protocol", "classic") == "classic"
        settings: dict[str, Any] = _CONSUMER | {"topic.metadata.refresh.interval.ms": METADATA_MS}
        if is_classic:
            settings |= _CLASSIC_MEMBER
        self._consumer = connect(Consumer, kafka, settings, {"group.id": kafka.group})
        self._topic = kafka.topic
        self.is_eager = is_classic and "cooperative" not in kafka.options.get("partition.assignment.strategy", "")
        take = self._consumer.assign if self.is_eager else self._consumer.incremental_assign

        def on_assign(consumer: Any, partitions: list[Any]) -> None:
            take(partitions)
            consumer.pause(partitions)
            rebalances.assigned([each.partition for each in partitions])

        def on_revoke(consumer: Any, partitions: list[Any]) -> None:
            rebalances.revoked([each.partition for each in partitions])

        self._consumer.subscribe([kafka.topic], on_assign, on_revoke, on_lost=lambda *_: rebalances.lost())

    def poll(self, seconds: float) -> None:
        with failures():
            message = self._consumer.poll(seconds)
        if message is not None and message.error():
            raise _failure(message.error())

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = [TopicPartition(self._topic, partition, *commit) for partition, commit in commits.items()]
        with failures():
            _checked(self._consumer.commit(offsets=offsets, asynchronous=False))

    def close(self) -> None:
        self._consumer.close()
