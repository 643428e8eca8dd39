"""Everything that one state sends out, and what a checkpoint must know of it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from detectors.state import State
from monitor.alerts.alert import SEVERITIES, stable_id
from monitor.config import connections
from monitor.config.schema import Config
from monitor.errors import RunError
from monitor.pipeline.pipeline import BatchResult, Pipeline
from monitor.runtime.live.score_table import score_table
from monitor.runtime.live.status import Status
from monitor.sinks.file import FileSink
from monitor.sinks.outbox import Outbox, Sink
from monitor.sinks.parquet import ParquetScores
from monitor.sinks.terminal import TerminalSink
from monitor.sinks.topic import ScoreTopicSink, TopicSink
from monitor.sources.kafka.port import REQUEST_SECONDS, Writer, client

log = logging.getLogger(__name__)

_DEAD_LETTERS, _SCORES = "dead letters", "scores"
_MAX_WAITING, _MAX_SCORE_ROWS = 250_000, 2_000_000
_REQUIRED_SECONDS = 10.0


@dataclass(frozen=True)
class Receipt:
    """How far the outputs had come at a checkpoint."""

    added: dict[str, int]
    marks: dict[str, Any]
    rows: int


class Writers:
    """A Kafka producer for each topic, which the shards of a process share."""

    def __init__(self, config: Config) -> None:
        self.of: Callable[[str], Writer] = cache(lambda topic: self._connect(config))

    @staticmethod
    def _connect(config: Config) -> Writer:
        assert config.source.kafka
        return client(config.source.kafka).writer(config.source.kafka)


class Outputs:
    def __init__(self, pipeline: Pipeline, state_id: str, saved: State, writers: Writers, status: Status) -> None:
        """`saved` is what `flush` gave the checkpoint that the pipeline comes from."""
        config = self._config = pipeline.config
        self._pipeline, self._writers = pipeline, writers
        self._marks = saved.get("marks", {})
        self._routes = {sink.name: SEVERITIES[SEVERITIES.index(sink.severity) :] for sink in config.alerts.to}
        sinks = {sink.name: self._alert_sink(sink) for sink in config.alerts.to}
        if topic := config.dead_letters.topic:
            sinks[_DEAD_LETTERS] = TopicSink(writers.of(topic), topic, REQUEST_SECONDS)
        else:
            sinks[_DEAD_LETTERS] = FileSink(config.dead_letter_file, self._marks.get(_DEAD_LETTERS))
        if topic := config.scores.topic:
            sinks[_SCORES] = ScoreTopicSink(writers.of(topic), topic, REQUEST_SECONDS)
        self._parquet = config.scores.parquet and ParquetScores(
            config.scores.parquet, state_id, saved.get("hidden", [])
        )
        self._outboxes = {
            name: Outbox(name, sink, partial(status.count_sink_failure, name), self._put_aside)
            for name, sink in sinks.items()
        }
        self._first_marks = self._present_marks()

    def resend(self, undelivered: dict[str, list[Any]], keep: Callable[[], str]) -> None:
        """Queue what a checkpoint carried. If a destination is gone, the others of its kind take its alerts."""
        for name, items in undelivered.items():
            alike = [each for each in self._outboxes if each.split()[0] == name.split()[0]]
            for heir in [name] if name in alike else alike:
                self._outboxes[heir].add(items)
            if not alike:
                log.warning(
                    "%s is gone from the config, and never got %d alerts. They stay in %s", name, len(items), keep()
                )

    def send(self, result: BatchResult) -> None:
        for name, severities in self._routes.items():
            self._outboxes[name].add([alert for alert in result.alerts if alert["severity"] in severities])
        letters = [{"id": stable_id(each["position"], each["content"])} | each for each in result.set_aside]
        self._outboxes[_DEAD_LETTERS].add(letters)
        if result.events and (self._parquet or _SCORES in self._outboxes):
            table = score_table(result, self._config, self._pipeline.tag_prefix)
            if self._parquet:
                self._parquet.add(table)
            if _SCORES in self._outboxes:
                self._outboxes[_SCORES].add([table])

    @property
    def backlogs(self) -> dict[str, int]:
        return {name: outbox.backlog for name, outbox in self._outboxes.items()}

    @property
    def need_checkpoint(self) -> bool:
        """Scores for Parquet wait in memory until the next one."""
        return bool(self._parquet and self._parquet.backlog > _MAX_SCORE_ROWS // 4)

    @property
    def congested(self) -> bool:
        """So much is waiting that the events had better wait at their source."""
        backlogs = self.backlogs
        scores = max(backlogs.pop(_SCORES, 0), self._parquet.backlog if self._parquet else 0)
        return scores > _MAX_SCORE_ROWS or max(backlogs.values()) > _MAX_WAITING

    def receipt(self, rows: int, redoing: bool) -> Receipt:
        """While `redoing` what a predecessor may have scored, the files may hold lines that are yet to come."""
        added = {name: outbox.added for name, outbox in self._outboxes.items()}
        return Receipt(added, self._first_marks if redoing else self._present_marks(), rows)

    def flush(self, receipt: Receipt, patience: float) -> State:
        """Make all up to the receipt durable, or raise. A network sink gets only `patience` seconds."""
        undelivered, started = {}, time.monotonic()
        for name, outbox in self._outboxes.items():
            seconds = patience if outbox.sink.may_lag else _REQUIRED_SECONDS
            if items := outbox.undelivered(receipt.added[name], started + seconds - time.monotonic()):
                if not outbox.sink.may_lag:
                    raise RunError(f"{name} has not taken all that it was sent")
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

    def _put_aside(self, item: Any, reason: str) -> None:
        log.error("An item was %s. It is in %s", reason, self._config.dead_letter_file)
        file = FileSink(self._config.dead_letter_file, None)
        file.deliver([{"id": stable_id(item["id"], reason), "reason": reason, "content": item}])
        file.sync()

    def _present_marks(self) -> dict[str, Any]:
        return {name: box.sink.mark for name, box in self._outboxes.items() if isinstance(box.sink, FileSink)}

    def _alert_sink(self, sink: connections.Sink) -> Sink:
        timeout = sink.timeout.total_seconds()
        if sink.terminal:
            return TerminalSink()
        if sink.file:
            return FileSink(sink.file, self._marks.get(sink.name))
        if sink.topic:
            return TopicSink(self._writers.of(sink.topic), sink.topic, timeout)
        from monitor.sinks import web

        if sink.alertmanager:
            firing = [alert for alert in self._pipeline.firing() if alert["severity"] in self._routes[sink.name]]
            return web.Alertmanager(sink.alertmanager, timeout, sink.hold.total_seconds(), firing)
        return web.Slack(sink.slack, timeout) if sink.slack else web.Webhook(str(sink.webhook), timeout)
