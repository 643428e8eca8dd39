"""A merge holds events back until every partition has spoken, and then releases several blocks at once."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from monitor.runtime.configure import load_config
from monitor.runtime.live import feed
from monitor.sources.batch import Batch, Records

BLOCK = 10
CONFIG = {"preset": "records", "fields": {"time": "time", "values": ["value"]}}


class Shard:
    can_read = True
    positions = SimpleNamespace(offsets={0: 0, 1: 0}, reported={}, has_events=True)


def fetched(partition, seconds):
    seconds = np.array(seconds)
    table = pa.table({"time": 1_700_000_000 + seconds, "value": np.ones(len(seconds))})
    return [Batch(Records(table, seconds), np.full(len(seconds), partition), lambda origin, offset: {})]


def handed_on(fetches, ends_after):
    """For each step, its events' offsets and the lag after them."""
    source = SimpleNamespace(
        read=lambda progress: iter(fetches), lag=0, rereadable=True, behind=lambda: {0, 1}, pause=lambda _: None
    )
    status = SimpleNamespace(config=load_config(CONFIG), lag=0)
    steps = []
    for arrivals in feed.Feed(source, [Shard()], status).arrivals(lambda: len(steps) == ends_after):
        steps.append(([offset for _, events in arrivals for offset in events.offset.tolist()], status.lag))
    return steps


@pytest.mark.parametrize(
    ("then", "ends_after"), [([], None), ([[]], None), ([fetched(1, [51])], 3)], ids=["end", "pause", "stop"]
)
def test_a_burst_leaves_a_block_a_fetch_and_none_of_it_is_left_behind(monkeypatch, then, ends_after):
    monkeypatch.setattr(feed, "BLOCK_ROWS", BLOCK)
    steps = handed_on([fetched(0, range(40)), fetched(1, [40]), fetched(1, [50]), *then], ends_after)
    assert steps == [([], 40), (list(range(10)), 31), (list(range(10, 20)), 22), (list(range(20, 40)), 2)]
