"""Workers that join and leave, under each of the group's protocols."""

import pytest

from monitor import InputError
from monitor.sources.kafka import state_check
from tests.kafka.events import NUMBERED, numbered, scored_ids
from tests.servers import wait_for

PARTITIONS = 4
PROTOCOLS = {
    "eager": ("confluent", {"heartbeat.interval.ms": 100}),
    "cooperative": ("confluent", {"heartbeat.interval.ms": 100, "partition.assignment.strategy": "cooperative-sticky"}),
    "consumer": ("confluent", {"group.protocol": "consumer"}),
    "eager-python": ("kafka-python", {"heartbeat_interval_ms": 100}),
    "cooperative-python": (
        "kafka-python",
        {"heartbeat_interval_ms": 100, "partition_assignment_strategy": "cooperative-sticky"},
    ),
}


def config_for(broker, topic, protocol, sharded=False):
    client, options = PROTOCOLS[protocol]
    return NUMBERED | {"source": broker.source(topic, client, options=options, sharded=sharded)}


def hand_over(broker, start, topic, configs, shards):
    """A second worker joins, and the first leaves. `shards` is how many each has while both are there."""

    def send(number, *workers):
        for partition in range(PARTITIONS):
            first = 10 * (number * PARTITIONS + partition)
            broker.produce(topic, numbered(first, first + 10), partition=partition)
        wait_for(lambda: sum(each.metric("monitor_state_records") for each in workers) == first + 10)

    first = start(configs[0])
    send(0, first)
    second = start(configs[1])
    wait_for(lambda: second.status and second.status.ready)
    wait_for(lambda: sorted(each.metric("monitor_shards") for each in (first, second)) == shards)
    send(1, first, second)
    scored = first.stop().events["scored"]
    send(2, second)
    assert scored + second.stop().events["scored"] == 120  # none twice, since each hand-over has a checkpoint
    assert scored_ids() == list(range(120))
    assert broker.committed(topic, PARTITIONS) == 120


@pytest.mark.parametrize("sharded", [False, True], ids=["standby", "sharded"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_states_pass_between_workers(broker, start, protocol, sharded):
    topic = broker.topic(PARTITIONS)
    hand_over(broker, start, topic, [config_for(broker, topic, protocol, sharded)] * 2, [2, 2] if sharded else [0, 1])


def test_the_two_clients_can_share_a_group(broker, start):
    topic = broker.topic(PARTITIONS)
    hand_over(
        broker, start, topic, [config_for(broker, topic, each, True) for each in ("eager", "eager-python")], [2, 2]
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_worker_that_gets_no_partition_is_ready_and_takes_over(broker, start, protocol):
    topic = broker.topic()
    workers = [start(config_for(broker, topic, protocol)) for _ in range(2)]
    wait_for(lambda: all(each.status and each.status.ready for each in workers))
    workers[0].stop()
    broker.produce(topic, numbered(0, 10))
    workers[1].wait_until_taken(10)


def test_a_worker_without_the_groups_state_is_refused_before_it_joins(broker, client, start, catch_up, monkeypatch):
    monkeypatch.setattr(state_check, "_DOUBT_SECONDS", 0)
    topic = broker.topic()
    config = NUMBERED | {"source": broker.source(topic, client)}
    broker.produce(topic, numbered(0, 10))
    owner = start(config)
    wait_for(lambda: broker.committed(topic) == 10)
    (shard,) = owner.status.shards
    with pytest.raises(InputError, match="could not take over"):
        catch_up(config | {"state": {}})
    assert owner.status.shards == (shard,)
