"""The loop that every live source runs in."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from monitor.errors import Superseded
from monitor.runtime.live.commands import carry_out_commands
from monitor.runtime.live.config_watch import ConfigWatch
from monitor.runtime.live.feed import Feed
from monitor.runtime.live.inline.decider import Decider
from monitor.runtime.live.inline.warm_up import warm_up
from monitor.runtime.live.list_audit import ListAudit
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.query_changes import follow_queries
from monitor.runtime.live.recovery import Recovered, recover
from monitor.runtime.live.reload import Reloader
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.read_ahead import read_ahead
from monitor.sources.http import HttpSource
from monitor.sources.prometheus.source import PrometheusSource
from monitor.sources.source import Assignment, Source

_CONGESTED_SECONDS = 0.05
_FAR_BEHIND = 100_000  # records, beyond which forecasts for the metrics can wait


class RunOptions(NamedTuple):
    stop: threading.Event
    stop_at_end: bool = False
    reset_state: bool = False
    config_watch: ConfigWatch | None = None


class Worker:
    """Takes up the states that the source assigns to this process, feeds them, and hands them on."""

    def __init__(self, source: Source, options: RunOptions, status: Status, warm: Recovered | None = None) -> None:
        """It goes on with a `warm` state if it is given one, and else with what the checkpoints have."""
        self._source = source
        self._options = options
        self._status = status
        self._warm = warm
        self._reset = options.reset_state
        self._reloader = Reloader(options.config_watch, source, status)
        self._lists = ListAudit()

    def consume(self, assignment: Assignment) -> None:
        def is_ending() -> bool:
            return assignment.revoked.is_set() or self._options.stop.is_set()

        try:
            with contextlib.ExitStack() as stack:
                shards = [stack.enter_context(_closing(self._claim(each, assignment))) for each in assignment.shards]
                self._reset = False
                stack.callback(self._status.inbox.close, "the monitor is stopping, or handing its state on")
                if isinstance(self._source, HttpSource):
                    self._answer(shards[0], self._source, is_ending)
                else:
                    self._work(shards, is_ending)
        except OSError:
            self._status.checkpoint_failures += 1
            raise

    def _claim(self, number: int | None, assignment: Assignment) -> Shard:
        """A predecessor's last checkpoint may land while the one before it is being read."""
        with contextlib.suppress(Superseded):
            return self._open(number, assignment)
        return self._open(number, assignment)

    def _open(self, number: int | None, assignment: Assignment) -> Shard:
        partitions = assignment.shards[number]
        known_states = [assignment.states[each] for each in partitions if each in assignment.states]
        recovered = self._warm or recover(self._status.config, number, self._reset, known_states, assignment)
        recovered.end_lost(assignment, partitions)
        if not recovered.live.get("positions"):
            recovered.live["history_ends"] = list(assignment.history_ends.items())
        positions = Positions(assignment, partitions, recovered.live.get("positions"))
        if recovered.must_relearn:
            positions.relearn()
        return Shard(recovered, positions, self._source, self._status)

    def _work(self, shards: Sequence[Shard], is_ending: Callable[[], bool]) -> None:
        """Score until the input or the assignment ends."""
        self._start()
        while True:
            if isinstance(self._source, PrometheusSource):
                follow_queries(shards[0], self._source, self._status, is_ending)
            self._score(shards, lambda: is_ending() or self._reloader.must_read_anew)
            if is_ending() or not self._reloader.must_read_anew:
                break
            for shard in shards:
                shard.pipeline.validator.pending = None  # it is read again, with the new columns
            self._reloader.apply(shards)
        while not is_ending() and any(shard.outputs.catching_up for shard in shards):
            self._status.heartbeat()
            time.sleep(_CONGESTED_SECONDS)

    def _answer(self, shard: Shard, source: HttpSource, is_ending: Callable[[], bool]) -> None:
        """Decide on posted events until the monitor is stopped."""
        decider = Decider(shard, self._status)
        decider.recover()
        source.note_recovered()
        self._tend([shard])
        if self._options.stop_at_end:
            return
        warm_up(self._status.config)
        self._start()
        while not is_ending():
            if shard.outputs.congested:
                time.sleep(_CONGESTED_SECONDS)
            else:
                decider.decide_next()
            self._tend([shard])
            self._reloader.apply([shard])  # whatever its columns, as no event is under way

    def _start(self) -> None:
        self._status.inbox.open()
        self._status.started = True

    def _score(self, shards: Sequence[Shard], is_ending: Callable[[], bool]) -> None:
        """The next events are fetched and decoded meanwhile."""
        arrivals = Feed(self._source, shards, self._status).arrivals(is_ending)
        with contextlib.closing(read_ahead(arrivals, depth=2)) as coming:
            for arrived in coming:
                for shard, events in arrived:
                    shard.process(events)
                self._tend(shards)
                while any(shard.outputs.congested for shard in shards) and not is_ending():
                    time.sleep(_CONGESTED_SECONDS)
                    self._tend(shards)
        if not self._source.rereadable:
            for shard in shards:
                shard.finish()

    def _tend(self, shards: Sequence[Shard]) -> None:
        self._status.heartbeat()
        if shards:
            self._lists.tend(shards[0].pipeline)
        carry_out_commands(shards, self._status, self._lists)
        self._reloader.look()
        if not self._reloader.must_read_anew:
            self._reloader.apply(shards)
        has_time_to_forecast = not self._options.stop_at_end and self._status.lag < _FAR_BEHIND
        for shard in shards:
            shard.tend(has_time_to_forecast)


@contextlib.contextmanager
def _closing(shard: Shard) -> Iterator[Shard]:
    """After an error the state may be half way through a batch, so it is dropped and the last checkpoint stands."""
    try:
        yield shard
    except BaseException:
        shard.abandon()
        raise
    shard.close()
