"""From a source's batches to each shard's events, in order."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.runtime.live.merge import Merge
from monitor.runtime.live.probation import Probation
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.sources.source import Progress, Source
from monitor.sources.tables import BLOCK_ROWS

Arrivals = list[tuple[Shard, Events]]
"""What has come for each shard; nothing, after a short wait."""


class Feed:
    def __init__(self, source: Source, shards: Sequence[Shard], status: Status) -> None:
        self._source = source
        self._shards = shards
        self._status = status
        self._decoder = Decoder(status.config.fields, status.config.labels)
        self._merges = {
            shard: Merge(shard.positions.offsets, shard.positions.reported)
            for shard in shards
            if len(shard.positions.offsets) > 1
        }
        self._ready: deque[tuple[Shard, Events]] = deque()

    def arrivals(self, is_ending: Callable[[], bool]) -> Iterator[Arrivals]:
        offsets = {partition: at for shard in self._shards for partition, at in shard.positions.offsets.items()}
        has_events = any(shard.positions.has_events for shard in self._shards)
        probation = Probation(self._decoder.fields, has_passed=any(shard.can_read for shard in self._shards))
        for batches in self._source.read(Progress(offsets, has_events)):
            decoded = [self._decoder.decode(batch) for batch in batches]
            admitted = probation.admit(decoded, is_behind=self._source.lag > 0)
            self._deal(admitted)
            # A merge releases many blocks at once. They leave as fast as others come, so reading never stops.
            arrived = sum(map(len, admitted))
            yield self._take(max(arrived, BLOCK_ROWS) if arrived else math.inf)
            if is_ending():
                if not self._source.rereadable:
                    self._deal(probation.release())
                break
        else:
            probation.finish()
        if self._ready:
            yield self._take(math.inf)

    def _deal(self, decoded: Sequence[Events]) -> None:
        arrived = [part for events in decoded for part in self._by_shard(events)]
        self._ready.extend(_in_blocks(self._in_order(arrived)))

    def _take(self, rows: float) -> Arrivals:
        """At least so many rows, if they are ready."""
        taken = []
        while self._ready and rows > 0:
            shard, events = self._ready.popleft()
            taken.append((shard, events))
            rows -= len(events)
        held_back = sum(len(events) for _, events in self._ready)
        self._status.lag = self._source.lag + held_back + sum(merge.waiting for merge in self._merges.values())
        return taken

    def _by_shard(self, events: Events) -> Iterator[tuple[Shard, Events]]:
        if len(self._shards) == 1:
            yield self._shards[0], events
            return
        for shard in self._shards:
            rows = np.flatnonzero(np.isin(events.origin, list(shard.positions.offsets)))
            if len(rows):
                yield shard, events[rows]

    def _in_order(self, arrived: Arrivals) -> Arrivals:
        """Where a shard has several partitions, its events wait until nothing still to come can precede them."""
        ready = []
        for shard, events in arrived:
            if shard in self._merges:
                self._merges[shard].add(events)
            else:
                ready.append((shard, events))
        far_ahead: set[int] = set()
        for shard, merge in self._merges.items():
            if released := merge.release(set(merge.partitions).intersection(self._source.behind())):
                ready.append((shard, released))
            far_ahead |= merge.far_ahead()
        self._source.pause(far_ahead)
        return ready


def _in_blocks(arrivals: Arrivals) -> Iterator[tuple[Shard, Events]]:
    for shard, events in arrivals:
        if len(events) <= BLOCK_ROWS:
            yield shard, events
            continue
        for start in range(0, len(events), BLOCK_ROWS):
            yield shard, events[start : start + BLOCK_ROWS]
