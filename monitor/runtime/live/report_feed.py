"""Chargebacks and verdicts as they arrive, from topics and files. Each shard reads them all."""

import contextlib
import hashlib
import logging
import os
import time
from pathlib import Path
from typing import Any

from detectors.arrays import Array
from monitor.config.fraud import Reports
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.fraud.labels.reports import ReportDecoder, joined, report_files, report_sources
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.port import KafkaFailure, require_topic
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.topic_reader import TopicMadeAgain, TopicReader

log = logging.getLogger(__name__)

_FILE_SECONDS = 0.5  # between two looks
_WRITING_SECONDS = 5.0  # since its last change, for which a file may end in half a line
_TOPIC_SECONDS = 0.05
_PARTITIONS_SECONDS = 300.0
_CATCH_UP_SECONDS = 30.0
_MAX_AT_ONCE = 100_000


class ReportFeed:
    """All of a config's sources as one. `position` is what a checkpoint keeps."""

    def __init__(self, config: Config, position: Any) -> None:
        position = position or {"topics": {}, "files": {}}
        self._topics: dict[str, _Topic] = {}
        self._files: list[_Files] = []
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            for source in report_sources(config):
                decoder = ReportDecoder(config.fields, source)
                if topic := source.topic:
                    self._topics[topic] = _Topic(config, topic, decoder, position["topics"].get(topic, {}))
                if source.file:
                    self._files.append(_Files(source, decoder, position["files"]))
            on_failure.pop_all()

    @property
    def position(self) -> Any:
        return {
            "topics": {name: topic.position for name, topic in self._topics.items()},
            "files": {path: read for files in self._files for path, read in files.positions.items()},
        }

    def take(self) -> Array:
        return joined([files.take() for files in self._files] + [topic.take() for topic in self._topics.values()])

    def close(self) -> None:
        for topic in self._topics.values():
            topic.close()


class _Files:
    """One that has grown gives its new rows. One that was replaced gives all, and a repeated report does nothing."""

    def __init__(self, source: Reports, decoder: ReportDecoder, positions: dict[str, Any]) -> None:
        self._source = source
        self._decoder = decoder
        self._look_at = 0.0
        self._versions: dict[Path, tuple[int, int]] = {}  # each file's time and size
        paths = [path for path in self._paths() if path.exists() and path.stat().st_size]
        self.positions = {str(path): positions[str(path)] for path in paths if str(path) in positions}
        if paths:
            decoder.read(paths[0])  # refuses a file without the fields at the start

    def take(self) -> Array:
        if time.monotonic() < self._look_at:
            return joined([])
        reports = joined(map(self._new_in, self._paths()))
        self._look_at = time.monotonic() + _FILE_SECONDS
        return reports

    def _paths(self) -> list[Path]:
        try:
            return report_files(self._source)
        except OSError as error:
            log.warning("Cannot list the files of reports, trying again: %s", error)
            return []

    def _new_in(self, path: Path) -> Array:
        try:
            status = path.stat()
            version = (status.st_mtime_ns, status.st_size)
            if version == self._versions.get(path) or not status.st_size:
                return joined([])
            is_first_look = not self._look_at
            if not is_first_look and _is_being_written(path, status.st_mtime):
                return joined([])
            self._versions[path] = version
            reports = self._decoder.read(path)
        except FileNotFoundError:
            return joined([])
        except (InputError, OSError) as error:
            log.warning("The reports wait until their file changes again: %s", error)
            return joined([])
        position = self.positions.get(str(path), {})
        known = position.get("rows", 0)
        if _fingerprint(reports[:known]) != position.get("fingerprint"):
            known = 0
        self.positions[str(path)] = {"rows": len(reports), "fingerprint": _fingerprint(reports)}
        return reports[known:]


def _is_being_written(path: Path, changed_at: float) -> bool:
    """Half of an id may be another event's whole id."""
    if abs(time.time() - changed_at) > _WRITING_SECONDS:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read(1) != b"\n"


def _fingerprint(reports: Array) -> str:
    return hashlib.sha256(reports.tobytes()).hexdigest()


class _Topic:
    """It commits nothing: the checkpoint has its offsets."""

    def __init__(self, config: Config, topic: str, decoder: ReportDecoder, position: Any) -> None:
        assert isinstance(config.source, KafkaSettings)
        kafka = config.source.model_copy(update={"topic": topic})
        self._decoder = decoder
        reader = client(kafka).reader(kafka)
        require_topic(reader, kafka)
        self._cluster = reader.cluster()
        self._id = reader.topic_id()
        is_the_same_topic = position.get("topic") == topic and position.get("cluster") == self._cluster
        if self._id and position.get("id") not in (None, self._id):
            is_the_same_topic = False
        offsets = dict(position["offsets"]) if is_the_same_topic else {}
        columns = self._decoder.columns
        self._topic = TopicReader(kafka, reader, columns, [] if any(offsets.values()) else columns)
        self._look_at = 0.0
        self._assign_at: float = 0.0
        self._assign(offsets)
        self._note_position()

    def take(self) -> Array:
        """Events wait while the reports that were there at the start are still on the broker."""
        if time.monotonic() < self._look_at:
            return joined([])
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        parts = []
        try:
            if time.monotonic() > self._assign_at:
                self._assign(self._topic.offsets)
            parts.append(self._fetch(0))
            while self._behind() and time.monotonic() < deadline and sum(map(len, parts)) < _MAX_AT_ONCE:
                parts.append(self._fetch(0.1))
            self._note_position()
        except TopicMadeAgain:
            self._assign_at = 0.0
        except KafkaFailure as failure:
            log.warning("Cannot read the reports, trying again: %s", failure)
        self._look_at = time.monotonic() + _TOPIC_SECONDS
        return joined(parts)

    def close(self) -> None:
        self._topic.reader.close()

    def _assign(self, offsets: dict[int, int]) -> None:
        """Again from time to time, since partitions can be added and the topic made again."""
        self._assign_at = time.monotonic() + _PARTITIONS_SECONDS
        bounds = self._topic.reader.bounds(self._topic.reader.partitions())
        topic_id = self._topic.reader.topic_id()
        if topic_id != self._id:
            offsets = {}
        self._id = topic_id
        starts = {partition: offsets.get(partition, first) for partition, (first, _) in bounds.items()}
        self._topic.assign(topic_id, starts, {partition: end for partition, (_, end) in bounds.items()})

    def _behind(self) -> bool:
        return any(lag and not self._topic.has_reached_its_first_end(each) for each, lag in self._topic.lags().items())

    def _fetch(self, seconds: float) -> Array:
        batch = self._topic.fetch(seconds)
        return self._decoder.decode(batch) if batch else joined([])

    def _note_position(self) -> None:
        self.position = {
            "topic": self._topic.topic,
            "cluster": self._cluster,
            "id": self._id,
            "offsets": [*self._topic.offsets.items()],
        }
