"""The live source: history first, and then each step as it falls due."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from monitor.common.wording import SECOND, timestamp
from monitor.sources.batch import Batch
from monitor.sources.prometheus.pages import Page
from monitor.sources.prometheus.prefetch import prefetched
from monitor.sources.prometheus.settings import PrometheusSettings
from monitor.sources.source import Assignment, Progress, Source

if TYPE_CHECKING:
    from monitor.sources.prometheus.reader import Reader

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60.0
"""With a failing server, where the run is meant to end."""
_TRIAL_SECONDS = 10.0  # for a query that a reload brings; scoring waits meanwhile


class PrometheusSource(Source):
    """An offset is a time in seconds, so a restart goes on with the step after the checkpoint's last."""

    Settings = PrometheusSettings
    settings: PrometheusSettings

    def run(self, consume: Callable[[Assignment], None]) -> None:
        settings = self.settings
        now = time.time()
        history_end = int(now - settings.delay_seconds) // settings.step_seconds * settings.step_seconds + 1
        start = self.history_start(history_end)
        # Not the URL: a time means the same on any server.
        stream: list[str | None] = [settings.kind, str(settings.step_seconds), *settings.shard_by]
        self._new_state_start = start
        self._history_end = history_end
        ends = {0: history_end}
        consume(Assignment(stream, starts={0: start}, ends=ends, history_ends=ends, has_all_history=True))

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        stop_at_end = self.context.stop_at_end
        step = self.settings.step_seconds
        reader = _reader(self.settings, self._patience_seconds)
        start = progress.offsets[0]
        reached = start - 1
        has_caught_up = False
        unanswered_before = self.unanswered
        if start == self._new_state_start:
            span = timestamp(start * SECOND), timestamp(self._history_end * SECOND - SECOND)
            log.info("Reading the history of %s from %s to %s. It pages nobody", self.settings.name, *span)
        else:
            log.info("Reading %s from %s", self.settings.name, timestamp(start * SECOND))
        try:
            end = reader.newest_step() if stop_at_end else math.inf
            for page in prefetched(reader.pages(start, end, is_proven=progress.has_events)):
                self.fault = reader.fault
                self.unanswered = unanswered_before + reader.unanswered
                if page:
                    reached = page.last
                    self.undefined += page.undefined
                steps_behind = max(math.ceil((reader.newest_step() - reached) / step), 0)
                self.lag = steps_behind * max(reader.series // self.settings.shards, 1)
                yield from self._batches(page)
                if page and not steps_behind and not has_caught_up:
                    has_caught_up = True
                    log.info("Up to date, with %d series", len(page.names))
        finally:
            reader.stop.set()

    def history_start(self, end: int) -> int:
        return max(end - int(self.settings.history.total_seconds()), 0)

    def read_queries(self, names: Collection[str], start: int, end: int) -> Iterator[list[Batch]]:
        """As `read`, for a span that the other queries have already passed."""
        reader = _reader(self.settings.with_only(names), self._patience_seconds)
        try:
            for page in prefetched(reader.pages(start, end, is_proven=True)):
                self.fault = reader.fault
                self.lag = max(reader.series, 1)
                yield from self._batches(page)
        finally:
            reader.stop.set()

    def try_settings(self, settings: PrometheusSettings) -> None:
        """Only the server can tell a wrong query."""
        if untried := [query.name for query in settings.queries if query not in self.settings.queries]:
            reader = _reader(settings.with_only(untried), _TRIAL_SECONDS)
            reader.try_step(reader.newest_step())

    def take_settings(self, settings: PrometheusSettings) -> None:
        self.settings = settings

    @property
    def _patience_seconds(self) -> float:
        return PATIENCE_SECONDS if self.context.stop_at_end else math.inf

    def _batches(self, page: Page | None) -> Iterator[list[Batch]]:
        if not page or not len(page.values):
            yield []
            return
        for batch in page.batches(self.context.fields):
            yield [batch]


def _reader(settings: PrometheusSettings, patience_seconds: float) -> "Reader":
    from monitor.sources.prometheus.reader import Reader  # here, since every command loads the settings

    return Reader(settings, patience_seconds)
