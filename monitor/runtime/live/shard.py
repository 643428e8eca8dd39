"""One state at work: a whole stream's, or one partition's."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detectors.state import State
from monitor.alerts.alert import Alert
from monitor.decode.events import Events
from monitor.errors import RunError
from monitor.pipeline.pipeline import BatchResult
from monitor.pipeline.saved_model import export_model
from monitor.runtime.live.outputs import Outputs, Receipt, Writers
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.recovery import NOTE_PREFIX, Recovered
from monitor.runtime.live.report_feed import open_reports
from monitor.runtime.live.status import Status
from monitor.sources.kafka.port import Commit
from monitor.state.checkpoints import Superseded

log = logging.getLogger(__name__)

_PATIENCE_SECONDS, _LAST_PATIENCE_SECONDS = 0.5, 5.0  # for a network sink, before the checkpoint carries its alerts
_RETRY_SECONDS, _PUBLISH_SECONDS = 1.0, 0.5
_MAX_WAITING_REPORTS = 200_000


class _Snapshot(NamedTuple):
    """Copies, taken between two batches. All else happens beside the scoring."""

    model: State
    live: State
    receipt: Receipt


class Shard:
    """The order is always: alerts flushed, checkpoint durable, offsets committed."""

    def __init__(self, recovered: Recovered, positions: Positions, writers: Writers, status: Status) -> None:
        self.pipeline, self.positions = recovered.pipeline, positions
        self._checkpoints, self._status = recovered.checkpoints, status
        self._identity = {"id": recovered.id, "replaces": recovered.replaces}
        self._rows: int = recovered.live.get("rows", 0)
        self._every = self.pipeline.config.state.every.total_seconds()
        self._saver = ThreadPoolExecutor(1, "checkpoint")
        self._saving: Future[int] | None = None
        self._unsaved, self._due_at = True, 0.0
        self._heard_at = self._publish_at = time.monotonic()
        self._reports = open_reports(self.pipeline.config, recovered.live.get("reports"))
        saved = recovered.live.get("outputs", {})
        self.outputs = Outputs(self.pipeline, recovered.id, saved, writers, status)
        self._view = status.add_shard(self.pipeline, lambda: self.outputs.backlogs)
        try:
            if self._checkpoints:
                self.outputs.resend(saved.get("undelivered", {}), self._checkpoints.keep)
            self._unsaved = bool(self._save(self._snapshot(), patience=0))  # fences off any earlier owner
            self.outputs.sweep()
        except BaseException:
            self.abandon()
            raise

    def process(self, events: Events) -> None:
        started = time.perf_counter()
        self._take_reports()
        first = self._rows + len(self.pipeline.admission.waiting or ())
        self._pass_on(self.pipeline.process(replace(events, row=np.arange(first, first + len(events)))), started)

    def finish(self) -> None:
        """The input has ended for good."""
        self._pass_on(self.pipeline.finish(), time.perf_counter())

    def tend(self, at_leisure: bool) -> None:
        """Call often. Starts a checkpoint if one is due, and raises `Superseded` if the last found the state taken."""
        self._take_reports()
        if not self._status.lag and not self.outputs.congested:
            self._send(self.pipeline.silence.idle(time.monotonic() - self._heard_at))
        if at_leisure and time.monotonic() >= self._publish_at:
            self.pipeline.watches.publish()
            self._publish_at = time.monotonic() + _PUBLISH_SECONDS
        self._view.refresh(self._rows)
        if self._saving and self._saving.done():
            self._collect()
        due = time.monotonic() >= self._due_at or (self.outputs.need_checkpoint and not self._view.failing)
        if self._unsaved and due and not self._saving:
            self._saving = self._saver.submit(self._save, self._snapshot(), _PATIENCE_SECONDS)

    def close(self) -> None:
        """Write the last checkpoint. Raises if that fails, or if there is none to carry undelivered alerts."""
        try:
            self.outputs.hurry()
            self._collect()
            if self._unsaved and self._save(self._snapshot(), _LAST_PATIENCE_SECONDS):
                waiting = ", ".join(f"{count:,} for {name}" for name, count in self.outputs.backlogs.items() if count)
                if not self._checkpoints:
                    raise RunError(f"not delivered: {waiting}. With a state.dir they would be kept for the next run")
                log.warning("Not delivered yet, and kept in the checkpoint: %s", waiting)
        finally:
            self.abandon()

    def abandon(self) -> None:
        self._saver.shutdown()
        self._reports.close()
        self.outputs.close()
        self._status.drop_shard(self._view)

    def _pass_on(self, result: BatchResult, started: float) -> None:
        if result.clock is not None:
            self._send(self.pipeline.silence.heard(result.clock, time.monotonic() - self._heard_at))
            self._heard_at = time.monotonic()
        self.outputs.send(result)
        if result.taken:
            self._rows, self._unsaved = self._rows + len(result.taken), True
            self.positions.advance(result)
        self._status.observe(result)
        self._status.count_batch(time.perf_counter() - started)

    def _send(self, alerts: list[Alert]) -> None:
        if alerts:
            result = replace(self.pipeline.nothing(), alerts=alerts)
            self.outputs.send(result)
            self._status.observe(result)
            self._unsaved = True

    def _take_reports(self) -> None:
        """Reports that are far ahead of the events wait at their source."""
        teacher = self.pipeline.teacher
        if teacher and len(teacher.lessons.waiting) < _MAX_WAITING_REPORTS and len(reports := self._reports.take()):
            self.pipeline.receive(reports)
            self._unsaved = True

    def _collect(self) -> None:
        saving, self._saving = self._saving, None
        try:
            # A checkpoint that carries alerts is followed by another, so that a restart does not send them again.
            self._unsaved |= bool(saving and saving.result())
            if saving and self.pipeline.teacher:
                self.pipeline.teacher.ledger.note_checkpoint()
        except Superseded:
            raise
        except (OSError, RunError) as error:
            log.error("A checkpoint failed, so no offset is committed; it will be tried again: %s", error)
            self._status.checkpoint_failures += 1
            self._unsaved = self._view.failing = True
            self._due_at = time.monotonic() + _RETRY_SECONDS

    def _snapshot(self) -> _Snapshot:
        self._unsaved, self._due_at = False, time.monotonic() + self._every
        live = {"rows": self._rows, "positions": self.positions.state(), "reports": self._reports.position}
        model = export_model(self.pipeline) if self._checkpoints else {}
        return _Snapshot(model, live, self.outputs.receipt(self._rows, self.positions.redoing))

    def _save(self, snapshot: _Snapshot, patience: float) -> int:
        """Returns how many items the checkpoint carries, because they are not delivered yet."""
        outputs = self.outputs.flush(snapshot.receipt, patience)
        if self._checkpoints:
            if self.pipeline.teacher:
                self.pipeline.teacher.ledger.shelf.flush()
            self._checkpoints.save(
                self._identity | {"model": snapshot.model, "live": snapshot.live | {"outputs": outputs}}
            )
            self._view.saved()
        self.outputs.settle(outputs)
        note = f"{NOTE_PREFIX}{self._identity['id']}"
        self.positions.commit({each: Commit(offset, note) for each, offset in snapshot.live["positions"]["offsets"]})
        return sum(map(len, outputs["undelivered"].values()))
