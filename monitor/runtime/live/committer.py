"""Commits a shard's work: its outputs, then its checkpoint, then its offsets."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol

from detectors.state import State
from monitor.errors import RunError, Superseded
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.live.orphans import Orphans
from monitor.runtime.live.outputs import Outputs, Receipt
from monitor.runtime.live.recovery import Recovered
from monitor.runtime.live.status import ShardView, Status
from monitor.sources.source import OpenIncident, Source
from monitor.state.draft import QUICK_BYTES, Borrowed, Draft, borrow

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.5  # for a network sink, before the checkpoint carries its alerts
_LAST_PATIENCE_SECONDS = 5.0  # likewise, on the way out
_RETRY_SECONDS = 1.0
_MAX_PASSES = 3  # of copying ahead


class Snapshot(NamedTuple):
    """Taken between two batches. Its arrays are the shard's own, so the next event changes them."""

    model: State
    live: State
    receipt: Receipt
    acknowledged: dict[int, int]
    open_incidents: list[OpenIncident]


class _Drafted(NamedTuple):
    draft: Draft
    outline: State


class Committable(Protocol):
    """What a commit needs of a shard."""

    pipeline: Pipeline
    outputs: Outputs
    orphans: Orphans | None
    view: ShardView

    def snapshot(self) -> Snapshot: ...

    def checkpoint_saved(self) -> None: ...


class Committer:
    """One commit runs at a time, in a thread of its own. Only the scoring thread calls these methods."""

    def __init__(self, shard: Committable, recovered: Recovered, source: Source, status: Status) -> None:
        self._shard = shard
        self._source = source
        self._status = status
        self._checkpoints = recovered.checkpoints
        self._id = recovered.id
        self._replaces = recovered.replaces
        self._thread = ThreadPoolExecutor(1, "checkpoint")
        self._copying: Future[Draft] | None = None  # ahead of a commit
        self._running: Future[bool] | None = None
        self._has_changes = True  # since the last snapshot
        self._due_at = 0.0
        self._waiting: list[Callable[[], object]] = []  # for the next commit

    def note_change(self) -> None:
        self._has_changes = True

    def commit_soon(self, then: Callable[[], object] | None = None) -> None:
        """Brings the next commit forward. If its checkpoint fails, `then` is not called."""
        self._has_changes = True
        self._due_at = 0.0
        if then:
            self._waiting.append(then)

    def tend(self) -> None:
        """Starts a commit if one is due, and raises `Superseded` if the last found the state taken."""
        if self._running and self._running.done():
            self._await_running()
        if not self._running and not self._copying and self._is_due():
            self._prepare()
        if self._copying and self._copying.done():
            self._running = self._start(_PATIENCE_SECONDS)

    def fence(self) -> None:
        """A first checkpoint takes the number that any earlier owner would write next."""
        all_delivered = self._start(patience_seconds=0).result()
        self._has_changes = not all_delivered
        self._shard.outputs.sweep()

    def commit_now(self) -> None:
        """A failure is logged, and tried again later."""
        self._await_running()
        if self._has_changes:
            self._running = self._start(patience_seconds=0)
            self._await_running()

    def commit_last(self) -> None:
        """Raises if that fails, or if no checkpoint can carry the undelivered alerts."""
        self._await_running()
        if not self._has_changes:
            return
        all_delivered = self._start(_LAST_PATIENCE_SECONDS).result()
        if not all_delivered:
            self._report_undelivered()

    def close(self) -> None:
        self._thread.shutdown()

    def _is_due(self) -> bool:
        is_urgent = self._shard.outputs.need_checkpoint and not self._shard.view.failing
        return self._has_changes and (is_urgent or time.monotonic() >= self._due_at)

    def _prepare(self) -> None:
        """A large state is copied beside the scoring first, so that the pause only has to catch up."""
        snapshot = self._shard.snapshot()
        if self._checkpoints and (borrowed := borrow({"model": snapshot.model, "live": snapshot.live})):
            self._copying = self._thread.submit(_copy_ahead, self._checkpoints.draft(), borrowed)
        else:
            self._running = self._start(_PATIENCE_SECONDS, snapshot)

    def _start(self, patience_seconds: float, snapshot: Snapshot | None = None) -> Future[bool]:
        self._has_changes = False
        self._due_at = time.monotonic() + self._shard.pipeline.config.state.every.total_seconds()
        waiting, self._waiting = self._waiting, []
        copying, self._copying = self._copying, None
        snapshot = snapshot or self._shard.snapshot()
        drafting = self._thread.submit(self._finish_draft, snapshot, copying)
        wait([drafting])  # the only pause in the scoring; if it fails, so does the commit
        return self._thread.submit(self._commit, snapshot._replace(model={}), drafting, waiting, patience_seconds)

    def _finish_draft(self, snapshot: Snapshot, copying: Future[Draft] | None) -> _Drafted | None:
        if not self._checkpoints:
            return None
        draft = copying.result() if copying else self._checkpoints.draft()
        return _Drafted(draft, draft.finish({"model": snapshot.model, "live": snapshot.live}))

    def _commit(
        self,
        snapshot: Snapshot,
        drafting: Future[_Drafted | None],
        waiting: list[Callable[[], object]],
        patience_seconds: float,
    ) -> bool:
        """Returns whether all was delivered, so that the checkpoint carries no alert."""
        shard = self._shard
        # 1. Deliver what was sent before the snapshot.
        flushed = shard.outputs.flush(snapshot.receipt, patience_seconds)
        if self._checkpoints and (drafted := drafting.result()):
            # 2. Write what the state refers to, and then the state.
            shard.pipeline.scorer.flush()
            drafted.outline["live"]["outputs"] = flushed
            self._checkpoints.save({"id": self._id, "replaces": self._replaces} | drafted.outline, drafted.draft)
            shard.view.saved()
        for call in waiting:
            call()
        # 3. Show the files of scores that the checkpoint covers.
        shard.outputs.settle(flushed)
        # 4. Tell the source.
        self._source.acknowledge(snapshot.acknowledged, self._id, snapshot.open_incidents)
        # 5. Drop the alerts that the checkpoint covers from the journal.
        if shard.orphans:
            shard.orphans.checkpointed(snapshot.live["orphans"])
        return not flushed["undelivered"]

    def _await_running(self) -> None:
        running, self._running = self._running, None
        if not running:
            return
        try:
            all_delivered = running.result()
        except Superseded:
            raise
        except (OSError, RunError) as error:
            log.error("A checkpoint failed, so no offset is committed; it will be tried again: %s", error)
            self._status.checkpoint_failures += 1
            self._has_changes = self._shard.view.failing = True
            self._due_at = time.monotonic() + _RETRY_SECONDS
            return
        if not all_delivered:
            self._has_changes = True  # so that another follows, and a restart does not send those alerts again
        self._shard.checkpoint_saved()

    def _report_undelivered(self) -> None:
        backlogs = self._shard.outputs.backlogs
        waiting = ", ".join(f"{count:,} for {name}" for name, count in backlogs.items() if count)
        if not self._checkpoints:
            raise RunError(f"not delivered: {waiting}. With a state.dir they would be kept for the next run")
        log.warning("Not delivered yet, and kept in the checkpoint: %s", waiting)


def _copy_ahead(draft: Draft, borrowed: Borrowed) -> Draft:
    """Each pass copies what changed during the one before. Under full load that does not shrink, so it is given up."""
    before = math.inf
    for _ in range(_MAX_PASSES):
        copied = draft.copy_ahead(borrowed)
        if copied <= QUICK_BYTES or copied > before / 2:
            break
        before = copied
    return draft
