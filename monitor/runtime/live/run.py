"""`monitor run`: the metrics, the live view, the state folder and the source, held together."""

import contextlib
import logging
import threading
from collections.abc import Iterable, Iterator

from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.counters import Counters
from monitor.runtime.live.outputs import Writers
from monitor.runtime.live.positions import Positions
from monitor.runtime.live.recovery import Recovered, recover
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.live.worker import RunOptions, closing_shard, work
from monitor.server.endpoints import serve_metrics
from monitor.server.live_view import serve_view
from monitor.sources.batch import Batch
from monitor.sources.kafka.source import KafkaWorker
from monitor.sources.stdin import StandardInput
from monitor.state.stores import reserved

log = logging.getLogger(__name__)


def run_live(config: Config, orders: RunOptions) -> Counters:
    kafka = config.source.kafka
    with _serving(config) as status:
        if kafka:
            KafkaWorker(config, kafka, orders, status).run()
        else:
            log.info("Reading standard input")
            batches = StandardInput(
                config.fields.columns, label=config.labels.column if config.labels else None
            ).batches(orders.stop.is_set)
            _watch(recover(config, None, orders.reset_state), batches, orders.stop, status)
    return status.tally


def run_warm(pipeline: Pipeline, batches: Iterable[list[Batch]], stop: threading.Event) -> None:
    """Go on live with a pipeline that has seen history."""
    pipeline.end_history()
    with _serving(pipeline.config) as status:
        _watch(Recovered(pipeline), batches, stop, status)


@contextlib.contextmanager
def _serving(config: Config) -> Iterator[Status]:
    kafka, status = config.source.kafka, Status(config)
    # Workers of one group may share a folder, since the group says which of them writes.
    user = f"{kafka.group} {kafka.topic} {kafka.sharded}" if kafka else ""
    folder = reserved(config.state_dir, user) if config.state_dir else contextlib.nullcontext()
    view = serve_view(config.view.listen, status) if config.view.listen else contextlib.nullcontext()
    with folder, serve_metrics(config.metrics.listen, status), view:
        yield status


def _watch(recovered: Recovered, batches: Iterable[list[Batch]], stop: threading.Event, status: Status) -> None:
    config = recovered.pipeline.config
    decoder = Decoder(config.fields, config.labels)
    with closing_shard(Shard(recovered, Positions(), Writers(config), status)) as shard:
        arrivals = ([(shard, decoder.decode(batch)) for batch in arrived] for arrived in batches)
        work(arrivals, [shard], status, stop.is_set)
        shard.finish()
