"""Everything that one state sends out, and what a checkpoint must know of it."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from detectors.state import State
from monitor.alerts.alert import Alert, stable_id
from monitor.common.wording import counted
from monitor.config.connections import SinkSettings
from monitor.config.schema import Config
from monitor.errors import RunError
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.runtime.live.orphans import Orphans
from monitor.runtime.live.score_table import score_table
from monitor.runtime.live.status import Status
from monitor.sinks.file import DeadLetterFileSink, FileSink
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
_HAND_OVER_SECONDS = 1.0  # for a delivery under way to a sink that a reload closes; a slower one is sent again

_Wanted = tuple[type[Sink], SinkSettings]


@dataclass(frozen=True)
class Receipt:
    """How far the outputs had come at a checkpoint."""

    added: dict[str, int]
    marks: dict[str, Any]
    rows: int


class OutputsChange(NamedTuple):
    sinks: dict[str, Sink]
    """The new ones, and those whose settings have changed."""
    parquet: ParquetScores | None


class Outputs:
    def __init__(
        self, pipeline: Pipeline, state_id: str, saved: State, source: Source, status: Status, orphans: Orphans | None
    ) -> None:
        """`saved` is what `flush` gave the checkpoint that the pipeline comes from."""
        self._pipeline = pipeline
        self._config = pipeline.config
        self._state_id = state_id
        self._source = source
        self._status = status
        self._orphans = orphans
        self._destinations = {settings.name: settings for settings in self._config.alerts.to}
        sinks = self._open_sinks(_wanted_sinks(self._config), saved.get("marks", {}))
        self._outboxes = {name: self._outbox(name, sink) for name, sink in sinks.items()}
        self._first_marks = self._present_marks()
        self._parquet = None
        if folder := self._config.scores.parquet:
            self._parquet = ParquetScores(folder, state_id, saved.get("hidden", []))

    def send(self, result: BatchResult) -> None:
        alerts = result.alerts
        if alerts:
            if self._orphans:
                self._orphans.note(alerts)
            for name in self._destinations:
                self._outboxes[name].add(self._taken_by(name, alerts))
        if result.set_aside:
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
            if orphans := self._hand_on(name, items, self._outboxes):
                message = "%s never got %d alerts, which no destination of its kind takes now. They stay in %s"
                log.warning(message, name, len(orphans), keep_checkpoint())

    def prepare(self, config: Config) -> OutputsChange:
        """Open what a new config adds or alters. Nothing is sent there until `switch`."""
        present = _wanted_sinks(self._config)
        changed = {name: each for name, each in _wanted_sinks(config).items() if each != present.get(name)}
        parquet = self._parquet
        if config.scores.parquet != self._config.scores.parquet:
            if parquet and parquet.backlog:
                raise RunError("scores.parquet cannot change while checkpoints fail, since scores wait for one")
            parquet = ParquetScores(config.scores.parquet, self._state_id, []) if config.scores.parquet else None
        return OutputsChange(self._open_sinks(changed, self._present_marks()), parquet)

    def switch(self, pipeline: Pipeline, change: OutputsChange) -> None:
        """Destinations that stay as they were keep their queues. What waited for the others passes to new ones."""
        self._pipeline = pipeline
        self._config = pipeline.config
        self._parquet = change.parquet
        self._destinations = {settings.name: settings for settings in self._config.alerts.to}
        unchanged = _wanted_sinks(self._config).keys() - change.sinks.keys()
        retired = {name: outbox for name, outbox in self._outboxes.items() if name not in unchanged}
        for outbox in retired.values():
            outbox.close()
        leftovers = {name: outbox.leftovers(_HAND_OVER_SECONDS) for name, outbox in retired.items()}

        opened = {name: self._outbox(name, sink) for name, sink in change.sinks.items()}
        self._outboxes = {name: outbox for name, outbox in self._outboxes.items() if name in unchanged} | opened
        self._first_marks = self._present_marks() | self._first_marks
        for name, items in leftovers.items():
            if orphans := self._hand_on(name, items, opened):
                self._outboxes[_DEAD_LETTERS].add(_letters(orphans, f"not delivered to {name} before a reload"))
                log.warning("%s never got %d alerts, which are now among the dead letters", name, len(orphans))
        self.hurry()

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

    def _await_journal(self) -> None:
        if self._orphans:
            self._orphans.journal.await_writes()

    def _open_sinks(self, wanted: dict[str, _Wanted], marks: dict[str, Any]) -> dict[str, Sink]:
        firing = self._pipeline.incidents.firing()
        return {
            name: sink(settings, SinkContext(self._source, marks.get(name), _taken(sink, settings, firing)))
            for name, (sink, settings) in wanted.items()
        }

    def _outbox(self, name: str, sink: Sink) -> Outbox:
        return Outbox(name, sink, self._status.sinks[name], self._put_aside, before_delivery=self._await_journal)

    def _taken_by(self, destination: str, alerts: list[Alert]) -> list[Alert]:
        settings = self._destinations[destination]
        return _taken(SINKS[settings.kind], settings, alerts)

    def _hand_on(self, name: str, items: list[Any], candidates: Collection[str]) -> list[Alert]:
        """Queue them for this destination, or else for the candidates of its kind. Returns those that none takes."""
        if name in (_DEAD_LETTERS, _SCORES):
            if name in self._outboxes:
                self._outboxes[name].add(items)
            return []
        kind = name.split()[0]
        of_its_kind = [each for each, settings in self._destinations.items() if settings.kind == kind]
        heirs = [name] if name in self._destinations else [each for each in of_its_kind if each in candidates]
        handed_on: set[str] = set()
        for heir in heirs:
            taken = self._taken_by(heir, items)
            self._outboxes[heir].add(taken)
            handed_on.update(alert["id"] for alert in taken)
        return [alert for alert in items if alert["id"] not in handed_on]

    def _put_aside(self, items: Sequence[Any], reason: str) -> None:
        path = self._config.dead_letter_file
        log.error("%s set aside in %s, %s", counted(len(items), "item"), path, reason)
        file = DeadLetterFileSink(FileSink.Settings(file=path), SinkContext())
        file.deliver(_letters(items, reason))
        file.sync()

    def _present_marks(self) -> dict[str, Any]:
        return {name: outbox.sink.mark for name, outbox in self._outboxes.items() if outbox.sink.mark is not None}


def _wanted_sinks(config: Config) -> dict[str, _Wanted]:
    wanted: dict[str, _Wanted] = {settings.name: (SINKS[settings.kind], settings) for settings in config.alerts.to}
    if topic := config.dead_letters.topic:
        wanted[_DEAD_LETTERS] = TopicSink, TopicSink.Settings(topic=topic)
    else:
        wanted[_DEAD_LETTERS] = DeadLetterFileSink, FileSink.Settings(file=config.dead_letter_file)
    if topic := config.scores.topic:
        wanted[_SCORES] = ScoreTopicSink, TopicSink.Settings(topic=topic)
    return wanted


def _taken(sink: type[Sink], settings: SinkSettings, alerts: list[Alert]) -> list[Alert]:
    if sink.pages:
        alerts = [alert for alert in alerts if not alert.get("group")]
    return [alert for alert in alerts if settings.takes(alert["severity"])]


def _letters(items: Sequence[Any], reason: str) -> list[dict[str, Any]]:
    return [{"id": stable_id(item, reason), "reason": reason, "content": item} for item in items]


def _await_delivery(outbox: Outbox, added: int) -> None:
    while outbox.undelivered(added, _REQUIRED_SECONDS):
        if not outbox.is_moving(_REQUIRED_SECONDS):
            raise RunError(f"{outbox.name} has not taken all that it was sent")
