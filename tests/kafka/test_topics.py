"""What a real log does: transactions, compaction, retention, and changes to the topic."""

import contextlib

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions, OffsetSpec

from monitor.alerts.alert import stable_id
from monitor.sources.kafka import clients
from monitor.sources.kafka.commit_notes import note_of
from monitor.sources.kafka.group import Group
from monitor.sources.kafka.port import NO_EPOCH, Commit
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.source import OpenIncident
from tests.kafka.cluster import done
from tests.kafka.events import NUMBERED, fault_of, numbered, scored_ids
from tests.servers import wait_for


@pytest.fixture
def transactional(broker):
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": "test", "retry.backoff.ms": 20})
    producer.init_transactions(60)
    return producer


def begin(producer, topic, values, partition=0):
    producer.begin_transaction()
    for value in values:
        producer.produce(topic, value, partition=partition)
    assert producer.flush(60) == 0


def offset(broker, topic, spec):
    (found,) = done(broker.admin.list_offsets({TopicPartition(topic, 0): spec}))
    return found.offset


def test_aborted_messages_are_never_scored_and_the_commit_passes_the_last_marker(broker, client, transactional, start):
    topic = broker.topic()
    worker = start(NUMBERED | {"source": broker.source(topic, client)})
    for first in (0, 20):
        begin(transactional, topic, numbered(first, first + 10))
        transactional.commit_transaction(60)
        begin(transactional, topic, numbered(first + 10, first + 20))
        transactional.abort_transaction(60)
    wait_for(lambda: broker.committed(topic) == 44)
    assert worker.metric("monitor_consumer_lag_messages") == 0
    worker.stop()
    assert scored_ids() == [*range(10), *range(20, 30)]


def test_an_open_transaction_holds_up_no_other_partition(broker, client, transactional, start):
    topic = broker.topic(2)
    worker = start(NUMBERED | {"source": broker.source(topic, client)})
    wait_for(lambda: worker.metric("monitor_shards"))
    begin(transactional, topic, numbered(0, 10))
    for first in (10, 20):
        broker.produce(topic, numbered(first, first + 10), partition=1)
        worker.wait_until_taken(first)
    wait_for(lambda: worker.metric("monitor_consumer_lag_messages") == 0)
    transactional.commit_transaction(60)
    worker.wait_until_taken(30)
    worker.stop()
    assert scored_ids() == list(range(30))


def test_retention_counts_as_missed_only_what_was_not_read(broker, client, transactional, catch_up, start):
    topic = broker.topic()
    config = NUMBERED | {"source": broker.source(topic, client)}

    def read_after_retention(first):
        """The messages that it says were missed."""
        broker.configure(topic, {"retention.ms": "1"})
        end = offset(broker, topic, OffsetSpec.latest())
        wait_for(lambda: offset(broker, topic, OffsetSpec.earliest()) == end)
        broker.configure(topic, {"retention.ms": "-1"})
        broker.produce(topic, numbered(first, first + 10))
        worker = start(config, stop_at_end=True)
        assert worker.future.result(60).events == {"scored": 10}
        return worker.status.source.missed

    begin(transactional, topic, numbered(0, 10))
    transactional.commit_transaction(60)
    wait_for(lambda: offset(broker, topic, OffsetSpec.latest()) == 11)
    catch_up(config)
    assert read_after_retention(10) == 0
    broker.produce(topic, numbered(20, 25))
    assert read_after_retention(25) == 5


@pytest.fixture(scope="module")
def compacted(broker):
    """Of 100 events with ten keys, the last ten are left, and one more that has closed their segment."""
    settings = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"}
    topic = broker.create("compacted", 1, config=settings)
    broker.produce(topic, numbered(0, 100), keys=[str(each % 10) for each in range(100)])
    broker.produce(topic, numbered(100, 101), keys=["last"])
    wait_for(lambda: len(broker.read(topic)) == 11)
    return topic


def test_the_holes_of_a_compacted_topic_are_no_gap(broker, client, compacted, start):
    worker = start(NUMBERED | {"source": broker.source(compacted, client, group=client)}, stop_at_end=True)
    worker.future.result(60)
    assert scored_ids() == list(range(90, 101))
    assert worker.status.source.missed == 0


