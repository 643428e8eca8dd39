"""One state at work: a whole stream's, or one partition's."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.alerts.alert import RaisedAlert, resolved
from monitor.alerts.incidents import LabelTest
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.errors import RunError, Superseded
from monitor.fraud.labels.reports import REPORT
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.pipeline.saved_model import carry_over, export_model
from monitor.runtime.history import in_runs
from monitor.runtime.live.inbox import Verdict
from monitor.runtime.live.orphans import Orphans
from monitor.runtime.live.outputs import Outputs, OutputsChange, Receipt
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.probation import reading_settings
from monitor.runtime.live.queue.incident_queue import IncidentQueue
from monitor.runtime.live.recovery import Recovered
from monitor.runtime.live.report_feed import ReportFeed
from monitor.runtime.live.status import Status
from monitor.runtime.live.write_ahead_log import WriteAheadLog
from monitor.sources.source import Source
from monitor.stream.watermark import UNSET

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.5  # for a network sink, before the checkpoint carries its alerts
_LAST_PATIENCE_SECONDS = 5.0  # likewise, on the way out
OUTAGE_SECONDS = 5.0  # that a source must be unreadable before it alerts
_RETRY_SECONDS = 1.0
_PUBLISH_SECONDS = 0.5


class _Snapshot(NamedTuple):
    """Copies, taken between two batches. The rest of a commit happens beside the scoring."""

    model: State
    live: State
    receipt: Receipt
    acknowledged: dict[int, int]
    waiting: list[Callable[[], object]]


class Successor(NamedTuple):
    """What a shard needs to go on under a new config."""

    pipeline: Pipeline
    outputs: OutputsChange
    reports: ReportFeed | None
    """None if the present ones will do."""


class Shard:
    def __init__(self, recovered: Recovered, positions: Positions, source: Source, status: Status) -> None:
        self.pipeline, self.positions = recovered.pipeline, positions
        self._source, self._status = source, status
        self._checkpoints = recovered.checkpoints
        self._id, self._replaces = recovered.id, recovered.replaces
        self._rows: int = recovered.live.get("rows", 0)
        self._history_ends: dict[int, int] = dict(recovered.live.get("history_ends", ()))
        self.queries: dict[str, str] = recovered.live.get("queries", {})
        """By name, those of a Prometheus source whose history has been learned."""
        self._reading = reading_settings(self.pipeline.config)
        self._proved_reading: str = recovered.live.get("proved_reading", self._reading)

        self._committer = ThreadPoolExecutor(1, "checkpoint")
        self._committing: Future[bool] | None = None
        self._has_changes = True  # since the last snapshot
        self._commit_at = 0.0
        self._heard_at = self._publish_at = time.monotonic()
        self._readable_at = self._unreadable_at = self._heard_at

        config = self.pipeline.config
        saved_queue = recovered.live.get("queue")
        self.queue = IncidentQueue(self.pipeline, saved_queue) if config.api else None
        self._unused_queue = None if self.queue else saved_queue  # kept for when the API is on again
        self.wal = WriteAheadLog(config, recovered.live.get("wal")) if config.source.is_inline else None
        self._waiting: list[Callable[[], object]] = []  # for the next checkpoint

        self._was_fed = True  # since the last `tend`
        self._orphans = None
        if self._checkpoints:
            self._orphans = Orphans(self._checkpoints.journal(), recovered.live.get("orphans", {}))
        self._reports = ReportFeed(self.pipeline.config, recovered.live.get("reports"))
        saved_outputs = recovered.live.get("outputs", {})
        self.outputs = Outputs(self.pipeline, recovered.id, saved_outputs, source, status, self._orphans)
        self._view = status.add_shard(self.pipeline, lambda: self.outputs.backlogs)
        self._view.queue = self.queue
        try:
            if self._checkpoints:
                self.outputs.resend(saved_outputs.get("undelivered", {}), self._checkpoints.keep)
            self._fence()
        except BaseException:
            self.abandon()
            raise

    @property
    def can_read(self) -> bool:
        """Whether the source has given it a usable event, when it was read as it is now."""
        return self.positions.has_events and self._proved_reading == self._reading

    def process(self, events: Events) -> None:
        started = time.perf_counter()
        self._take_reports()
        first = self._rows + len(self.pipeline.validator.pending or ())
        numbered = replace(events, row=np.arange(first, first + len(events)))
        self._was_fed = True
        reported = self.positions.reported
        for run, is_history in in_runs(numbered, reported or self._history_ends):
            result = self.pipeline.learn(run) if is_history else self.pipeline.process(run)
            if is_history and reported:
                self._advance(result)
            else:
                self._pass_on(result, started)

    def decide(self, events: Events, write_ahead: Callable[[BatchResult], object]) -> None:
        """As `process`, for events that have been screened. Nothing is sent until `write_ahead` has returned."""
        started = time.perf_counter()
        self.pipeline.validator.trusts_times = True
        result = self.pipeline.process(replace(events, row=np.arange(self._rows, self._rows + len(events))))
        write_ahead(result)
        self._was_fed = True
        self._pass_on(result, started)

    def take_verdict(self, verdict: Verdict) -> None:
        if self.queue:
            is_fraud = verdict.verdict == "fraud"
            self.receive(np.array([(event, UNSET, is_fraud) for event in self.queue.note_verdict(verdict)], REPORT))
            ended = self.pipeline.end_incident(verdict.incident, accept_level=not is_fraud)
            self._emit(self.pipeline.result_of(ended))

    def retire(self, is_gone: LabelTest) -> None:
        self._send(self.pipeline.retire(is_gone))
        self._has_changes = True

    def receive(self, reports: Array) -> None:
        self.pipeline.scorer.receive(reports)
        self._has_changes = True

    def read_reports_from(self, position: State) -> None:
        self._reports.close()
        self._reports = ReportFeed(self.pipeline.config, position)

    def after_checkpoint(self, call: Callable[[], object]) -> None:
        """Brings the next one forward. If that fails, nothing is called."""
        self._waiting.append(call)
        self._has_changes, self._commit_at = True, 0.0

    def finish(self) -> None:
        """The input has ended for good."""
        self._pass_on(self.pipeline.finish(), time.perf_counter())

    def tend(self, has_time_to_forecast: bool) -> None:
        """Call often. Starts a commit if one is due, and raises `Superseded` if the last found the state taken."""
        self._take_reports()
        self._report_outages()
        if not self._status.lag and not self.outputs.congested:
            idle_seconds = time.monotonic() - self._heard_at
            self._send(self.pipeline.release(idle_seconds) + self.pipeline.stream_silence.idle(self._silent_seconds))
        if self.positions.follow(self._source.jumps):
            self._has_changes = True
        self._end_orphans()
        if has_time_to_forecast and time.monotonic() >= self._publish_at:
            self.pipeline.publish_forecasts()
            self._publish_at = time.monotonic() + _PUBLISH_SECONDS
        self._view.refresh(self._rows)

        if self._committing and self._committing.done():
            self._await_commit()
        if not self._committing and self._commit_is_due():
            self._committing = self._committer.submit(self._commit, self._snapshot(), _PATIENCE_SECONDS)

    def prepare_reload(self, config: Config) -> Successor:
        """Do all that can fail. The shard works on as before unless `reload` follows, with no event between."""
        previous = self.pipeline
        pipeline = Pipeline(config, previous.shard, config.state_dir)
        # So that no event is scored under one config, and after a crash again under the other.
        self._await_commit()
        if self._has_changes:
            self._committing = self._committer.submit(self._commit, self._snapshot(), 0)
            self._await_commit()
        outputs = self.outputs.prepare(config)
        carry_over(previous, pipeline, self._checkpoints.keep if self._checkpoints else None)
        has_same_reports = (config.labels, config.fields) == (previous.config.labels, previous.config.fields)
        return Successor(pipeline, outputs, None if has_same_reports else ReportFeed(config, self._reports.position))

    def reload(self, successor: Successor) -> None:
        previous, self.pipeline = self.pipeline, successor.pipeline
        if successor.reports:
            self._reports.close()
            self._reports = successor.reports
        self.outputs.switch(self.pipeline, successor.outputs)
        if self.queue:
            self.queue.follow(self.pipeline)
        self._view = self._status.renew_shard(self._view, self.pipeline)
        still_open = {alert["incident"] for alert in self.pipeline.firing()}
        dropped = [alert for alert in previous.firing() if alert["incident"] not in still_open]
        how = "the config has changed"
        self._send([RaisedAlert(resolved(alert, "retired", how, alert["time"]), 0, 0) for alert in dropped])
        self._has_changes, self._commit_at = True, 0.0

    def close(self) -> None:
        """Commit for the last time. Raises if that fails, or if no checkpoint can carry the undelivered alerts."""
        try:
            if not self._checkpoints:
                self._send(self.pipeline.release(math.inf))  # no successor would
            self.outputs.hurry()
            self._await_commit()
            if not self._has_changes:
                return
            all_delivered = self._commit(self._snapshot(), _LAST_PATIENCE_SECONDS)
            if not all_delivered:
                self._report_undelivered()
        finally:
            self.abandon()

    def abandon(self) -> None:
        self._committer.shutdown()
        if self._orphans:
            self._orphans.journal.close()
        if self.wal:
            self.wal.close()
        self._reports.close()
        self.outputs.close()
        self._status.drop_shard(self._view)

    def _commit(self, snapshot: _Snapshot, patience_seconds: float) -> bool:
        """Returns whether all was delivered, so that the checkpoint carries no alert."""
        # 1. Deliver what was sent before the snapshot.
        flushed = self.outputs.flush(snapshot.receipt, patience_seconds)
        if self._checkpoints:
            # 2. Write what the state refers to, and then the state.
            self.pipeline.scorer.flush()
            live = snapshot.live | {"outputs": flushed}
            self._checkpoints.save({"id": self._id, "replaces": self._replaces, "model": snapshot.model, "live": live})
            self._view.saved()
        for call in snapshot.waiting:
            call()
        # 3. Show the files of scores that the checkpoint covers.
        self.outputs.settle(flushed)
        # 4. Tell the source.
        self._source.acknowledge(snapshot.acknowledged, self._id)
        # 5. Drop the alerts that the checkpoint covers from the journal.
        if self._orphans:
            self._orphans.checkpointed(snapshot.live["orphans"])
        return not flushed["undelivered"]

    def _fence(self) -> None:
        """A first checkpoint takes the number that any earlier owner would write next."""
        all_delivered = self._commit(self._snapshot(), patience_seconds=0)
        self._has_changes = not all_delivered
        self.outputs.sweep()

    def _commit_is_due(self) -> bool:
        is_urgent = self.outputs.need_checkpoint and not self._view.failing
        return self._has_changes and (is_urgent or time.monotonic() >= self._commit_at)

    def _snapshot(self) -> _Snapshot:
        self._has_changes = False
        self._commit_at = time.monotonic() + self.pipeline.config.state.every.total_seconds()
        live = {"rows": self._rows, "positions": self.positions.state(), "reports": self._reports.position}
        live["history_ends"] = list(self._history_ends.items())
        live["queries"] = self.queries
        live["proved_reading"] = self._proved_reading
        if self._orphans:
            live["orphans"] = self._orphans.state()
        live["queue"] = self.queue.state() if self.queue else self._unused_queue
        if self.wal:
            live["wal"] = self.wal.state()
        waiting, self._waiting = self._waiting, []
        model = export_model(self.pipeline) if self._checkpoints else {}
        receipt = self.outputs.receipt(self._rows, self.positions.redoing)
        return _Snapshot(model, live, receipt, self.positions.acknowledged, waiting)

    def _await_commit(self) -> None:
        committing, self._committing = self._committing, None
        if not committing:
            return
        try:
            all_delivered = committing.result()
        except Superseded:
            raise
        except (OSError, RunError) as error:
            log.error("A checkpoint failed, so no offset is committed; it will be tried again: %s", error)
            self._status.checkpoint_failures += 1
            self._has_changes = self._view.failing = True
            self._commit_at = time.monotonic() + _RETRY_SECONDS
            return
        if not all_delivered:
            self._has_changes = True  # so that another follows, and a restart does not send those alerts again
        self.pipeline.scorer.checkpoint_saved()
        if self.wal:
            self.wal.checkpoint_saved()

    def _report_undelivered(self) -> None:
        waiting = ", ".join(f"{count:,} for {name}" for name, count in self.outputs.backlogs.items() if count)
        if not self._checkpoints:
            raise RunError(f"not delivered: {waiting}. With a state.dir they would be kept for the next run")
        log.warning("Not delivered yet, and kept in the checkpoint: %s", waiting)

    def _pass_on(self, result: BatchResult, started: float) -> None:
        if result.watermark is not None:
            self._send(self.pipeline.stream_silence.heard(result.watermark, self._silent_seconds))
            self._heard_at = time.monotonic()
        self._advance(result)
        self._emit(result)
        self._status.count_batch(time.perf_counter() - started)

    def _emit(self, result: BatchResult) -> None:
        self.outputs.send(result)
        if self.queue:
            self.queue.record(result)
        self._status.observe(result)

    def _advance(self, result: BatchResult) -> None:
        if result.events:
            self._proved_reading = self._reading
        if result.taken:
            self._rows += len(result.taken)
            self.positions.advance(result)
            self._has_changes = True

    def _end_orphans(self) -> None:
        """Once all that an earlier owner may have read is scored. If the source cannot tell, when it has no more."""
        is_idle = not self._was_fed and not self._status.lag
        self._was_fed = False
        if self._orphans and not self.positions.redoing and (self.positions.knows_ends or is_idle):
            endings = self._orphans.endings(self.pipeline.firing, is_behind=self._status.lag > 0)
            self._send([RaisedAlert(alert, row=0, slot=0) for alert in endings])

    def _report_outages(self) -> None:
        """One shard speaks for the source, which is the worker's."""
        fault, now = self._source.fault, time.monotonic()
        if fault:
            self._unreadable_at = now
        else:
            self._readable_at = now
        if not fault or now - self._readable_at >= OUTAGE_SECONDS:
            self._send(self.pipeline.report_outages(fault if self._view is self._status.shards[0] else None))

    @property
    def _silent_seconds(self) -> float:
        """A stream that cannot be read is not silent."""
        return 0.0 if self._source.fault else time.monotonic() - max(self._heard_at, self._unreadable_at)

    def _send(self, raised: list[RaisedAlert]) -> None:
        if raised:
            self._emit(self.pipeline.result_of(raised))
            self._has_changes = True
            self._commit_at = 0.0  # no event would bring these again after a crash

    def _take_reports(self) -> None:
        if not self.pipeline.scorer.wants_reports:
            return
        reports = self._reports.take()
        if len(reports):
            if self.wal:
                self.wal.append({"reports": reports.tolist(), "read": self._reports.position})
            self.receive(reports)
