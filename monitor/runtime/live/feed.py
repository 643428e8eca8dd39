"""From a Kafka reader to each shard's events, in order."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from monitor.config.connections import Kafka
from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.runtime.live.merge import Merge
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.live.worker import Arrivals
from monitor.sources.kafka.port import KafkaFailure, Reader
from monitor.sources.kafka.topic_reader import TopicReader
from monitor.sources.tables import BLOCK_ROWS

log = logging.getLogger(__name__)

_WAIT_SECONDS, _RETRY_SECONDS = 0.1, 1.0


class Feed:
    def __init__(
        self,
        config: Config,
        kafka: Kafka,
        reader: Reader,
        shards: Sequence[Shard],
        ends: Mapping[int, int],
        status: Status,
    ) -> None:
        self._status, self._decoder = status, Decoder(config.fields, config.labels)
        self._merges = {shard: Merge(shard.positions.offsets) for shard in shards}
        # Once a topic has given events, a run of odd messages must not stop the monitor for good.
        unproved = [] if any(shard.positions.gave_events for shard in shards) else config.fields.columns
        self._topic = TopicReader(kafka, reader, self._decoder.columns, unproved)
        self._topic.assign({each: at for shard in shards for each, at in shard.positions.offsets.items()}, ends)
        self._paused: set[int] = set()
        self.caught_up = False

    def arrivals(self, ending: Callable[[], bool], stop_at_end: bool) -> Arrivals:
        topic, missed_before = self._topic, self._status.missed
        while not ending() and not self.caught_up:
            try:
                if batch := topic.fetch(_WAIT_SECONDS):
                    self._distribute(self._decoder.decode(batch))
                lags = topic.lags()
            except KafkaFailure as failure:
                log.warning("Cannot read, trying again: %s", failure)
                time.sleep(_RETRY_SECONDS)
                yield []
                continue
            unfinished = {
                each for each in lags if lags[each] and not (stop_at_end and topic.has_reached_its_first_end(each))
            }
            released = {shard: merge.release(unfinished & {*merge.partitions}) for shard, merge in self._merges.items()}
            self._status.lag = sum(lags.values()) + sum(merge.waiting for merge in self._merges.values())
            self._status.missed = missed_before + topic.missed
            self._pause({partition for merge in self._merges.values() for partition in merge.far_ahead()})
            if stop_at_end and not unfinished:
                topic.check.finish()
                self.caught_up = True
            yield [
                (shard, events[start : start + BLOCK_ROWS])
                for shard, events in released.items()
                if events
                for start in range(0, len(events), BLOCK_ROWS)
            ]

    def _distribute(self, events: Events) -> None:
        for merge in self._merges.values():
            if len(self._merges) == 1:
                merge.add(events)
            elif len(rows := np.flatnonzero(np.isin(events.origin, merge.partitions))):
                merge.add(events[rows])

    def _pause(self, partitions: set[int]) -> None:
        if resumed := self._paused - partitions:
            self._topic.reader.resume(resumed)
        if paused := partitions - self._paused:
            self._topic.reader.pause(paused)
        self._paused = partitions
