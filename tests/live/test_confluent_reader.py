"""What the mock broker cannot produce."""

import contextlib

from confluent_kafka import Message

from monitor.sources.kafka.confluent.reader import Reader
from monitor.sources.kafka.settings import KafkaSettings


def test_offsets_are_exact_across_the_gaps_that_compaction_leaves(mock_broker, monkeypatch):
    places = [(0, 5), (0, 6), (1, 0), (1, 1), (0, 9), (0, 12), (0, 13)]  # the ends of the first five suggest no gap
    messages = [Message(partition=partition, offset=offset, value=b"{}") for partition, offset in places]
    kafka = KafkaSettings(**mock_broker.source(mock_broker.topic(2), "confluent")["kafka"])
    with contextlib.closing(Reader(kafka)) as reader:
        reader.assign({0: 0, 1: 0})
        monkeypatch.setattr(reader, "_chunks", lambda count, seconds: [messages[:5], messages[5:]])
        fetched = reader.fetch(100, 0)
        assert list(zip(fetched.partitions, fetched.offsets, strict=True)) == places
        assert [reader.position(0), reader.position(1)] == [14, 2]
