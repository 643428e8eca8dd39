"""A topic sink under faults of the broker."""

import json
import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError

from monitor.errors import RunError
from monitor.sinks.sink import SinkContext
from monitor.sinks.topic import TopicSink
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.kafka.writers.port import no_answer
from monitor.sources.source import SourceContext

PRODUCE = 0  # the request's number in the protocol


def source_of(address):
    kafka = KafkaSettings(bootstrap_servers=address, topic="unused", group="g")
    return KafkaSource(kafka, SourceContext([], [], threading.Event(), False, lambda: None))


def test_a_fatal_error_is_followed_by_a_new_producer(mock_broker):
    topic = mock_broker.topic()
    sink = TopicSink(TopicSink.Settings(topic=topic), SinkContext(source_of(mock_broker.address)))
    sink.deliver([{"id": "a"}])
    mock_broker.fail_next(PRODUCE, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
    with pytest.raises(RunError, match=topic):
        sink.deliver([{"id": "b"}])
    sink.deliver([{"id": "b"}, {"id": "c"}])
    assert [json.loads(message.value())["id"] for message in mock_broker.read(topic)] == ["a", "b", "c"]


def test_only_what_failed_goes_again_and_an_incident_still_ends_last(monkeypatch):
    taken, failures = [], [{1: no_answer(1)}]

    def send(topic, messages, seconds):
        failed = failures.pop() if failures else {}
        taken.extend(json.loads(value)["id"] for index, (_, value) in enumerate(messages) if index not in failed)
        return failed

    source = source_of("unused:1")
    monkeypatch.setattr(source, "writer", lambda topic: SimpleNamespace(send=send))
    sink = TopicSink(TopicSink.Settings(topic="alerts"), SinkContext(source))
    alerts = [{"id": name, "incident": name[0]} for name in ("a1", "b1", "a2", "b2")]
    with pytest.raises(RunError):
        sink.deliver(alerts)
    sink.deliver(alerts)
    assert taken == ["a1", "a2", "b2", "b1", "b2"]