@pytest.mark.parametrize("begins", ["earliest", "latest"])
def test_a_topic_made_again_between_two_runs_is_read_from_its_start(broker, client, begins, catch_up):
    topic = broker.topic()
    config = NUMBERED | {"source": broker.source(topic, client, start=begins)}
    broker.produce(topic, numbered(0, 100))
    catch_up(config)
    broker.delete(topic)
    broker.topic(name=topic)
    broker.produce(topic, numbered(100, 250))
    assert catch_up(config).events == {"scored": 150}


def test_a_deleted_topic_is_a_fault_until_it_is_made_again(broker, client, start):
    topic = broker.topic()
    broker.produce(topic, numbered(0, 100))
    worker = start(NUMBERED | {"source": broker.source(topic, client)})
    worker.wait_until_taken(100)
    broker.delete(topic)
    assert "unknowntopic" in fault_of(worker).lower().replace(" ", "")
    broker.topic(name=topic)
    broker.produce(topic, numbered(100, 250))
    wait_for(lambda: worker.metric("monitor_events_total", outcome="scored") == 250 and worker.status.ready)
    assert worker.stop().events == {"scored": 250}
    assert scored_ids() == list(range(250))


@pytest.mark.parametrize("sharded", [False, True])
def test_an_added_partition_is_read_from_its_start(broker, client, sharded, start):
    topic = broker.topic()
    source = broker.source(topic, client, start="latest", sharded=sharded)
    if sharded:  # it takes a rebalance, which the group's leader starts when it next looks
        refresh = "topic.metadata.refresh.interval.ms" if client == "confluent" else "metadata_max_age_ms"
        source["kafka"]["options"][refresh] = 500
    worker = start(NUMBERED | {"source": source})
    wait_for(lambda: worker.metric("monitor_shards"))
    broker.produce(topic, numbered(0, 10))
    wait_for(lambda: broker.committed(topic) == 10)
    done(broker.admin.create_partitions([NewPartitions(topic, 2)]))
    wait_for(lambda: len(broker.partitions(topic)) == 2)
    broker.produce(topic, numbered(10, 20), partition=1)
    worker.wait_until_taken(20)
    worker.stop()
    assert scored_ids() == list(range(20))


def test_every_codec_is_read(broker, client, catch_up):
    topic = broker.topic()
    for number, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        broker.produce(topic, numbered(100 * number, 100 * number + 100), compression=codec)
    catch_up(NUMBERED | {"source": broker.source(topic, client)})
    assert scored_ids() == list(range(500))


def test_a_commit_without_an_epoch_is_read_without_one(broker, client):
    """0.1.0 made such commits. Epoch 0 would say that all since the first change of leader had been lost."""
    kafka = KafkaSettings(**broker.source(broker.topic(), client)["kafka"])
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": kafka.group})
    with contextlib.closing(consumer):
        consumer.commit(offsets=[TopicPartition(kafka.topic, 0, 5, "a note")], asynchronous=False)
    with contextlib.closing(clients.client(kafka).reader(kafka)) as reader:
        assert reader.committed([0]) == {0: Commit(5, "a note", NO_EPOCH)}


def test_the_client_can_be_changed_and_changed_back(broker, catch_up):
    topic = broker.topic()
    for number, client in enumerate(["confluent", "kafka-python", "confluent"]):
        broker.produce(topic, numbered(10 * number, 10 * number + 10))
        assert catch_up(NUMBERED | {"source": broker.source(topic, client)}).events == {"scored": 10}


def test_the_broker_takes_a_commit_that_is_full_of_incidents(broker, client):
    kafka = KafkaSettings(**broker.source(broker.topic(), client)["kafka"])
    note = note_of("mine", [OpenIncident(stable_id(each), "event", "warning", None) for each in range(1000)])
    with contextlib.closing(Group(kafka, lambda: None)) as group:
        wait_for(group.assignment)
        group.commit({0: Commit(0, note)})
    with contextlib.closing(clients.client(kafka).reader(kafka)) as reader:
        assert reader.committed([0])[0].note == note
