"""All that the monitor asks of a Kafka client."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from detectors.arrays import Ints
from monitor.errors import InputError, RunError, did_you_mean
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.source import next_offsets

REQUEST_SECONDS = 10.0
FETCH_WAIT_MS = 10  # a partition that is resumed, or a broker that does not wake early, waits this long
SESSION_MS = 10_000  # a killed worker's partitions move on after this long
HEARTBEAT_MS = 1000  # a worker hears of a rebalance within this long
METADATA_MS = 60_000  # the group deals out added partitions within this long
NO_EPOCH = -1


class KafkaFailure(RunError):
    """A request failed, and may work later."""


class Denied(KafkaFailure):
    """The broker refuses the credentials, or an ACL is missing. Waiting does not help unless someone mends that."""


Headers = Sequence[tuple[str, bytes | None]]


class Envelopes(Protocol):
    """What fetched messages carry beside their values, one item a message. Nothing is read until it is asked for."""

    def keys(self) -> list[bytes | None]: ...

    def headers(self) -> list[Headers | None]:
        """None or empty for a message without any."""

    def timestamps_ms(self) -> Ints:
        """Since 1970; negative for a message without one."""


class Fetched(NamedTuple):
    values: pa.Array
    """Of `large_binary`, with a null for a tombstone."""
    partitions: Ints
    offsets: Ints
    envelopes: Envelopes
    out_of_range: Sequence[int] = ()
    """Partitions that no longer have the offset that is wanted, and wait for a `seek`."""
    diverged: Mapping[int, int] = {}
    """Partitions whose new leader lacks messages that were read, with the first such offset. They wait likewise."""

    @property
    def following(self) -> dict[int, int]:
        return next_offsets(self.partitions, self.offsets)


class Commit(NamedTuple):
    offset: int
    note: str
    epoch: int = NO_EPOCH
    """The leader epoch of the last message read."""


class Reader(Protocol):
    """Reads the partitions that it is told to, from the offsets that it is told to. It is in no group."""

    def topics(self) -> Collection[str]: ...

    def cluster(self) -> str | None:
        """Its id. Offsets mean nothing in another."""

    def topic_id(self) -> str | None:
        """As 32 hex digits. A topic that is made again has another, and one on a broker before 2.8 has none."""

    def partitions(self) -> list[int]: ...

    def bounds(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        """Each partition's first offset, and its last stable one: the end, or the start of an open transaction."""

    def committed(self, partitions: Collection[int]) -> dict[int, Commit]: ...

    def group_has_members(self) -> bool: ...

    def assign(self, offsets: Mapping[int, int], epochs: Mapping[int, int] | None = None) -> None:
        """Given a partition's `epoch` at its offset, it finds out whether the log has diverged since."""

    def seek(self, partition: int, offset: int) -> None: ...

    def pause(self, partitions: Collection[int]) -> None: ...

    def resume(self, partitions: Collection[int]) -> None: ...

    def fetch(self, max_messages: int, seconds: float, with_envelopes: bool = True) -> Fetched:
        """Return as soon as there is anything. Unless `with_envelopes`, the envelopes are empty, which is quicker."""

    def lag(self, partition: int) -> int | None:
        """Messages that the last fetch left behind on the broker; None before the first."""

    def position(self, partition: int) -> int:
        """The next offset to fetch. It is past any transaction markers and aborted messages that have been met."""

    def epoch(self, partition: int) -> int:
        """The leader epoch of the last message fetched, or else the one that was assigned."""

    def reconnect(self) -> None:
        """After requests have failed, in case the client has given up on the cluster. `assign` must follow."""

    def close(self) -> None: ...


class Rebalances(Protocol):
    """Told of each change. Under the eager protocol, every partition is revoked before any is assigned."""

    def assigned(self, partitions: Collection[int]) -> None: ...

    def revoked(self, partitions: Collection[int]) -> None:
        """The next owner waits until this returns."""

    def lost(self) -> None:
        """The session has ended, so another member may have the partitions already."""


class Member(Protocol):
    """A member of the consumer group. It is assigned partitions and commits offsets, but reads nothing."""

    is_eager: bool
    """Under the other protocols, a member that is given no partition may never be told so."""

    def poll(self, seconds: float) -> None:
        """Stay in the group. The callbacks run in here."""

    def commit(self, commits: Mapping[int, Commit]) -> None: ...

    def close(self) -> None: ...


def last_rows(partitions: Ints) -> dict[int, int]:
    """Where each partition's last message is in a fetch."""
    following = next_offsets(partitions, np.arange(len(partitions)))
    return {partition: row - 1 for partition, row in following.items()}


def require_topic(reader: Reader, kafka: KafkaSettings) -> None:
    topics = reader.topics()
    if kafka.topic in topics:
        return
    try:
        reader.partitions()
    except Denied:
        raise  # the list leaves out a topic that may not be read
    except KafkaFailure:
        hint = did_you_mean(kafka.topic, topics)
        raise InputError(f"{kafka.bootstrap_servers} has no topic {kafka.topic!r}{hint}") from None
