"""Applies a changed config to a running monitor, between two batches."""

import contextlib
import logging
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from monitor.config.changes import changed_keys, needing_a_restart
from monitor.config.schema import Config
from monitor.config.secrets import redact
from monitor.errors import InputError, RunError, Superseded
from monitor.pipeline.dropped_incidents import endings_of_dropped
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import carry_over
from monitor.runtime.configure import load_config
from monitor.runtime.live.config_watch import ConfigWatch
from monitor.runtime.live.outputs import OutputsChange
from monitor.runtime.live.report_feed import ReportFeed
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Reload, Status
from monitor.sources.source import Source

log = logging.getLogger(__name__)


class Successor(NamedTuple):
    """What a shard needs to go on under a new config."""

    pipeline: Pipeline
    outputs: OutputsChange
    reports: ReportFeed


class Reloader:
    """Call `look` often, and then `apply`. Either all shards take the new config, or none does."""

    def __init__(self, watch: ConfigWatch | None, source: Source, status: Status) -> None:
        self._watch = watch
        self._source = source
        self._status = status
        self._attempt = Reload("signal", [])
        self._waiting: Config | None = None

    def look(self) -> None:
        if not self._watch or self._waiting or not (trigger := self._watch.trigger()):
            return
        self._attempt = Reload(trigger, [])
        with self._refusing():
            config = load_config(self._watch.path)
            self._attempt = Reload(trigger, changed_keys(self._status.config, config))
            if fixed := needing_a_restart(self._attempt.changed):
                raise InputError(f"only a restart can change {', '.join(fixed)}")
            self._waiting = config

    @property
    def must_read_anew(self) -> bool:
        """Whether a config waits that reads or decodes otherwise, so that no record may be under way at the change."""
        old, new = self._status.config, self._waiting
        return new is not None and _reading(old) != _reading(new)

    def apply(self, shards: Sequence[Shard]) -> None:
        """The config that waits, if one does."""
        config, self._waiting = self._waiting, None
        if not config:
            return
        started = time.monotonic()
        if self._attempt.changed or self._attempt.trigger == "signal":  # which also reads the lists again
            successors = self._prepare(config, shards)
            if successors is None:
                return
            for shard, successor in zip(shards, successors, strict=True):
                _switch(shard, successor)
            self._source.take_settings(config.source)
            self._status.config = config
            self._status.counters.threshold = config.alerts.threshold
        changed = ", ".join(self._attempt.changed) or "nothing"
        log.info("Reloaded the config in %.2f s. Changed: %s", time.monotonic() - started, changed)
        self._status.note_reload(self._attempt)

    def _prepare(self, config: Config, shards: Sequence[Shard]) -> list[Successor] | None:
        """None if the config is refused."""
        with self._refusing(), contextlib.ExitStack() as on_failure:
            self._source.try_settings(config.source)
            self._read_fields_of(config)
            on_failure.callback(self._read_fields_of, self._status.config)
            successors = []
            for shard in shards:
                self._status.heartbeat()
                successors.append(_successor(shard, config))
                if successors[-1].reports is not shard.reports:
                    on_failure.callback(successors[-1].reports.close)
            on_failure.pop_all()
            return successors
        return None

    def _read_fields_of(self, config: Config) -> None:
        self._source.choose_fields(config.fields.columns, optional_fields(config))

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Superseded:
            raise
        except Exception as error:  # nothing has changed yet, so whatever went wrong, the old config still works
            is_a_fault = not isinstance(error, InputError | RunError | OSError)
            reason = redact(str(error))
            log.error("The config was not reloaded, and the old one runs on: %s", reason, exc_info=is_a_fault)
            self._status.note_reload(self._attempt._replace(error=reason))


def _successor(shard: Shard, config: Config) -> Successor:
    """Do all that can fail. The shard works on as before unless `_switch` follows, with no event between."""
    previous = shard.pipeline
    pipeline = Pipeline(config, previous.shard, config.state_dir)
    shard.committer.commit_now()  # so that no event is scored under one config, and after a crash again under the other
    outputs = shard.outputs.prepare(config)
    carry_over(previous, pipeline, shard.checkpoints.keep if shard.checkpoints else None)
    has_same_reports = (config.labels, config.fields) == (previous.config.labels, previous.config.fields)
    reports = shard.reports if has_same_reports else ReportFeed(config, shard.reports.position)
    return Successor(pipeline, outputs, reports)


def _switch(shard: Shard, successor: Successor) -> None:
    previous = shard.pipeline
    shard.switch(*successor)
    endings = endings_of_dropped(previous.incidents.firing(with_members=True), shard.pipeline, "the config has changed")
    shard.send(endings + shard.pipeline.incidents.end_muted())


def _reading(config: Config) -> tuple[object, ...]:
    return config.source, config.fields, optional_fields(config)


def optional_fields(config: Config) -> list[str]:
    return [config.labels.column] if config.labels and config.labels.column else []
