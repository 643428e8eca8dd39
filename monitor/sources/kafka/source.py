"""A member of a consumer group. It reads the partitions that it is given, and commits what is acknowledged."""

import contextlib
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping

from monitor.common.wording import counted
from monitor.errors import RunError, Superseded
from monitor.sources.batch import Batch
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.group import Group, Membership
from monitor.sources.kafka.port import SESSION_MS, Commit, KafkaFailure, Reader, require_topic
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.topic_reader import TopicReader
from monitor.sources.kafka.writers.port import Writer
from monitor.sources.source import Assignment, Progress, Source, SourceContext

log = logging.getLogger(__name__)

_NOTE_PREFIX = "anomaly-monitor state "  # and the state's id, in the metadata of each commit
_CONNECT_SECONDS = 25  # what fails for this long from the start is a wrong set-up
_RETRY_SECONDS = 1.0
_FETCH_SECONDS = 0.1
_STANDBY_SECONDS = 0.2


class KafkaSource(Source):
    """Unless sharded, the worker that is assigned partition 0 reads every partition, and the others stand by."""

    Settings = KafkaSettings
    settings: KafkaSettings

    # Set in `run`, before anything is read.
    _reader: Reader
    _group: Group
    _assignment: Assignment

    def __init__(self, settings: KafkaSettings, context: SourceContext) -> None:
        super().__init__(settings, context)
        self._give_up_at = time.monotonic() + _CONNECT_SECONDS
        self._has_read = self._has_caught_up = False
        self._behind: set[int] = set()
        self._paused: set[int] = set()
        self._writers: dict[str, Writer] = {}

    def run(self, consume: Callable[[Assignment], None]) -> None:
        reader = self._connect()
        if not reader:
            return
        with contextlib.closing(reader), contextlib.closing(Group(self.settings, self._count_failure)) as group:
            self._reader, self._group = reader, group
            while not self._has_caught_up and not self.context.stop.wait(0.02):
                self.context.heartbeat()
                if membership := group.assignment():
                    self._serve(membership, consume)

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        self._has_read = True
        return self._fetch(progress) if self._assignment.shards else self._stand_by()

    def acknowledge(self, offsets: Mapping[int, int], state_id: str) -> None:
        note = f"{_NOTE_PREFIX}{state_id}"
        self._group.commit({partition: Commit(offset, note) for partition, offset in offsets.items()})

    def behind(self) -> Collection[int]:
        return self._behind

    def pause(self, partitions: Collection[int]) -> None:
        if resumed := self._paused.difference(partitions):
            self._reader.resume(resumed)
        if paused := set(partitions) - self._paused:
            self._reader.pause(paused)
        self._paused = set(partitions)

    def writer(self, topic: str) -> Writer:
        """A producer for each topic of this cluster, which the shards of a process share."""
        if topic not in self._writers:
            self._writers[topic] = client(self.settings).writer(self.settings)
        return self._writers[topic]

    def _connect(self) -> Reader | None:
        kafka, reader = self.settings, None
        while not self.context.stop.is_set():
            try:
                reader = reader or client(kafka).reader(kafka)
                require_topic(reader, kafka)
            except KafkaFailure as failure:
                if time.monotonic() > self._give_up_at:
                    raise RunError(f"cannot reach Kafka at {kafka.bootstrap_servers}: {failure}") from None
                self.context.stop.wait(_RETRY_SECONDS)
            else:
                return reader
        return None

    def _serve(self, membership: Membership, consume: Callable[[Assignment], None]) -> None:
        """Until the next rebalance, or the end of the run. After a failure it is called again."""
        try:
            self._assignment = self._assign(membership)
            consume(self._assignment)
        except (KafkaFailure, OSError) as failure:
            self._has_caught_up = False
            never_started = not self._has_read and time.monotonic() > self._give_up_at
            if never_started or self.context.stop.is_set():
                raise
            log.warning("Cannot work on the partitions, and will start again from the checkpoint: %s", failure)
            self.context.stop.wait(_RETRY_SECONDS)
            return
        except Superseded as error:
            self._has_caught_up = False
            # A worker that was cut off learns of its loss from the store first, and from the group soon after.
            if not membership.revoked.wait(2 * SESSION_MS / 1000):
                raise
            log.warning("Dropping what was scored since the last checkpoint: %s", error)
        membership.released.set()

    def _assign(self, membership: Membership) -> Assignment:
        shards: dict[int | None, list[int]] = {}
        if self.settings.sharded:
            shards = {partition: [partition] for partition in membership.partitions}
        elif 0 in membership.partitions:
            shards = {None: self._reader.partitions()}
        if not shards:
            return Assignment([], shards, revoked=membership.revoked)

        partitions = self._reader.partitions()
        bounds, commits = self._reader.bounds(partitions), self._reader.committed(partitions)
        ends = {partition: end for partition, (_, end) in bounds.items()}
        if self.settings.start == "latest" and not commits:
            # Committed at once, so that a partition without a commit is one that was added since, and all new.
            commits = {partition: Commit(end, "") for partition, end in ends.items()}
            self._group.commit(commits)
        starts = {partition: first for partition, (first, _) in bounds.items()}
        states = {}
        for partition, commit in commits.items():
            starts[partition] = commit.offset
            if commit.note.startswith(_NOTE_PREFIX):
                states[partition] = commit.note.removeprefix(_NOTE_PREFIX)
        stream = [self._reader.cluster(), self.settings.topic]
        return Assignment(stream, shards, starts, ends, states, membership.revoked)

    def _fetch(self, progress: Progress) -> Iterator[list[Batch]]:
        context, missed_before = self.context, self.missed
        log.info("Reading %s of %s", counted(len(progress.offsets), "partition"), self.settings.topic)
        # Once a topic has given events, a run of odd messages must not stop the monitor for good.
        unproved = [] if progress.has_events else context.fields
        topic = TopicReader(self.settings, self._reader, [*context.fields, *context.optional_fields], unproved)
        topic.assign(progress.offsets, self._assignment.ends)
        self._paused = set()
        while not self._has_caught_up:
            batches = []
            try:
                if batch := topic.fetch(_FETCH_SECONDS):
                    batches.append(batch)
                self._note_lags(topic)
            except KafkaFailure as failure:
                log.warning("Cannot read, trying again: %s", failure)
                self._behind = set(progress.offsets)
                time.sleep(_RETRY_SECONDS)
            self.missed = missed_before + topic.missed
            if context.stop_at_end and not self._behind:
                topic.check.finish()
                self._has_caught_up = True
            yield batches

    def _note_lags(self, topic: TopicReader) -> None:
        lags = topic.lags()
        self.lag = sum(lags.values())
        self._behind = {partition for partition, lag in lags.items() if lag}
        if self.context.stop_at_end:
            self._behind = {each for each in self._behind if not topic.has_reached_its_first_end(each)}

    def _stand_by(self) -> Iterator[list[Batch]]:
        log.info("Standing by: other workers of the group have the topic")
        self.lag = 0
        while not (self.context.stop_at_end and self._group_is_done()):
            self._assignment.revoked.wait(_STANDBY_SECONDS)
            yield []
        self._has_caught_up = True

    def _group_is_done(self) -> bool:
        partitions = self._reader.partitions()
        commits, bounds = self._reader.committed(partitions), self._reader.bounds(partitions)
        return all(each in commits and commits[each].offset >= end for each, (_, end) in bounds.items())

    def _count_failure(self) -> None:
        self.failed_acknowledgements += 1
