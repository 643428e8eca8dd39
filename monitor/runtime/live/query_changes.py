"""A change of a Prometheus source's queries. Those that stay as they are keep their state and their incidents."""

import logging
from collections.abc import Callable, Iterator

from monitor.common.label_sets import QUERY
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.sources.prometheus.source import PrometheusSource

log = logging.getLogger(__name__)


def follow_queries(shard: Shard, source: PrometheusSource, status: Status, is_ending: Callable[[], bool]) -> None:
    """Call while the source is not being read. If it is cut short, the next call begins it again."""
    queries = {query.name: query.expr for query in source.settings.queries}
    changed = {name for name in shard.queries | queries if shard.queries.get(name) != queries.get(name)}
    if not (changed and shard.positions.has_events):
        shard.queries = queries
        return

    # 1. Another expression gives other series, though they have the same labels.
    log.info("These queries are new, changed or gone: %s", ", ".join(sorted(changed)))
    shard.queries = {name: expr for name, expr in queries.items() if name not in changed}
    shard.retire(lambda labels: labels.get(QUERY) in changed)
    added = changed.intersection(queries)
    if not added:
        return

    decoder = Decoder(status.config.fields, status.config.labels)
    step = source.settings.step_seconds
    last_step = (shard.positions.offsets[0] - 1) // step * step

    def events_since(start: int) -> Iterator[Events]:
        for batches in source.read_queries(added, start, last_step):
            yield from map(decoder.decode, batches)
            status.heartbeat()
            status.lag = source.lag
            shard.tend(has_time_to_forecast=False)
            if is_ending():
                return

    # 2. The new series join the others at the step that those have reached.
    for events in events_since(last_step):
        shard.process(events)

    # 3. Their detectors learn what came before.
    shard.pipeline.learn_past(events_since(source.history_start(last_step + 1)))
    if not is_ending():
        shard.queries = queries
