"""From a Kafka reader to each shard's events, in order."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from monitor.config.connections import Kafka
from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.live.merge import Merge
from monitor.live.shard import Shard
from monitor.live.worker import Arrivals
from monitor.sources.batch import Batch
from monitor.sources.json_records import FieldCheck
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import Fetched, KafkaFailure, Reader, locator
from monitor.sources.tables import BLOCK_ROWS
from monitor.telemetry.status import Status

log = logging.getLogger(__name__)

_WAIT_SECONDS, _RETRY_SECONDS = 0.1, 1.0


class Feed:
    def __init__(
        self, config: Config, kafka: Kafka, reader: Reader, shards: Sequence[Shard], ends: Mapping[int, int],
        status: Status,
    ) -> None:  # fmt: skip
        self._topic, self._reader, self._ends, self._status = kafka.topic, reader, ends, status
        self._merges = {shard: Merge(shard.positions.offsets) for shard in shards}
        self._next = {each: offset for shard in shards for each, offset in shard.positions.offsets.items()}
        self._decoder = Decoder(config.fields, config.labels)
        self._payloads = Payloads(self._decoder.columns, kafka.schema_registry)
        # A state that has scored events has proved its fields, and a run of odd messages must not stop it for good.
        proved = any(shard.pipeline.keys.used for shard in shards)
        self._check = FieldCheck([] if proved else config.fields.columns, f"the topic {kafka.topic}")
        self._unparsed: Fetched | None = None
        self._paused: set[int] = set()
        self.caught_up = False
        reader.assign(self._next)

    def arrivals(self, ending: Callable[[], bool], stop_at_end: bool) -> Arrivals:
        while not ending() and not self.caught_up:
            try:
                self._fetch()
                lags = self._lags()
            except KafkaFailure as failure:
                log.warning("Cannot read, trying again: %s", failure)
                time.sleep(_RETRY_SECONDS)
                yield []
                continue
            unfinished = {
                partition
                for partition, lag in lags.items()
                if lag and not (stop_at_end and self._next[partition] >= self._ends[partition])
            }
            released = {shard: merge.release(unfinished & {*merge.partitions}) for shard, merge in self._merges.items()}
            self._status.lag = sum(lags.values()) + sum(merge.waiting for merge in self._merges.values())
            self._pause({partition for merge in self._merges.values() for partition in merge.far_ahead()})
            if stop_at_end and not unfinished:
                self._check.finish()
                self.caught_up = True
            yield [
                (shard, events[start : start + BLOCK_ROWS])
                for shard, events in released.items()
                if events
                for start in range(0, len(events), BLOCK_ROWS)
            ]

    def _fetch(self) -> None:
        fetched = self._unparsed = self._unparsed or self._reader.fetch(BLOCK_ROWS, _WAIT_SECONDS)
        if fetched.values:
            records = self._payloads.parse(fetched.values, fetched.offsets)
            self._check.observe(records)
            self._distribute(self._decoder.decode(Batch(records, fetched.partitions, locator(self._topic))))
            self._next |= fetched.following
            self._unparsed = fetched._replace(values=[])
        for partition in fetched.out_of_range:
            self._bridge_gap(partition)
        self._unparsed = None

    def _distribute(self, events: Events) -> None:
        for merge in self._merges.values():
            if len(self._merges) == 1:
                merge.add(events)
            elif len(rows := np.flatnonzero(np.isin(events.origin, merge.partitions))):
                merge.add(events[rows])

    def _lags(self) -> dict[int, int]:
        return {
            partition: max(self._ends[partition] - offset, 0) if (lag := self._reader.lag(partition)) is None else lag
            for partition, offset in self._next.items()
        }

    def _bridge_gap(self, partition: int) -> None:
        wanted, (first, end) = self._next[partition], self._reader.bounds([partition])[partition]
        if wanted < first:
            self._status.missed += first - wanted
            log.error(
                "A gap of %d messages: retention removed offsets %d to %d of partition %d before they were read",
                first - wanted, wanted, first - 1, partition,
            )  # fmt: skip
        elif wanted > end:
            log.error(
                "Partition %d now ends at offset %d, before %d. Reading it from its start", partition, end, wanted
            )
        self._next[partition] = wanted if first <= wanted <= end else first
        self._reader.seek(partition, self._next[partition])

    def _pause(self, partitions: set[int]) -> None:
        if resumed := self._paused - partitions:
            self._reader.resume(resumed)
        if paused := partitions - self._paused:
            self._reader.pause(paused)
        self._paused = partitions
