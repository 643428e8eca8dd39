"""One state at work: a whole stream's, or one partition's."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.alerts.alert import RaisedAlert
from monitor.alerts.incidents import LabelTest
from monitor.decode.events import Events
from monitor.fraud.labels.reports import REPORT
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.pipeline.saved_model import export_model
from monitor.runtime.history import in_runs
from monitor.runtime.live.committer import Committer, Snapshot
from monitor.runtime.live.inbox import Verdict
from monitor.runtime.live.lost_incidents import in_order_of_need
from monitor.runtime.live.orphans import Orphans
from monitor.runtime.live.outputs import Outputs, OutputsChange
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.probation import reading_settings
from monitor.runtime.live.queue.incident_queue import IncidentQueue
from monitor.runtime.live.recovery import Recovered
from monitor.runtime.live.report_feed import ReportFeed
from monitor.runtime.live.status import Status
from monitor.runtime.live.write_ahead_log import WriteAheadLog
from monitor.sources.source import Source
from monitor.stream.watermark import UNSET

OUTAGE_SECONDS = 5.0  # that a source must be unreadable before it alerts
_PUBLISH_SECONDS = 0.5


class Shard:
    def __init__(self, recovered: Recovered, positions: Positions, source: Source, status: Status) -> None:
        self.pipeline = recovered.pipeline
        self.positions = positions
        self._source = source
        self._status = status
        self.checkpoints = recovered.checkpoints
        self._rows: int = recovered.live.get("rows", 0)
        self._history_ends: dict[int, int] = dict(recovered.live.get("history_ends", ()))
        self.queries: dict[str, str] = recovered.live.get("queries", {})
        """By name, those of a Prometheus source whose history has been learned."""
        self._reading = reading_settings(self.pipeline.config)
        self._proved_reading: str = recovered.live.get("proved_reading", self._reading)

        self.committer = Committer(self, recovered, source, status)
        self._heard_at = self._publish_at = time.monotonic()
        self._readable_at = self._unreadable_at = self._heard_at

        config = self.pipeline.config
        saved_queue = recovered.live.get("queue")
        self.queue = IncidentQueue(self.pipeline, saved_queue) if config.api else None
        self._unused_queue = None if self.queue else saved_queue  # kept for when the API is on again
        self.wal = WriteAheadLog(config, recovered.live.get("wal")) if config.source.is_inline else None

        self._was_fed = True  # since the last `tend`
        self.orphans: Orphans | None = None
        if self.checkpoints:
            self.orphans = Orphans(self.checkpoints.journal(), recovered.live.get("orphans", {}))
        self.reports = ReportFeed(self.pipeline.config, recovered.live.get("reports"))
        saved_outputs = recovered.live.get("outputs", {})
        self.outputs = Outputs(self.pipeline, recovered.id, saved_outputs, source, status, self.orphans)
        self.view = status.add_shard(self.pipeline, lambda: self.outputs.backlogs)
        self.view.queue = self.queue
        try:
            if self.checkpoints:
                self.outputs.resend(saved_outputs.get("undelivered", {}), self.checkpoints.keep)
            self.send(recovered.endings + self.pipeline.incidents.end_muted())
            self.committer.fence()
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
            ended = self.pipeline.incidents.end_by_verdict(verdict.incident, accept_level=not is_fraud)
            self._emit(self.pipeline.result_of(ended))

    def retire(self, is_gone: LabelTest) -> None:
        self.send(self.pipeline.retire(is_gone))
        self.committer.note_change()

    def receive(self, reports: Array) -> None:
        self.pipeline.scorer.receive(reports)
        self.committer.note_change()

    def read_reports_from(self, position: State) -> None:
        self.reports.close()
        self.reports = ReportFeed(self.pipeline.config, position)

    def finish(self) -> None:
        """The input has ended for good."""
        self._pass_on(self.pipeline.finish(), time.perf_counter())

    def tend(self, has_time_to_forecast: bool) -> None:
        """Call often. Starts a commit if one is due, and raises `Superseded` if the last found the state taken."""
        self._take_reports()
        self._report_outages()
        if not self._status.lag and not self.outputs.congested:
            idle_seconds = time.monotonic() - self._heard_at
            self.send(self.pipeline.release(idle_seconds) + self.pipeline.stream_silence.idle(self._silent_seconds))
        if self.positions.follow(self._source.jumps):
            self.committer.note_change()
        self._end_orphans()
        if has_time_to_forecast and time.monotonic() >= self._publish_at:
            self.pipeline.publish_forecasts()
            self._publish_at = time.monotonic() + _PUBLISH_SECONDS
        self.view.refresh(self._rows)
        self.committer.tend()

    def switch(self, pipeline: Pipeline, outputs: OutputsChange, reports: ReportFeed) -> None:
        """Go on under another config, with a pipeline to which the state has been carried over."""
        self.pipeline = pipeline
        if reports is not self.reports:
            self.reports.close()
            self.reports = reports
        self.outputs.switch(pipeline, outputs)
        if self.queue:
            self.queue.follow(pipeline)
        self.view = self._status.renew_shard(self.view, pipeline)
        self.committer.commit_soon()

    def send(self, raised: list[RaisedAlert]) -> None:
        """Alerts that came between two batches."""
        if raised:
            self._emit(self.pipeline.result_of(raised))
            self.committer.commit_soon()  # no event would bring these again after a crash

    def close(self) -> None:
        """Commit for the last time. Raises if that fails, or if no checkpoint can carry the undelivered alerts."""
        try:
            if not self.checkpoints:
                self.send(self.pipeline.release(math.inf))  # no successor would
            self.outputs.hurry()
            self.committer.commit_last()
        finally:
            self.abandon()

    def abandon(self) -> None:
        self.committer.close()
        if self.orphans:
            self.orphans.journal.close()
        if self.wal:
            self.wal.close()
        self.reports.close()
        self.outputs.close()
        self._status.drop_shard(self.view)

    def snapshot(self) -> Snapshot:
        live = {"rows": self._rows, "positions": self.positions.state(), "reports": self.reports.position}
        live["history_ends"] = list(self._history_ends.items())
        live["queries"] = self.queries
        live["proved_reading"] = self._proved_reading
        if self.orphans:
            live["orphans"] = self.orphans.state()
        live["queue"] = self.queue.state() if self.queue else self._unused_queue
        if self.wal:
            live["wal"] = self.wal.state()
        model = export_model(self.pipeline) if self.checkpoints else {}
        receipt = self.outputs.receipt(self._rows, self.positions.redoing)
        firing = self.pipeline.incidents.firing(with_members=True) if self._source.keeps_incidents else []
        return Snapshot(model, live, receipt, self.positions.acknowledged, in_order_of_need(firing))

    def checkpoint_saved(self) -> None:
        self.pipeline.scorer.checkpoint_saved()
        if self.wal:
            self.wal.checkpoint_saved()

    def _pass_on(self, result: BatchResult, started: float) -> None:
        if result.watermark is not None:
            self.send(self.pipeline.stream_silence.heard(result.watermark, self._silent_seconds))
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
            self.committer.note_change()

    def _end_orphans(self) -> None:
        """Once all that an earlier owner may have read is scored. If the source cannot tell, when it has no more."""
        is_idle = not self._was_fed and not self._status.lag
        self._was_fed = False
        if self.orphans and not self.positions.redoing and (self.positions.knows_ends or is_idle):
            endings = self.orphans.endings(self.pipeline.incidents.firing, is_behind=self._status.lag > 0)
            self.send([RaisedAlert(alert, row=0, slot=0) for alert in endings])

    def _report_outages(self) -> None:
        """One shard speaks for the source, which is the worker's."""
        fault = self._source.fault
        now = time.monotonic()
        if fault:
            self._unreadable_at = now
        else:
            self._readable_at = now
        if not fault or now - self._readable_at >= OUTAGE_SECONDS:
            self.send(self.pipeline.report_outages(fault if self.view is self._status.shards[0] else None))

    @property
    def _silent_seconds(self) -> float:
        """A stream that cannot be read is not silent."""
        return 0.0 if self._source.fault else time.monotonic() - max(self._heard_at, self._unreadable_at)

    def _take_reports(self) -> None:
        if not self.pipeline.scorer.wants_reports:
            return
        reports = self.reports.take()
        if len(reports):
            if self.wal:
                self.wal.append({"reports": reports.tolist(), "read": self.reports.position})
            self.receive(reports)
