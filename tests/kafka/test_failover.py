"""Three brokers, of which some are stopped or killed. Both clients live through each at once, to save time."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Producer

from tests.kafka.cluster import Cluster
from tests.kafka.events import NUMBERED, fault_of, numbered, scored_ids
from tests.servers import wait_for

CLIENTS = ("confluent", "kafka-python")


@pytest.fixture(scope="module")
def cluster():
    with contextlib.closing(Cluster(size=3)) as cluster:
        yield cluster


def config_for(cluster, topic, client, name):
    """With the monitor's own session timeout, and with files that are apart from the other workers'."""
    return NUMBERED | {
        "source": cluster.source(topic, client, group=f"{topic}-{name}", options={}),
        "state": {"dir": f"{name}/state", "every": "200ms"},
        "scores": {"parquet": f"{name}/scores"},
    }


def wait_until_in_sync(cluster, topic):
    def in_sync():
        partitions = cluster.partitions(topic)
        return partitions and all(len(each.isrs) == len(each.replicas) for each in partitions)

    wait_for(in_sync, 120)


def trickle(cluster, topic, stop):
    """Produces until it is stopped, and gives the count."""
    producer = Producer({"bootstrap.servers": cluster.address, "enable.idempotence": True, "log_level": 0})
    for count in itertools.count(10, 10):
        for value in numbered(count - 10, count):
            producer.produce(topic, value, key=value)
        if stop.wait(0.1):
            break
    assert producer.flush(120) == 0
    return count


def test_a_rolling_restart_and_a_killed_leader_lose_and_repeat_nothing(cluster, start):
    topic = cluster.create("rolling", 3, config={"min.insync.replicas": "2"})
    workers = {client: start(config_for(cluster, topic, client, client)) for client in CLIENTS}

    def wait_for_progress():
        for worker in workers.values():
            worker.wait_until_taken(worker.metric("monitor_events_total") + 1)

    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        sent = pool.submit(trickle, cluster, topic, stop)
        wait_for(lambda: all(worker.metric("monitor_events_total") for worker in workers.values()))
        for node in cluster.nodes:
            node.stop()
            cluster.start(node)
            wait_until_in_sync(cluster, topic)
            wait_for_progress()
        leader = cluster.nodes[max(each.leader for each in cluster.partitions(topic)) - 1]
        assert leader.number != 1  # the only controller
        leader.kill()
        wait_for(lambda: leader.number not in [each.leader for each in cluster.partitions(topic)])
        wait_for_progress()

    for client, worker in workers.items():
        wait_for(lambda worker=worker: worker.metric("monitor_state_records") == sent.result() and worker.status.ready)
        assert set(worker.stop().events) == {"scored"}
        assert scored_ids(f"{client}/scores") == list(range(sent.result()))
    cluster.start(leader)


def test_after_an_unclean_election_it_goes_on_from_where_the_logs_diverge(cluster, start, catch_up):
    """The new log is longer than the old, so only the leader epochs show what happened."""
    topic = cluster.create("unclean", 1, replicas=[[2, 3]], config={"unclean.leader.election.enable": "true"})
    leader, follower = cluster.nodes[1:]
    cluster.produce(topic, numbered(0, 50))
    follower.stop()
    cluster.produce(topic, numbered(50, 100))
    stopped = [config_for(cluster, topic, client, f"stopped-{client}") for client in CLIENTS]
    running = [start(config_for(cluster, topic, client, client)) for client in CLIENTS]
    for config in stopped:
        assert catch_up(config).events == {"scored": 100}
    for worker in running:
        worker.wait_until_taken(100)

    leader.stop()
    for worker in running:
        assert "leader" in fault_of(worker)
    cluster.start(follower)
    cluster.produce(topic, numbered(100, 180))
    for worker in running:
        worker.wait_until_taken(180)
        assert worker.stop().events == {"scored": 180}
    for config in stopped:
        assert catch_up(config).events == {"scored": 80}
