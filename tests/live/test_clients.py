"""One contract for both Kafka clients."""

import contextlib

import pytest

from monitor import replay
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.group import Group
from monitor.sources.kafka.port import Commit
from monitor.sources.kafka.settings import KafkaSettings
from tests.servers import wait_for
from tests.streams import CARDS, cards, json_lines

pytestmark = pytest.mark.parametrize("name", ["confluent", "kafka-python"])


@contextlib.contextmanager
def reading(broker, topic, name):
    kafka = KafkaSettings(**broker.source(topic, name)["kafka"])
    with contextlib.closing(client(kafka).reader(kafka)) as reader:
        yield kafka, reader


def fetch(reader, count):
    messages = []

    def more():
        fetched = reader.fetch(1000, 0.1)
        messages.extend(
            zip(fetched.partitions.tolist(), fetched.offsets.tolist(), fetched.values.to_pylist(), strict=True)
        )
        return len(messages) >= count

    wait_for(more)
    return sorted(messages)


def test_reads_every_compression_from_the_offsets_that_it_is_given(broker, name):
    topic, value = broker.topic(5), b"compressible " * 50
    for partition, compression in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        broker.produce(topic, [b"skipped", value, None], partition=partition, compression=compression)
    with reading(broker, topic, name) as (_, reader):
        assert topic in reader.topics()
        assert reader.cluster()
        assert reader.partitions() == [0, 1, 2, 3, 4]
        assert reader.bounds([0, 4]) == {0: (0, 3), 4: (0, 0)}
        reader.assign({0: 1, 1: 1, 2: 1, 3: 1, 4: 0})
        assert fetch(reader, 8) == [(each, *message) for each in range(4) for message in [(1, value), (2, None)]]
        wait_for(lambda: not reader.fetch(10, 0.1).values and [reader.lag(each) for each in range(5)] == [0] * 5)


def test_a_paused_partition_waits_and_loses_nothing(broker, name):
    topic = broker.topic(2)
    with reading(broker, topic, name) as (_, reader):
        reader.assign({0: 0, 1: 0})
        reader.pause([0])
        for partition in (0, 1):
            broker.produce(topic, [b"x"], partition=partition)
        assert fetch(reader, 1) == [(1, 0, b"x")]
        reader.resume([0])
        assert fetch(reader, 1) == [(0, 0, b"x")]
        reader.pause([0])
        reader.assign({0: 0, 1: 1})
        assert fetch(reader, 1) == [(0, 0, b"x")]


def test_an_offset_that_is_not_there_is_reported_and_never_skipped(broker, name):
    topic = broker.topic()
    broker.produce(topic, [b"x"])
    with reading(broker, topic, name) as (_, reader):
        reader.assign({0: 50})
        assert wait_for(lambda: reader.fetch(10, 0.1).out_of_range) == [0]
        reader.seek(0, 0)
        assert fetch(reader, 1) == [(0, 0, b"x")]


def test_a_member_is_assigned_partitions_and_commits_with_a_note(broker, name):
    topic = broker.topic(2)
    with reading(broker, topic, name) as (kafka, reader):
        assert reader.committed([0, 1]) == {}
        with contextlib.closing(Group(kafka, lambda: None)) as group:
            assert wait_for(group.assignment).partitions == [0, 1]
            group.commit({1: Commit(0, "a note", epoch=0)})
        assert reader.committed([0, 1]) == {1: Commit(0, "a note", epoch=0)}


def test_writes_keys_and_values(broker, name):
    topic = broker.topic()
    kafka = KafkaSettings(**broker.source("unread", name)["kafka"])
    client(kafka).writer(kafka).send(topic, [(b"key", b"one"), (None, b"two")], 30)
    assert [(each.key(), each.value()) for each in broker.read(topic)] == [(b"key", b"one"), (None, b"two")]


def test_a_topic_gives_the_alerts_of_a_replay_across_a_restart(broker, name, catch_up, written):
    topic, frame = broker.topic(), cards(6000)
    config = CARDS | {"source": broker.source(topic, name)}
    for part in (frame[:3500], frame[3500:]):
        broker.produce(topic, json_lines(part))
        assert catch_up(config).events == {"scored": len(part)}
    assert written() == replay(frame, CARDS).alerts != []
    assert broker.committed(topic) == 6000


def test_an_epoch_that_still_holds_changes_nothing(broker, name):
    topic = broker.topic(2)
    for value in (b"one", b"two", b"three"):
        broker.produce(topic, [value], partition=0)
    with reading(broker, topic, name) as (_, reader):
        reader.assign({0: 0})
        fetch(reader, 3)
        epoch = reader.epoch(0)
        for offset in (3, 2):
            reader.assign({0: offset, 1: 0}, {0: epoch, 1: epoch})
            wait_for(lambda: reader.fetch(10, 0.1).diverged == {} and reader.lag(0) == reader.lag(1) == 0)
            assert reader.position(0) == 3
