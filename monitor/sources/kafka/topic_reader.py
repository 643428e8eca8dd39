"""A topic's messages as records, each once, whatever the broker or the registry does meanwhile."""

import logging
from collections.abc import Mapping, Sequence

from monitor.sources.batch import Batch, Position
from monitor.sources.json_records import FieldCheck
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import Fetched, KafkaFailure, Reader
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.source import Jump
from monitor.sources.tables import BLOCK_ROWS

log = logging.getLogger(__name__)


class TopicMadeAgain(KafkaFailure):
    """Its offsets no longer apply, and it waits for a new `assign`."""


class TopicReader:
    def __init__(self, kafka: KafkaSettings, reader: Reader, columns: Sequence[str], unproved: Sequence[str]) -> None:
        """The topic is refused if its first messages all lack one of the `unproved` columns."""
        self.topic = kafka.topic
        self.reader = reader
        self.check = FieldCheck(unproved, f"the topic {kafka.topic}")
        self.offsets: dict[int, int] = {}
        """The next of each partition."""
        self.jumps: dict[int, Jump] = {}
        """Where a partition has moved since its last message. Replaced as one, for another thread to read."""
        self.missed = 0
        self._id: str | None = None
        self._ends: Mapping[int, int] = {}
        self._payloads = Payloads(columns, kafka)
        self._unparsed: Fetched | None = None

    def assign(
        self,
        topic_id: str | None,
        offsets: Mapping[int, int],
        ends: Mapping[int, int],
        epochs: Mapping[int, int] | None = None,
    ) -> None:
        self._id = topic_id
        self.offsets = dict(offsets)
        self.jumps = {}
        self._ends = ends
        self._unparsed = None
        self.reader.assign(offsets, epochs)

    def fetch(self, seconds: float) -> Batch | None:
        """After a KafkaFailure, the next call takes up the same messages."""
        if self._unparsed is None:
            self._unparsed = self.reader.fetch(BLOCK_ROWS, seconds, self._payloads.needs_envelopes)
        fetched = self._unparsed
        records = self._payloads.parse(fetched) if fetched.values else None
        restarts = self._restarts(fetched)
        self._unparsed = None

        following = fetched.following
        self.offsets |= following
        self.jumps = {partition: jump for partition, jump in self.jumps.items() if partition not in following}
        for partition, offset in restarts.items():
            self.reader.seek(partition, offset)
        self._follow_the_reader()
        if not records:
            return None
        self.check.observe(records)
        return Batch(records, fetched.partitions, self._locate)

    def lags(self) -> dict[int, int]:
        lags = {}
        for partition, offset in self.offsets.items():
            lag = self.reader.lag(partition)
            lags[partition] = max(self._ends[partition] - offset, 0) if lag is None else lag
        return lags

    def epochs(self) -> dict[int, int]:
        return {partition: self.reader.epoch(partition) for partition in list(self.offsets)}

    def has_reached_its_first_end(self, partition: int) -> bool:
        """The one that it had when it was assigned."""
        return self.offsets[partition] >= self._ends[partition]

    def _follow_the_reader(self) -> None:
        for partition, offset in self.offsets.items():
            position = self.reader.position(partition)
            if position != offset:
                origin = self.jumps[partition].origin if partition in self.jumps else offset
                self.jumps = self.jumps | {partition: Jump(origin, position)}
                self.offsets[partition] = position

    def _restarts(self, fetched: Fetched) -> dict[int, int]:
        """Where to go on, in each partition that no longer has what was to come next."""
        broken = {*fetched.out_of_range, *fetched.diverged}
        if not broken:
            return {}
        if self._id and self.reader.topic_id() != self._id:
            raise TopicMadeAgain("it has been deleted and made again")
        offsets = self.offsets | fetched.following
        return {
            partition: self._restart(partition, offsets[partition], first, fetched.diverged.get(partition, end))
            for partition, (first, end) in self.reader.bounds(broken).items()
        }

    def _restart(self, partition: int, wanted: int, first: int, end: int) -> int:
        """`end` is that of the log, or of the part that it shares with the one that was read."""
        name = f"partition {partition} of {self.topic}"
        if wanted < first:
            self.missed += first - wanted
            log.error("A gap: retention removed offsets %d to %d of %s before they were read", wanted, first - 1, name)
            return first
        if wanted <= end:
            return wanted
        if not self._id:  # it may be another topic of the same name
            log.error("Reading %s from its start: it now ends at offset %d, before %d", name, end, wanted)
            return first
        log.error("The cluster has lost offsets %d to %d of %s. Reading what it has there now", end, wanted - 1, name)
        return end

    def _locate(self, partition: int, offset: int) -> Position:
        return {"topic": self.topic, "partition": partition, "offset": offset}
