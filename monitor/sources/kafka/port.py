"""All that the monitor asks of a Kafka client."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from detectors.arrays import Ints
from monitor.errors import InputError, RunError, did_you_mean
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.source import next_offsets

REQUEST_SECONDS = 10.0
FETCH_WAIT_MS = 10  # a partition that is resumed, or a broker that does not wake early, waits this long
SESSION_MS = 10_000  # a killed worker's partitions move on after this long
HEARTBEAT_MS = 1000  # a worker hears of a rebalance within this long


class KafkaFailure(RunError):
    """A request failed, and may work later."""


Headers = Sequence[tuple[str, bytes | None]]


class Envelopes(Protocol):
    """What fetched messages carry beside their values, one item a message. Nothing is read until it is asked for."""

    def keys(self) -> list[bytes | None]: ...

    def headers(self) -> list[Headers | None]:
        """None or empty for a message without any."""

    def timestamps_ms(self) -> Ints:
        """Since 1970; negative for a message without one."""


class Fetched(NamedTuple):
    values: list[bytes | None]
    partitions: Ints
    offsets: Ints
    envelopes: Envelopes
    out_of_range: list[int]
    """Partitions that no longer have the offset that is wanted, and wait for a `seek`."""

    @property
    def following(self) -> dict[int, int]:
        return next_offsets(self.partitions, self.offsets)


class Commit(NamedTuple):
    offset: int
    note: str


class Reader(Protocol):
    """Reads the partitions that it is told to, from the offsets that it is told to. It is in no group."""

    def topics(self) -> Collection[str]: ...

    def cluster(self) -> str | None:
        """Its id. Offsets mean nothing in another."""

    def partitions(self) -> list[int]: ...

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        """Each partition's first offset, and the one after its last."""

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]: ...

    def assign(self, offsets: Mapping[int, int]) -> None: ...

    def seek(self, partition: int, offset: int) -> None: ...

    def pause(self, partitions: Collection[int]) -> None: ...

    def resume(self, partitions: Collection[int]) -> None: ...

    def fetch(self, max_messages: int, seconds: float) -> Fetched:
        """Return as soon as there is anything."""

    def lag(self, partition: int) -> int | None:
        """Messages that the last fetch left behind on the broker; None before the first."""

    def close(self) -> None: ...


class Member(Protocol):
    """A member of the consumer group. It is assigned partitions and commits offsets, but reads nothing."""

    def poll(self, seconds: float) -> None:
        """Stay in the group. The callbacks run in here."""

    def commit(self, commits: Mapping[int, Commit]) -> None: ...

    def close(self) -> None: ...


def require_topic(reader: Reader, kafka: KafkaSettings) -> None:
    topics = reader.topics()
    if kafka.topic not in topics:
        raise InputError(f"{kafka.bootstrap_servers} has no topic {kafka.topic!r}{did_you_mean(kafka.topic, topics)}")
