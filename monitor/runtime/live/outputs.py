"""Everything that one state sends out, and what a checkpoint must know of it."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from detectors.state import State
from monitor.alerts.alert import Alert, stable_id
from monitor.common.wording import counted
from monitor.errors import RunError
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.runtime.live.score_table import score_table
from monitor.runtime.live.status import Status
from monitor.sinks.file import FileSink
from monitor.sinks.outbox import Outbox
from monitor.sinks.parquet import ParquetScores
from monitor.sinks.registry import SINKS
from monitor.sinks.sink import Sink, SinkContext
from monitor.sinks.topic import ScoreTopicSink, TopicSink
from monitor.sources.source import Source

log = logging.getLogger(__name__)

_DEAD_LETTERS = "dead letters"
_SCORES = "scores"
_MAX_WAITING = 250_000  # items for one sink, beyond which reading pauses
_MAX_SCORE_ROWS = 2_000_000  # likewise
_REQUIRED_SECONDS = 10.0  # without progress, for which a checkpoint waits for a sink that may not lag
_MOVING_SECONDS = 3.0  # without progress, after which a sink no longer counts as catching up


@dataclass(frozen=True)
class Receipt:
    """How far the outputs had come at a checkpoint."""

    added: dict[str, int]
    marks: dict[str, Any]
    rows: int


class Outputs:
    def __init__(self, pipeline: Pipeline, state_id: str, saved: State, source: Source, status: Status) -> None:
        """`saved` is what `flush` gave the checkpoint that the pipeline comes from."""
        self._pipeline, self._config = pipeline, pipeline.config
        self._destinations = {settings.name: settings for settings in self._config.alerts.to}
        self._outboxes = {
            name: Outbox(name, sink, status.sinks[name], self._put_aside)
            for name, sink in self._open_sinks(source, saved.get("marks", {})).items()
        }
        self._first_marks = self._present_marks()
        self._parquet = None
        if folder := self._config.scores.parquet:
            self._parquet = ParquetScores(folder, state_id, saved.get("hidden", []))

    def send(self, result: BatchResult) -> None:
        alerts = result.alerts
        for name in self._destinations:
            self._outboxes[name].add(self._taken_by(name, alerts))
        letters = [{"id": stable_id(each["position"], each["content"])} | each for each in result.set_aside]
        self._outboxes[_DEAD_LETTERS].add(letters)
        if result.events and (self._parquet or _SCORES in self._outboxes):
            table = score_table(result, self._config, self._pipeline.tag_prefix)
            if self._parquet:
                self._parquet.add(table)
            if _SCORES in self._outboxes:
                self._outboxes[_SCORES].add([table])

    def resend(self, undelivered: dict[str, list[Any]], keep_checkpoint: Callable[[], str]) -> None:
        """Queue what a checkpoint carried. If a destination is gone, the others of its kind take its alerts."""
        for name, items in undelivered.items():
            if name == _DEAD_LETTERS:
                self._outboxes[name].add(items)
                continue
            orphans = {alert["id"] for alert in items}
            for heir in self._heirs(name):
                taken = self._taken_by(heir, items)
                self._outboxes[heir].add(taken)
                orphans.difference_update(alert["id"] for alert in taken)
            if orphans:
                message = "%s never got %d alerts, which no destination of its kind takes now. They stay in %s"
                log.warning(message, name, len(orphans), keep_checkpoint())

    @property
    def backlogs(self) -> dict[str, int]:
        return {name: outbox.backlog for name, outbox in self._outboxes.items()}

    @property
    def need_checkpoint(self) -> bool:
        """Scores for Parquet wait in memory until the next one."""
        return self._parquet is not None and self._parquet.backlog > _MAX_SCORE_ROWS // 4

    @property
    def congested(self) -> bool:
        """So much is waiting that the events had better wait at their source."""
        backlogs = self.backlogs
        scores = max(backlogs.pop(_SCORES, 0), self._parquet.backlog if self._parquet else 0)
        return scores > _MAX_SCORE_ROWS or max(backlogs.values()) > _MAX_WAITING

    @property
    def catching_up(self) -> bool:
        return any(outbox.is_moving(_MOVING_SECONDS) for outbox in self._outboxes.values())

    def receipt(self, rows: int, redoing: bool) -> Receipt:
        """While `redoing` what a predecessor may have scored, the files may hold lines that are yet to come."""
        added = {name: outbox.added for name, outbox in self._outboxes.items()}
        return Receipt(added, self._first_marks if redoing else self._present_marks(), rows)

    def flush(self, receipt: Receipt, patience_seconds: float) -> State:
        """Make all up to the receipt durable, or raise. A sink that may lag is waited for only so long."""
        deadline = time.monotonic() + patience_seconds
        undelivered = {}
        for name, outbox in self._outboxes.items():
            if not outbox.sink.may_lag:
                _await_delivery(outbox, receipt.added[name])
            elif items := outbox.undelivered(receipt.added[name], deadline - time.monotonic()):
                undelivered[name] = items
            outbox.sink.sync()
        hidden = self._parquet.write(receipt.rows) if self._parquet else []
        return {"marks": receipt.marks, "undelivered": undelivered, "hidden": hidden}

    def settle(self, flushed: State) -> None:
        """The checkpoint that holds what `flush` gave is durable."""
        if self._parquet:
            self._parquet.show(flushed["hidden"])

    def sweep(self) -> None:
        if self._parquet:
            self._parquet.sweep()

    def hurry(self) -> None:
        for outbox in self._outboxes.values():
            outbox.hurry()

    def close(self) -> None:
        for outbox in self._outboxes.values():
            outbox.close()

    def _open_sinks(self, source: Source, marks: dict[str, Any]) -> dict[str, Sink]:
        config, firing = self._config, self._pipeline.firing()
        sinks = {}
        for name, settings in self._destinations.items():
            context = SinkContext(source, marks.get(name), self._taken_by(name, firing))
            sinks[name] = SINKS[settings.kind](settings, context)
        if topic := config.dead_letters.topic:
            sinks[_DEAD_LETTERS] = TopicSink(TopicSink.Settings(topic=topic), SinkContext(source))
        else:
            sinks[_DEAD_LETTERS] = self._dead_letter_file(marks.get(_DEAD_LETTERS))
        if topic := config.scores.topic:
            sinks[_SCORES] = ScoreTopicSink(TopicSink.Settings(topic=topic), SinkContext(source))
        return sinks

    def _dead_letter_file(self, mark: Any = None) -> FileSink:
        return FileSink(FileSink.Settings(file=self._config.dead_letter_file), SinkContext(mark=mark))

    def _taken_by(self, destination: str, alerts: list[Alert]) -> list[Alert]:
        settings = self._destinations[destination]
        if SINKS[settings.kind].pages:
            alerts = [alert for alert in alerts if not alert.get("group")]
        return [alert for alert in alerts if settings.takes(alert["severity"])]

    def _heirs(self, destination: str) -> list[str]:
        if destination in self._destinations:
            return [destination]
        kind = destination.split()[0]
        return [name for name, settings in self._destinations.items() if settings.kind == kind]

    def _put_aside(self, items: Sequence[Any], reason: str) -> None:
        log.error("%s set aside in %s, %s", counted(len(items), "item"), self._config.dead_letter_file, reason)
        file = self._dead_letter_file()
        file.deliver([{"id": stable_id(item, reason), "reason": reason, "content": item} for item in items])
        file.sync()

    def _present_marks(self) -> dict[str, Any]:
        return {name: outbox.sink.mark for name, outbox in self._outboxes.items() if outbox.sink.mark is not None}


def _await_delivery(outbox: Outbox, added: int) -> None:
    while outbox.undelivered(added, _REQUIRED_SECONDS):
        if not outbox.is_moving(_REQUIRED_SECONDS):
            raise RunError(f"{outbox.name} has not taken all that it was sent")
