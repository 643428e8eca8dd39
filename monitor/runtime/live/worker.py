"""The loop that every live source runs in."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from monitor.decode.events import Events
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.runtime.read_ahead import read_ahead
from monitor.state.checkpoints import Superseded

log = logging.getLogger(__name__)

Arrivals = Iterator[list[tuple[Shard, Events]]]
"""What has come for each shard, or nothing after a short wait."""

_CONGESTED_SECONDS = 0.05
_FAR_BEHIND = 100_000


class RunOptions(NamedTuple):
    stop: threading.Event
    stop_at_end: bool = False
    reset_state: bool = False


def work(
    arrivals: Arrivals, shards: Sequence[Shard], status: Status, ending: Callable[[], bool], hurried: bool = False
) -> None:
    """Score until the arrivals end. The next ones are fetched and decoded meanwhile.

    Forecasts for the metrics are made only while it is neither `hurried` nor far behind.
    """
    status.ready = True
    with contextlib.closing(read_ahead(arrivals, depth=2)) as coming:
        for parts in coming:
            for shard, events in parts:
                shard.process(events)
            while _tend(shards, status, not hurried and status.lag < _FAR_BEHIND) and not ending():
                time.sleep(_CONGESTED_SECONDS)


@contextlib.contextmanager
def closing_shard(shard: Shard) -> Iterator[Shard]:
    """After an error the state may be half way through a batch, so it is dropped and the last checkpoint stands."""
    try:
        yield shard
    except BaseException:
        shard.abandon()
        raise
    shard.close()


def claim(open_shard: Callable[[], Shard]) -> Shard:
    """A predecessor's last checkpoint may land while the one before it is being read."""
    with contextlib.suppress(Superseded):
        return open_shard()
    return open_shard()


def _tend(shards: Sequence[Shard], status: Status, at_leisure: bool) -> bool:
    """Tells whether the outputs are congested."""
    status.beat()
    for shard in shards:
        shard.tend(at_leisure)
    return any(shard.outputs.congested for shard in shards)
