"""The live source: history first, and then each step as it falls due."""

import logging
import math
import time
from collections.abc import Callable, Iterator

from monitor.common.wording import SECOND, timestamp
from monitor.sources.batch import Batch
from monitor.sources.prometheus.prefetch import prefetched
from monitor.sources.prometheus.settings import PrometheusSettings
from monitor.sources.source import Assignment, Progress, Source

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60.0
"""With a failing server, where the run is meant to end."""


class PrometheusSource(Source):
    """An offset is a time in seconds, so a restart goes on with the step after the checkpoint's last."""

    Settings = PrometheusSettings
    settings: PrometheusSettings

    def run(self, consume: Callable[[Assignment], None]) -> None:
        settings = self.settings
        now = time.time()
        history_end = int(now - settings.delay_seconds) // settings.step_seconds * settings.step_seconds + 1
        start = max(history_end - int(settings.history.total_seconds()), 0)
        # Not the URL: a time means the same on any server.
        queries = sorted(f"{query.name}: {query.expr}" for query in settings.queries)
        stream: list[str | None] = [settings.kind, str(settings.step_seconds), *settings.shard_by, *queries]
        self._new_state_start, self._history_end = start, history_end
        ends = {0: history_end}
        consume(Assignment(stream, starts={0: start}, ends=ends, history_ends=ends, has_all_history=True))

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        from monitor.sources.prometheus.reader import Reader  # here, since every command loads the settings

        stop_at_end, step = self.context.stop_at_end, self.settings.step_seconds
        reader = Reader(self.settings, PATIENCE_SECONDS if stop_at_end else math.inf)
        start = progress.offsets[0]
        reached, has_caught_up, unanswered_before = start - 1, False, self.unanswered
        if start == self._new_state_start:
            span = timestamp(start * SECOND), timestamp(self._history_end * SECOND - SECOND)
            log.info("Reading the history of %s from %s to %s. It pages nobody", self.settings.name, *span)
        else:
            log.info("Reading %s from %s", self.settings.name, timestamp(start * SECOND))
        try:
            end = reader.newest_step() if stop_at_end else math.inf
            for page in prefetched(reader.pages(start, end, is_proven=progress.has_events)):
                self.fault, self.unanswered = reader.fault, unanswered_before + reader.unanswered
                if page:
                    reached = page.last
                    self.undefined += page.undefined
                steps_behind = max(math.ceil((reader.newest_step() - reached) / step), 0)
                self.lag = steps_behind * max(reader.series // self.settings.shards, 1)
                yield from (
                    ([batch] for batch in page.batches(self.context.fields)) if page and len(page.values) else [[]]
                )
                if page and not steps_behind and not has_caught_up:
                    has_caught_up = True
                    log.info("Up to date, with %d series", len(page.names))
        finally:
            reader.stop.set()
