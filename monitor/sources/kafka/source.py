"""A member of the consumer group: it takes up the states that its partitions give it, and hands them on."""

import contextlib
import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from monitor.common.wording import counted
from monitor.config.connections import Kafka
from monitor.config.schema import Config
from monitor.errors import RunError
from monitor.runtime.live.feed import Feed
from monitor.runtime.live.outputs import Writers
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.recovery import recover
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.live.worker import RunOptions, claim, closing_shard, work
from monitor.sources.kafka.group import Assignment, Group
from monitor.sources.kafka.port import SESSION_MS, Commit, KafkaFailure, Reader, client, require_topic
from monitor.state.checkpoints import Superseded

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 25
_RETRY_SECONDS = 1.0


class KafkaWorker:
    """Unless sharded, the worker that is assigned partition 0 reads every partition, and the others stand by."""

    def __init__(self, config: Config, kafka: Kafka, orders: RunOptions, status: Status) -> None:
        self.config, self.kafka, self.orders, self.status = config, kafka, orders, status
        self._writers = Writers(config)
        self._reset = orders.reset_state
        self._give_up_at = time.monotonic() + _CONNECT_SECONDS  # what fails from the start is a wrong set-up

    def run(self) -> None:
        if not (reader := self._connect()):
            return
        with (
            contextlib.closing(reader),
            contextlib.closing(Group(self.kafka, self.status.count_commit_failure)) as group,
        ):
            finished = False
            while not finished and not self.orders.stop.wait(0.02):
                self.status.beat()
                if assignment := group.assignment():
                    finished = self._take(assignment, reader, group)

    def _connect(self) -> Reader | None:
        kafka, reader = self.kafka, None
        while not self.orders.stop.is_set():
            try:
                reader = reader or client(kafka).reader(kafka)
                require_topic(reader, kafka)
            except KafkaFailure as failure:
                if time.monotonic() > self._give_up_at:
                    raise RunError(f"cannot reach Kafka at {kafka.bootstrap_servers}: {failure}") from None
                self.orders.stop.wait(_RETRY_SECONDS)
                continue
            return reader
        return None

    def _take(self, assignment: Assignment, reader: Reader, group: Group) -> bool:
        """Work until the assignment or the run ends. Tells whether the run has caught up and is to stop."""
        try:
            finished = self._work(assignment, reader, group)
        except (KafkaFailure, OSError) as failure:
            if self.orders.stop.is_set() or (not self.status.ready and time.monotonic() > self._give_up_at):
                raise
            self.status.checkpoint_failures += isinstance(failure, OSError)
            log.warning("Cannot work on the partitions, and will start again from the checkpoint: %s", failure)
            self.orders.stop.wait(_RETRY_SECONDS)
            return False
        except Superseded as error:
            # A worker that was cut off learns of its loss from the store first, and from the group soon after.
            if not assignment.revoked.wait(2 * SESSION_MS / 1000):
                raise
            log.warning("Dropping what was scored since the last checkpoint: %s", error)
            finished = False
        assignment.released.set()
        return finished

    def _work(self, assignment: Assignment, reader: Reader, group: Group) -> bool:
        def ending() -> bool:
            return assignment.revoked.is_set() or self.orders.stop.is_set()

        owned: dict[int | None, list[int]] = {each: [each] for each in assignment.partitions}
        if not self.kafka.sharded:
            owned = {None: reader.partitions()} if 0 in owned else {}
        if not owned:
            log.info("Standing by: other workers of the group have the topic")
            self.status.ready, self.status.lag, self._reset = True, 0, False
            while not ending() and not (self.orders.stop_at_end and self._group_is_done(reader)):
                self.status.beat()
                assignment.revoked.wait(0.2)
            return not ending()
        starts, ends = self._starts(reader, group)
        blank = Positions([reader.cluster(), self.kafka.topic], ends=ends, commit=group.commit)
        with contextlib.ExitStack() as stack:
            shards = []
            for number, own in owned.items():
                opening = partial(self._open, number, {each: starts[each] for each in own}, blank)
                shards.append(stack.enter_context(closing_shard(claim(opening))))
            self._reset = False
            log.info("Reading %s of %s", counted(sum(map(len, owned.values())), "partition"), self.kafka.topic)
            feed = Feed(self.config, self.kafka, reader, shards, ends, self.status)
            work(feed.arrivals(ending, self.orders.stop_at_end), shards, self.status, ending, self.orders.stop_at_end)
        return feed.caught_up

    def _starts(self, reader: Reader, group: Group) -> tuple[dict[int, Commit], dict[int, int]]:
        """Where each partition starts unless a checkpoint knows better, and where it ends."""
        partitions = reader.partitions()
        bounds, commits = reader.bounds(partitions), reader.committed(partitions)
        ends = {partition: end for partition, (_, end) in bounds.items()}
        if self.kafka.start == "latest" and not commits:
            # Committed at once, so that a partition without a commit is one that was added since, and all new.
            commits = {partition: Commit(end, "") for partition, end in ends.items()}
            group.commit(commits)
        return {partition: Commit(first, "") for partition, (first, _) in bounds.items()} | commits, ends

    def _open(self, number: int | None, starts: Mapping[int, Commit], blank: Positions) -> Shard:
        recovered = recover(self.config, number, self._reset, [start.note for start in starts.values()])
        saved = recovered.live.get("positions")
        if saved and saved["source"] != blank.source:
            log.warning("The state was reading another topic or cluster, so its offsets do not apply")
            saved = None
        checkpointed = dict(saved["offsets"]) if saved else {}
        offsets = {partition: checkpointed.get(partition, start.offset) for partition, start in starts.items()}
        positions = replace(blank, offsets=offsets, gave_events=bool(saved and saved["gave_events"]))
        return Shard(recovered, positions, self._writers, self.status)

    def _group_is_done(self, reader: Reader) -> bool:
        partitions = reader.partitions()
        commits = reader.committed(partitions)
        return all(
            each in commits and commits[each].offset >= end for each, (_, end) in reader.bounds(partitions).items()
        )
