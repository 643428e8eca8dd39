"""A topic's messages as records, each once, whatever the broker or the registry does meanwhile."""

import logging
from collections.abc import Mapping, Sequence

from monitor.sources.batch import Batch, Position
from monitor.sources.json_records import FieldCheck
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import Fetched, Reader
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.tables import BLOCK_ROWS

log = logging.getLogger(__name__)


class TopicReader:
    def __init__(self, kafka: KafkaSettings, reader: Reader, columns: Sequence[str], unproved: Sequence[str]) -> None:
        """The topic is refused if its first messages all lack one of the `unproved` columns."""
        self.topic = kafka.topic
        self.reader = reader
        self.check = FieldCheck(unproved, f"the topic {kafka.topic}")
        self.offsets: dict[int, int] = {}
        """The next of each partition."""
        self.missed = 0
        self._ends: Mapping[int, int] = {}
        self._payloads = Payloads(columns, kafka)
        self._unparsed: Fetched | None = None

    def assign(self, offsets: Mapping[int, int], ends: Mapping[int, int]) -> None:
        self.offsets = dict(offsets)
        self._ends = ends
        self._unparsed = None
        self.reader.assign(offsets)

    def fetch(self, seconds: float) -> Batch | None:
        """After a KafkaFailure, the next call takes up the same messages."""
        if self._unparsed is None:
            self._unparsed = self.reader.fetch(BLOCK_ROWS, seconds)
        fetched = self._unparsed
        following = fetched.following
        for partition in fetched.out_of_range:
            following[partition] = self._bridge_gap(partition, following.get(partition, self.offsets[partition]))
        self.offsets |= following
        self._unparsed = fetched._replace(out_of_range=[])
        records = self._payloads.parse(fetched) if fetched.values else None
        self._unparsed = None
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

    def has_reached_its_first_end(self, partition: int) -> bool:
        """The one that it had when it was assigned."""
        return self.offsets[partition] >= self._ends[partition]

    def _bridge_gap(self, partition: int, wanted: int) -> int:
        first, end = self.reader.bounds([partition])[partition]
        name = f"partition {partition} of {self.topic}"
        if wanted < first:
            self.missed += first - wanted
            log.error("A gap: retention removed offsets %d to %d of %s before they were read", wanted, first - 1, name)
        elif wanted > end:
            log.error("Reading %s from its start: it now ends at offset %d, before %d", name, end, wanted)
        offset = wanted if first <= wanted <= end else first
        self.reader.seek(partition, offset)
        return offset

    def _locate(self, partition: int, offset: int) -> Position:
        return {"topic": self.topic, "partition": partition, "offset": offset}
