"""Whether a topic is partitioned by the key. If it is not, each shard sees only a part of every key's events."""

import contextlib
import time
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import REQUEST_SECONDS, Fetched, KafkaFailure, Reader
from monitor.sources.kafka.settings import KafkaSettings

_SAMPLE = 20_000  # messages
_MIN_MOVES = 20
_MAX_SCATTERED_SHARE = 0.2  # of the keys that come more than once


class PartitioningCheck:
    """Samples the newest messages, and then those that come, until it has seen enough."""

    def __init__(self, kafka: KafkaSettings, reader: Reader, key_fields: Sequence[str]) -> None:
        self._topic = kafka.topic
        self._reader = reader
        self._key_fields = list(key_fields)
        self._payloads = Payloads(key_fields, kafka)
        self._offsets: dict[int, int] = {}
        self._samples: list[pd.DataFrame] = []
        self._count = 0

    def look(self, bounds: Mapping[int, tuple[int, int]]) -> None:
        """Raises InputError if the topic is not."""
        if not self._key_fields or len(bounds) == 1 or self._count >= _SAMPLE:
            return
        with contextlib.suppress(KafkaFailure):  # the worker's own reading meets it too, and reports it
            self._sample(bounds)
        if not self._samples:
            return
        scattered, repeated = scattered_keys(pd.concat(self._samples))
        if scattered > _MAX_SCATTERED_SHARE * repeated:
            key = ", ".join(self._key_fields)
            raise InputError(
                f"source.kafka.sharded needs a topic that is partitioned by {key}, and {self._topic} is not: of "
                f"{repeated:,} keys that came more than once, {scattered:,} moved between partitions. Produce with "
                f"{key} as the message's key and with one partitioner, or run unsharded"
            )

    def _sample(self, bounds: Mapping[int, tuple[int, int]]) -> None:
        share = _SAMPLE // len(bounds) + 1
        starts = {each: max(first, end - share, self._offsets.get(each, 0)) for each, (first, end) in bounds.items()}
        ends = {each: end for each, (_, end) in bounds.items() if end > starts[each]}
        if not ends:
            return
        self._reader.assign({partition: starts[partition] for partition in ends})
        deadline = time.monotonic() + REQUEST_SECONDS
        try:
            while time.monotonic() < deadline and any(self._reader.position(each) < end for each, end in ends.items()):
                self._add(self._reader.fetch(_SAMPLE, 0.1))
        finally:
            self._reader.pause(ends)

    def _add(self, fetched: Fetched) -> None:
        if not fetched.values:
            return
        table = self._payloads.parse(fetched).table
        keys = table.select(self._key_fields).to_pandas().dropna(how="all").astype(str)
        rows = keys.index.to_numpy()
        sample = {
            "key": pd.util.hash_pandas_object(keys, index=False).to_numpy(),
            "time": fetched.envelopes.timestamps_ms()[rows],
            "partition": fetched.partitions[rows],
        }
        self._samples.append(pd.DataFrame(sample))
        self._offsets |= fetched.following
        self._count += len(fetched.values)


def scattered_keys(sample: pd.DataFrame) -> tuple[int, int]:
    """How many keys move between partitions, and how many come more than once.

    Adding partitions moves keys too, but all at one moment, and it leaves the old partitions in use. Such moves,
    across the likeliest moment, do not count.
    """
    ordered = sample.sort_values(["key", "time"])
    keys, times, partitions = (ordered[name].to_numpy() for name in ("key", "time", "partition"))
    repeats = keys[1:] == keys[:-1]
    repeated = len(np.unique(keys[1:][repeats]))
    moves = np.flatnonzero(repeats & (partitions[1:] != partitions[:-1]))
    if not len(moves):
        return 0, repeated

    left_at, arrived_at = times[moves], times[moves + 1]
    under_way = np.sort(left_at).searchsorted(left_at, "right") - np.sort(arrived_at).searchsorted(left_at, "right")
    moment = left_at[under_way.argmax()]
    last_times = sample.groupby("partition")["time"].max()
    is_still_in_use = last_times[partitions[moves]].to_numpy() >= arrived_at
    unexplained = moves[(left_at > moment) | (arrived_at <= moment) | ~is_still_in_use]
    if len(unexplained) < _MIN_MOVES:
        return 0, repeated
    return len(np.unique(keys[unexplained])), repeated
