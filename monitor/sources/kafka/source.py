"""A member of a consumer group. It reads the partitions that it is given, and commits what is acknowledged."""

import contextlib
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from monitor.common.wording import counted
from monitor.config.secrets import redact
from monitor.errors import InputError, RunError, Superseded
from monitor.sources.batch import Batch
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.commit_notes import note_of, open_incidents_of, states_of
from monitor.sources.kafka.group import Group, Membership
from monitor.sources.kafka.port import NO_EPOCH, SESSION_MS, Commit, Denied, KafkaFailure, Reader, require_topic
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.state_check import StateCheck
from monitor.sources.kafka.topic_reader import TopicReader
from monitor.sources.kafka.topic_watch import TopicWatch
from monitor.sources.kafka.writers.port import Writer
from monitor.sources.source import Assignment, OpenIncident, Progress, Source, SourceContext

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 25  # what fails for this long from the start is a wrong set-up
_RETRY_SECONDS = 1.0
_FAULT_SECONDS = 3.0  # for which a failure stands, since an empty fetch does not show that it is over
_FETCH_SECONDS = 0.1
_STANDBY_SECONDS = 0.2
_MAX_FUTILE_FETCHES = 300  # in a row, which bring nothing though messages wait


class KafkaSource(Source):
    """Unless sharded, the worker that is assigned partition 0 reads every partition, and the others stand by."""

    Settings = KafkaSettings
    settings: KafkaSettings
    keeps_incidents = True

    # Set in `run`, before anything is read.
    _reader: Reader
    _watch: TopicWatch
    _group: Group
    _membership: Membership
    _assignment: Assignment

    def __init__(self, settings: KafkaSettings, context: SourceContext) -> None:
        super().__init__(settings, context)
        self._give_up_at = time.monotonic() + _CONNECT_SECONDS
        self._has_read = self._has_caught_up = False
        self._state_check = StateCheck(context.check_state)
        self._assigned_at = 0.0
        self._commits: dict[int, Commit] = {}  # as they were then
        self._topic: TopicReader | None = None
        self._failure: str | None = None
        self._failed_at = 0.0
        self._is_topic_in_doubt = False  # since a fault, during which it may have been deleted and made again
        self._topic_id: str | None = None  # as last asked for
        self._futile_fetches = 0
        self._behind: set[int] = set()
        self._paused: set[int] = set()
        self._writers: dict[str, Writer] = {}

    def run(self, consume: Callable[[Assignment], None]) -> None:
        with contextlib.ExitStack() as stack:
            if not self._join(stack):
                return
            while not self._has_caught_up and not self.context.stop.wait(0.02):
                self.context.heartbeat()
                self._note_fault()
                if membership := self._group.assignment():
                    self._serve(membership, consume)

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        self._has_read = True
        return self._fetch(progress) if self._assignment.shards else self._stand_by()

    def acknowledge(self, offsets: Mapping[int, int], state_id: str, incidents: Sequence[OpenIncident]) -> None:
        notes = {each: note_of(state_id, incidents[turn :: len(offsets)]) for turn, each in enumerate(offsets)}
        topic = self._topic
        epochs = topic.epochs() if topic else self._epochs_at(offsets)
        self._group.commit({each: Commit(at, notes[each], epochs.get(each, NO_EPOCH)) for each, at in offsets.items()})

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

    def _join(self, stack: contextlib.ExitStack) -> bool:
        """Check the set-up and join the group, unless told to stop first."""
        servers = self.settings.bootstrap_servers
        while not self.context.stop.is_set():
            try:
                stack.enter_context(self._connected())
            except Denied as denial:
                raise InputError(redact(f"Kafka at {servers} refuses the monitor: {denial}")) from None
            except KafkaFailure as failure:
                if time.monotonic() > self._give_up_at:
                    raise RunError(redact(f"cannot reach Kafka at {servers}: {failure}")) from None
                self.context.stop.wait(_RETRY_SECONDS)
            else:
                return True
        return False

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        kafka = self.settings
        with contextlib.closing(client(kafka).reader(kafka)) as self._reader:
            require_topic(self._reader, kafka)
            self._require_the_groups_state()
            with (
                contextlib.closing(TopicWatch(kafka, self.context.key_fields, self._state_check)) as self._watch,
                contextlib.closing(Group(kafka, self._count_failure)) as self._group,
            ):
                yield

    def _require_the_groups_state(self) -> None:
        """Before joining, which could take the topic from a worker that has the state. A dead one is waited out."""
        while self._others_are_at_work() and not self._state_check.passes(self._reader, self._reader.partitions()):
            if self.context.stop.wait(_RETRY_SECONDS):
                return

    def _others_are_at_work(self) -> bool:
        try:
            return self._reader.group_has_members()
        except Denied:
            raise
        except KafkaFailure:  # not every broker can tell, and a standby checks again
            return False

    def _serve(self, membership: Membership, consume: Callable[[Assignment], None]) -> None:
        """Until a rebalance, a change of the topic, or the end of the run. After a failure it is called again."""
        self._membership = membership
        if membership.is_lost or membership.revoked.is_set():
            membership.released.set()
            return
        try:
            self._assignment = self._assign(membership)
            consume(self._assignment)
            if self._has_stalled:
                log.warning("Messages wait, and none comes. Connecting to Kafka again")
                self._reader.reconnect()
        except (KafkaFailure, OSError) as failure:
            self._has_caught_up = False
            never_started = not self._has_read and time.monotonic() > self._give_up_at
            if never_started or self.context.stop.is_set():
                raise
            log.warning("Cannot work on the partitions, and will start again from the checkpoint: %s", failure)
            self._fail(failure)
            if not isinstance(failure, Denied | OSError):
                self._reader.reconnect()
        except Superseded as error:
            self._has_caught_up = False
            # A worker that was cut off learns of its loss from the store first, and from the group soon after.
            if not membership.is_lost and not membership.revoked.wait(2 * SESSION_MS / 1000):
                raise
            log.warning("Dropping what was scored since the last checkpoint: %s", error)

    def _assign(self, membership: Membership) -> Assignment:
        self._assigned_at = time.monotonic()
        self._futile_fetches = 0
        is_standby = not membership.partitions if self.settings.sharded else 0 not in membership.partitions
        if is_standby:
            self._watch.own_partitions = []
            return Assignment([], {}, revoked=membership.revoked)

        partitions = self._reader.partitions()
        self._watch.own_partitions = membership.partitions if self.settings.sharded else partitions
        shards: dict[int | None, list[int]] = {None: partitions}
        if self.settings.sharded:
            shards = {partition: [partition] for partition in membership.partitions if partition in partitions}
        self._topic_id = self._reader.topic_id()
        bounds = self._reader.bounds(partitions)
        firsts = {partition: first for partition, (first, _) in bounds.items()}
        ends = {partition: end for partition, (_, end) in bounds.items()}
        commits = self._commits = self._reader.committed(partitions)
        if self.settings.start == "latest" and not commits:
            # Committed at once, so that a partition without a commit is one that was added since, and all new.
            commits = {partition: Commit(end, "") for partition, end in ends.items()}
            self._group.commit(commits)
        self._topic = None
        self.jumps = {}
        return Assignment(
            stream=[self._reader.cluster(), self.settings.topic],
            shards=shards,
            starts=firsts | {partition: commit.offset for partition, commit in commits.items()},
            ends=ends,
            states=states_of(commits),
            open_incidents=open_incidents_of(commits),
            revoked=membership.revoked,
            stream_id=self._topic_id,
            firsts=firsts,
        )

    def _fetch(self, progress: Progress) -> Iterator[list[Batch]]:
        context, missed_before = self.context, self.missed
        log.info("Reading %s of %s", counted(len(progress.offsets), "partition"), self.settings.topic)
        # Once a topic has given events, a run of odd messages must not stop the monitor for good.
        unproved = [] if progress.has_events else context.fields
        topic = TopicReader(self.settings, self._reader, [*context.fields, *context.optional_fields], unproved)
        epochs = self._epochs_at(progress.offsets)
        topic.assign(self._assignment.stream_id, progress.offsets, self._assignment.ends, epochs)
        self._topic = topic
        self._paused = set()
        self._behind = set(progress.offsets)
        while not (self._has_caught_up or self._has_stalled or self._topic_has_changed()):
            batches = self._next_batches(topic)
            self._futile_fetches = self._futile_fetches + 1 if not batches and self._expects_messages(topic) else 0
            self.jumps = topic.jumps
            self.missed = missed_before + topic.missed
            self._note_fault()
            if self.fault:  # the reader's own figure is from its last good fetch
                self.lag = max(self.lag, self._watch.waiting(topic.offsets))
            if context.stop_at_end and not self._behind:
                topic.check.finish()
                self._has_caught_up = True
            yield batches

    @property
    def _has_stalled(self) -> bool:
        return self._futile_fetches >= _MAX_FUTILE_FETCHES

    def _expects_messages(self, topic: TopicReader) -> bool:
        """By the watch, which has a client of its own."""
        wanted = {each: offset for each, offset in topic.offsets.items() if each not in self._paused}
        return not self._watch.fault and not self._membership.is_lost and self._watch.waiting(wanted) > 0

    def _epochs_at(self, offsets: Mapping[int, int]) -> dict[int, int]:
        """A commit's epoch holds for the checkpoint that it was made for."""
        commits = self._commits.items()
        return {each: commit.epoch for each, commit in commits if commit.offset == offsets.get(each)}

    def _next_batches(self, topic: TopicReader) -> list[Batch]:
        if self._membership.is_lost:
            self._assignment.revoked.wait(_FETCH_SECONDS)
            return []
        try:
            batch = topic.fetch(_FETCH_SECONDS)
        except KafkaFailure as failure:
            self._behind = set(topic.offsets)
            self._fail(failure)
            return []
        if batch and self._is_topic_in_doubt:
            with contextlib.suppress(KafkaFailure):
                self._topic_id = self._reader.topic_id()
                self._is_topic_in_doubt = False
            if self._is_another_topic(self._topic_id):  # the batch is from its middle
                self._behind = set(topic.offsets)
                return []
        self._note_lags(topic)
        if batch:
            self._failure = None
        return [batch] if batch else []

    def _note_lags(self, topic: TopicReader) -> None:
        lags = topic.lags()
        self.lag = sum(lags.values())
        self._behind = {partition for partition, lag in lags.items() if lag}
        if self.context.stop_at_end:
            self._behind = {each for each in self._behind if not topic.has_reached_its_first_end(each)}

    def _topic_has_changed(self) -> bool:
        """So that the assignment must be made anew. Added partitions reach shards by a rebalance."""
        if self._is_another_topic(self._topic_id):
            return True
        seen = self._watch.seen
        if seen.at < self._assigned_at:
            return False
        has_grown = not self.settings.sharded and len(seen.ends) > len(self._assignment.ends)
        return self._is_another_topic(seen.id) or has_grown

    def _is_another_topic(self, topic_id: str | None) -> bool:
        known_id = self._assignment.stream_id
        return bool(topic_id and known_id and topic_id != known_id)

    def _fail(self, failure: Exception) -> None:
        self._failure = str(failure)
        self._failed_at = time.monotonic()
        self._note_fault()
        self.context.stop.wait(_RETRY_SECONDS)

    def _note_fault(self) -> None:
        self._watch.raise_error()
        failure = self._failure if time.monotonic() < self._failed_at + _FAULT_SECONDS else None
        cause = self._watch.fault or failure or self._group.fault
        fault = cause and redact(f"topic {self.settings.topic}: {cause}")
        if fault and not self.fault:
            log.warning("Cannot read %s", fault)
            self._is_topic_in_doubt = True
        elif self.fault and not fault:
            log.info("Topic %s can be read again", self.settings.topic)
        self.fault = fault

    def _stand_by(self) -> Iterator[list[Batch]]:
        log.info("Standing by: other workers of the group have the topic")
        self.lag = 0
        while not self._has_caught_up:
            try:
                self._has_caught_up = self.context.stop_at_end and self._group_is_done()
            except KafkaFailure as failure:
                self._fail(failure)
            self._note_fault()
            self._assignment.revoked.wait(_STANDBY_SECONDS)
            yield []

    def _group_is_done(self) -> bool:
        partitions = self._reader.partitions()
        commits = self._reader.committed(partitions)
        bounds = self._reader.bounds(partitions)
        return all(each in commits and commits[each].offset >= end for each, (_, end) in bounds.items())

    def _count_failure(self) -> None:
        self.failed_acknowledgements += 1
