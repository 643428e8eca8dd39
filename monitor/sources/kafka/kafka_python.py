"""The port on kafka-python."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)
from kafka.admin import OffsetSpec
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from detectors.arrays import Ints
from monitor.errors import InputError, did_you_mean
from monitor.sources.kafka.client_logs import LikeliestCause, RepeatFilter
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

REQUEST_MS = int(REQUEST_SECONDS * 1000)
_SHARED = {"reconnect_backoff_max_ms": 2000, "metrics_enabled": False, "bootstrap_timeout_ms": REQUEST_MS}
_JOIN_POLL_MS = 1000  # the library starts a join again if it ends between two polls
_CONSUMER = {
    "enable_auto_commit": False,
    "session_timeout_ms": SESSION_MS,
    "heartbeat_interval_ms": HEARTBEAT_MS,
    "fetch_max_wait_ms": FETCH_WAIT_MS,
    "max_partition_fetch_bytes": 262_144,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}
# The admin client hears of a broker that has come back only when its metadata expires.
_ADMIN = {"request_timeout_ms": REQUEST_MS, "metadata_max_age_ms": 2000}
_ASSIGNORS = {
    "range": RangePartitionAssignor,
    "roundrobin": RoundRobinPartitionAssignor,
    "cooperative-sticky": CooperativeStickyAssignor,
}
_DENIALS = (errors.AuthorizationError, errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
_NO_ANSWERS = (errors.KafkaTimeoutError, errors.KafkaConnectionError, errors.NodeNotReadyError)
_STABLE_SECONDS = 0.1  # between two requests for the last stable offsets

_cause = LikeliestCause()


def _note_cause(record: logging.LogRecord) -> bool:
    """The client only logs why a connection failed, and what needed it then times out."""
    if str(record.msg).startswith(("Connection failed", "Bootstrap connection to")) and isinstance(record.args, tuple):
        for error in record.args:
            if isinstance(error, _DENIALS):
                _cause.note(Denied(str(error)))
            elif isinstance(error, Exception):
                _cause.note(KafkaFailure(f"no broker answers: {error}"))
    return True


logging.getLogger("kafka.net.manager").addFilter(_note_cause)
for _name in list(logging.root.manager.loggerDict):
    if _name.startswith("kafka."):
        logging.getLogger(_name).addFilter(RepeatFilter())


def _deliver_before_closing(transport: Any) -> None:
    """The library drops what it reads together with a hang-up, which is how a broker refuses a password."""
    receive = transport._sock_recv

    def receive_data_first(self: Any) -> tuple[bytes, Exception | None]:
        data, error = receive(self)
        return data, (None if data else error)  # the next read finds the socket closed

    transport._sock_recv = receive_data_first


_deliver_before_closing(KafkaTCPTransport)
_deliver_before_closing(KafkaSSLTransport)


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except _DENIALS as error:
        raise Denied(str(error)) from None
    except errors.KafkaError as error:
        cause = _cause.recent() if isinstance(error, _NO_ANSWERS) else None
        raise cause or KafkaFailure(str(error)) from None


def _assignors(names: Any) -> tuple[Any, ...]:
    """The library takes classes, which a config cannot give."""
    listed = names.split(",") if isinstance(names, str) else names
    try:
        return tuple(_ASSIGNORS[name.strip()] for name in listed)
    except KeyError as error:
        raise InputError(f"source.kafka.options: the strategy {error} is none of {', '.join(_ASSIGNORS)}") from None


def connect(kind: Any, kafka: KafkaSettings, **settings: Any) -> Any:
    known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    if unknown := sorted(kafka.options.keys() - known.keys()):
        name = unknown[0]
        raise InputError(f"source.kafka.options: kafka-python has no option {name!r}{did_you_mean(name, known)}")
    options = {name: tuple(value) if isinstance(value, list) else value for name, value in kafka.options.items()}
    if names := options.get("partition_assignment_strategy"):
        options["partition_assignment_strategy"] = _assignors(names)
    settings = {name: value for name, value in (_SHARED | settings | options).items() if name in kind.DEFAULT_CONFIG}
    _cause.clear()
    with failures():
        try:
            return _construct(kind, bootstrap_servers=kafka.bootstrap_servers.split(","), **settings)
        except (errors.KafkaConfigurationError, AssertionError, OSError, TypeError, ValueError) as error:
            raise InputError(f"source.kafka.options: {error}") from None


def _construct(kind: Any, **settings: Any) -> Any:
    """A constructor that cannot connect would leave the thread of its network client running."""
    with contextlib.ExitStack() as on_failure:

        def network_client(**config: Any) -> Any:
            client = kind.DEFAULT_CONFIG["kafka_client"](**config)
            on_failure.callback(client.close)
            return client

        constructed = kind(**settings | {"kafka_client": network_client})
        on_failure.pop_all()
    return constructed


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
        self._consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, auto_offset_reset="none", **_CONSUMER)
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


class Member:
    def __init__(self, kafka: KafkaSettings, rebalances: Rebalances) -> None:
        consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, metadata_max_age_ms=METADATA_MS, **_CONSUMER)
        self._consumer = consumer
        self._topic = kafka.topic
        self.is_eager = "cooperative" not in str(kafka.options.get("partition_assignment_strategy"))

        self._is_joining = is_joining = threading.Event()

        class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
            def on_partitions_assigned(self, partitions: Collection[Any]) -> None:
                is_joining.clear()
                consumer.pause(*partitions)
                rebalances.assigned([each.partition for each in partitions])

            def on_partitions_revoked(self, partitions: Collection[Any]) -> None:
                # A join that added partitions have started is otherwise never finished if it outlasts one poll.
                consumer._coordinator.request_rejoin()
                is_joining.set()
                rebalances.revoked([each.partition for each in partitions])

            def on_partitions_lost(self, partitions: Collection[Any]) -> None:
                rebalances.lost()

        consumer.subscribe([kafka.topic], listener=Listener())
        with failures():
            # A leader that joins before it knows the topic assigns no partition, and may never rebalance.
            consumer.partitions_for_topic(kafka.topic)

    def poll(self, seconds: float) -> None:
        with failures():
            self._consumer.poll(_JOIN_POLL_MS if self._is_joining.is_set() else int(seconds * 1000))

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = {TopicPartition(self._topic, each): OffsetAndMetadata(*at) for each, at in commits.items()}
        with failures():
            self._consumer.commit(offsets, REQUEST_MS)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=REQUEST_MS)
