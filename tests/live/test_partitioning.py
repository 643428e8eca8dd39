"""A sharded monitor needs a topic that is partitioned by its key."""

import numpy as np
import pandas as pd
import pytest

from monitor import InputError
from monitor.sources.kafka.partitioning import scattered_keys
from tests.streams import PER_CARD, cards, json_lines

TIMES = np.arange(5000)


def scattered_share(keys, partitions):
    scattered, repeated = scattered_keys(pd.DataFrame({"key": keys, "time": TIMES, "partition": partitions}))
    return scattered / repeated


@pytest.fixture(params=[5, 500, 20_000])
def keys(request):
    return np.random.default_rng(0).integers(request.param, size=len(TIMES))


@pytest.mark.parametrize("run", [1, 100], ids=["round robin", "sticky"])
@pytest.mark.parametrize("partitions", [2, 12])
def test_a_producer_without_keys_scatters_them(keys, run, partitions):
    assert scattered_share(keys, TIMES // run % partitions) > 0.2


def test_adding_partitions_scatters_none(keys):
    assert scattered_share(keys, np.where(TIMES < 2000, keys % 2, keys % 3)) == 0


def test_a_topic_that_is_not_partitioned_by_key_is_refused_before_any_commit(broker, catch_up):
    topic, lines = broker.topic(2), json_lines(cards(600))
    for partition in (0, 1):
        broker.produce(topic, lines[partition::2], partition=partition)
    with pytest.raises(InputError, match="partitioned by card"):
        catch_up(PER_CARD | {"source": broker.source(topic, sharded=True)})
    assert broker.committed(topic, 2) == 0
