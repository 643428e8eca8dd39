"""Chargebacks and verdicts as they arrive, from a topic or a file. Each shard reads them all."""

import hashlib
import logging
import time
from pathlib import Path
from typing import Any

from detectors.arrays import Array
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.fraud.labels.reports import ReportDecoder, joined
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.port import KafkaFailure, require_topic
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.topic_reader import TopicReader

log = logging.getLogger(__name__)

_FILE_SECONDS = 0.5  # between two looks
_TOPIC_SECONDS = 0.05
_PARTITIONS_SECONDS = 300.0
_CATCH_UP_SECONDS = 30.0
_MAX_AT_ONCE = 100_000


class ReportFeed:
    """No reports. `position` is what a checkpoint keeps."""

    position: Any = None

    def take(self) -> Array:
        return joined([])

    def close(self) -> None:
        pass


def open_reports(config: Config, position: Any) -> ReportFeed:
    reports = config.labels.reports if config.labels else None
    if reports and reports.topic:
        return _Topic(config, reports.topic, position or {})
    if reports and reports.file:
        return _File(config, reports.file, position or {})
    return ReportFeed()


class _File(ReportFeed):
    """One that has grown gives its new rows. One that was replaced gives all, and a repeated report does nothing."""

    def __init__(self, config: Config, path: Path, position: Any) -> None:
        self._path, self.position = path, position
        self._decoder = ReportDecoder(config)
        self._look_at = 0.0
        self._version = (0, 0)  # the file's time and size
        if path.exists() and path.stat().st_size:
            self._decoder.read(path)  # refuses a file without the fields at the start

    def take(self) -> Array:
        if time.monotonic() < self._look_at:
            return joined([])
        self._look_at = time.monotonic() + _FILE_SECONDS
        try:
            status = self._path.stat()
            earlier, self._version = self._version, (status.st_mtime_ns, status.st_size)
            if self._version == earlier or not status.st_size:
                return joined([])
            reports = self._decoder.read(self._path)
        except FileNotFoundError:
            return joined([])
        except (InputError, OSError) as error:
            log.warning("The reports wait until their file changes again: %s", error)
            return joined([])
        known = self.position.get("rows", 0)
        if _fingerprint(reports[:known]) != self.position.get("fingerprint"):
            known = 0
        self.position = {"rows": len(reports), "fingerprint": _fingerprint(reports)}
        return reports[known:]


def _fingerprint(reports: Array) -> str:
    return hashlib.sha256(reports.tobytes()).hexdigest()


class _Topic(ReportFeed):
    """It commits nothing: the checkpoint has its offsets."""

    def __init__(self, config: Config, topic: str, position: Any) -> None:
        assert isinstance(config.source, KafkaSettings)
        kafka = config.source.model_copy(update={"topic": topic})
        self._decoder = ReportDecoder(config)
        reader = client(kafka).reader(kafka)
        require_topic(reader, kafka)
        self._cluster = reader.cluster()
        is_the_same_topic = position.get("topic") == topic and position.get("cluster") == self._cluster
        offsets = dict(position["offsets"]) if is_the_same_topic else {}
        columns = self._decoder.columns
        self._topic = TopicReader(kafka, reader, columns, [] if any(offsets.values()) else columns)
        self._look_at = 0.0
        self._assign(offsets)
        self._note_position()

    def take(self) -> Array:
        """Events wait while the reports that were there at the start are still on the broker."""
        if time.monotonic() < self._look_at:
            return joined([])
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        parts = []
        try:
            parts.append(self._fetch(0))
            while self._behind() and time.monotonic() < deadline and sum(map(len, parts)) < _MAX_AT_ONCE:
                parts.append(self._fetch(0.1))
            self._note_position()
            if time.monotonic() > self._assign_at:
                self._assign(self._topic.offsets)
        except KafkaFailure as failure:
            log.warning("Cannot read the reports, trying again: %s", failure)
        self._look_at = time.monotonic() + _TOPIC_SECONDS
        return joined(parts)

    def close(self) -> None:
        self._topic.reader.close()

    def _assign(self, offsets: dict[int, int]) -> None:
        """Again from time to time, since partitions can be added."""
        self._assign_at = time.monotonic() + _PARTITIONS_SECONDS
        bounds = self._topic.reader.bounds(self._topic.reader.partitions())
        starts = {partition: offsets.get(partition, first) for partition, (first, _) in bounds.items()}
        self._topic.assign(starts, {partition: end for partition, (_, end) in bounds.items()})

    def _behind(self) -> bool:
        return any(lag and not self._topic.has_reached_its_first_end(each) for each, lag in self._topic.lags().items())

    def _fetch(self, seconds: float) -> Array:
        batch = self._topic.fetch(seconds)
        return self._decoder.decode(batch) if batch else joined([])

    def _note_position(self) -> None:
        self.position = {
            "topic": self._topic.topic,
            "cluster": self._cluster,
            "offsets": [*self._topic.offsets.items()],
        }
