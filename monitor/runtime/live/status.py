"""What a live process knows of itself. The scoring thread writes it, and a scrape only reads."""

import bisect
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.runtime.counters import Counters
from monitor.runtime.live.config_watch import Trigger
from monitor.runtime.live.inbox import Inbox
from monitor.runtime.live.queue.incident_queue import IncidentQueue
from monitor.sinks.sink_status import SinkStatus
from monitor.sources.source import Source

BATCH_SECONDS_BOUNDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_STUCK_SECONDS = 120
_REFRESH_SECONDS = 0.05
_REST = 50  # times as long as the statistics took, so that many series cost scoring no more than few


class Reload(NamedTuple):
    """An attempt to apply the config file to the running monitor."""

    trigger: Trigger
    changed: list[str]
    """Dotted keys, without their values, which may be secret."""
    error: str | None = None
    """Why the old config runs on."""


class ShardView:
    """Statistics of one state. A state outlives processes, so its counters count from when this one took it up."""

    def __init__(self, pipeline: Pipeline, backlogs: Callable[[], dict[str, int]]) -> None:
        self.pipeline = pipeline
        self.backlogs = backlogs
        self.statistics = self.first = pipeline.statistics()
        self.records = 0
        self.queue: IncidentQueue | None = None
        self.fitted_at = dict.fromkeys(self.first.refits, time.time())
        self.saved_at: float | None = None
        self.failing = False
        self._refresh_at = 0.0

    def refresh(self, records: int) -> None:
        if time.monotonic() < self._refresh_at:
            return
        started = time.thread_time()
        earlier = self.statistics
        self.statistics = self.pipeline.statistics()
        self.records = records
        self._refresh_at = time.monotonic() + max(_REFRESH_SECONDS, _REST * (time.thread_time() - started))
        for name, refits in self.statistics.refits.items():
            if refits["done"] != earlier.refits[name]["done"]:
                self.fitted_at[name] = time.time()

    def saved(self) -> None:
        self.saved_at = time.time()
        self.failing = False

    def counts(self) -> Counter[tuple[str, str]]:
        """By what was counted and where: refits by detector, evictions by field, reports by outcome."""
        now, first = self.statistics, self.first
        counts = Counter(
            {("evictions", field): count - first.evictions[field] for field, count in now.evictions.items()}
        )
        counts.update({("reports", outcome): count - first.reports[outcome] for outcome, count in now.reports.items()})
        for name, refits in now.refits.items():
            counts.update({(event, name): count - first.refits[name][event] for event, count in refits.items()})
        return counts


class Status:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.counters = Counters(config.alerts.threshold)
        self.observers: list[Callable[[BatchResult], None]] = []
        """Called on the scoring thread."""
        self.on_reload: list[Callable[[Reload], None]] = []
        """Likewise. If the reload was applied, `config` and the shards' pipelines are the new ones by then."""
        self.on_take_up: list[Callable[[Pipeline], None]] = []
        """Likewise, with each state that this process starts to work on."""
        self.on_hand_over: list[Callable[[Pipeline], None]] = []
        """Likewise, with each that it gives up."""
        self.reloads = Counter(applied=0, refused=0)
        self.last_reload_worked = True
        self.inbox = Inbox()
        self.api_refusals: Counter[str] = Counter()
        """By HTTP status. The API's thread writes it."""
        self.started = False
        self.source: Source | None = None
        self.lag = self.checkpoint_failures = 0
        self.sinks: defaultdict[str, SinkStatus] = defaultdict(SinkStatus)
        self.event_delay: float | None = None
        self.batches = [0] * (len(BATCH_SECONDS_BOUNDS) + 1)
        self.batch_seconds = 0.0
        # Replaced as one, so that a scrape never counts a shard twice.
        self._shards: tuple[tuple[ShardView, ...], Counter[tuple[str, str]]] = (), Counter()
        self.heartbeat()

    @property
    def shards(self) -> tuple[ShardView, ...]:
        return self._shards[0]

    @property
    def ready(self) -> bool:
        return self.unready_because is None

    @property
    def unready_because(self) -> str | None:
        """Safe to show to anyone: the cause of a source's fault is in its alert."""
        if self.source and self.source.fault:
            return "the source cannot be read"
        return None if self.started else "starting"

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._beat_at < _STUCK_SECONDS

    def heartbeat(self) -> None:
        self._beat_at = time.monotonic()

    def count_batch(self, seconds: float) -> None:
        self.batches[bisect.bisect_left(BATCH_SECONDS_BOUNDS, seconds)] += 1
        self.batch_seconds += seconds

    def observe(self, result: BatchResult) -> None:
        self.counters.add(result)
        for observer in self.observers:
            observer(result)
        if result.events and self.config.fields.time:
            self.event_delay = time.time() - int(result.events.time[-1]) / SECOND

    def note_reload(self, reload: Reload) -> None:
        self.last_reload_worked = reload.error is None
        self.reloads["applied" if self.last_reload_worked else "refused"] += 1
        for observer in self.on_reload:
            observer(reload)

    def counts(self) -> Counter[tuple[str, str]]:
        views = self._shards[0]
        counts = self._shards[1].copy()
        for view in views:
            counts.update(view.counts())
        return counts

    def add_shard(self, pipeline: Pipeline, backlogs: Callable[[], dict[str, int]]) -> ShardView:
        view = ShardView(pipeline, backlogs)
        self._shards = (*self.shards, view), self._shards[1]
        for observer in self.on_take_up:
            observer(pipeline)
        return view

    def renew_shard(self, view: ShardView, pipeline: Pipeline) -> ShardView:
        """Its state has passed to another pipeline."""
        view.statistics = view.pipeline.statistics()
        renewed = ShardView(pipeline, view.backlogs)
        renewed.records = view.records
        renewed.saved_at = view.saved_at
        renewed.failing = view.failing
        renewed.queue = view.queue
        renewed.fitted_at = {name: view.fitted_at.get(name, now) for name, now in renewed.fitted_at.items()}
        self._replace_shard(view, renewed)
        return renewed

    def drop_shard(self, view: ShardView) -> None:
        self._replace_shard(view)
        for observer in self.on_hand_over:
            observer(view.pipeline)

    def _replace_shard(self, view: ShardView, *successors: ShardView) -> None:
        retired = view.counts()
        retired.update(self._shards[1])
        self._shards = (*(each for each in self.shards if each is not view), *successors), retired
