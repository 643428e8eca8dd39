"""Topics that the monitor writes to: small, missing, throttled, or after a fatal error."""

import json
import random
import subprocess
import threading

import pytest

from monitor.errors import RunError
from monitor.sinks.sink import Misconfigured, Refused, SinkContext
from monitor.sinks.topic import TopicSink
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.source import SourceContext
from tests.kafka.cluster import JARS, QUICK_JVM
from tests.servers import wait_for


def topic_sink(broker, client, topic, timeout="30s", **options):
    kafka = KafkaSettings(bootstrap_servers=broker.address, topic="unused", group="g", client=client, options=options)
    source = KafkaSource(kafka, SourceContext([], [], threading.Event(), False, lambda: None))
    return TopicSink(TopicSink.Settings(topic=topic, timeout=timeout), SinkContext(source))


def items(count, size=8):
    """They do not compress."""
    return [{"id": str(number), "noise": random.Random(number).randbytes(size // 2).hex()} for number in range(count)]


def ids_in(broker, topic):
    return [json.loads(message.value())["id"] for message in broker.read(topic)]


def delivers(sink, sent):
    try:
        sink.deliver(sent)
    except RunError:
        return False
    return True


def test_only_the_message_that_is_too_large_is_refused(broker, client):
    topic = f"small-{client}"
    broker.create(topic, 1, config={"max.message.bytes": "200"})
    sent = items(40)
    sent[7]["noise"] = items(1, size=600)[0]["noise"]
    with pytest.raises(Refused, match=r"(?i)too ?large") as refusal:
        topic_sink(broker, client, topic).deliver(sent)
    assert refusal.value.culprits == [sent.pop(7)]
    assert sorted(ids_in(broker, topic), key=int) == [item["id"] for item in sent]


def test_a_missing_topic_is_named_and_gets_all_once_it_is_made(broker, client):
    topic = f"missing-{client}"
    sink = topic_sink(broker, client, topic, timeout="3s")

    def complaint():
        with pytest.raises(RunError) as raised:
            sink.deliver(items(3))
        return raised.type is Misconfigured and str(raised.value)

    assert f"the topic '{topic}'" in wait_for(complaint)
    broker.topic(name=topic)
    wait_for(lambda: delivers(sink, items(5)))
    assert ids_in(broker, topic) == list("01234")


def test_a_throttled_topic_gets_everything_and_little_twice(broker, client):
    topic, sent = broker.topic(), items(1500, size=1000)
    quota = ["--alter", "--add-config=producer_byte_rate=100000", "--entity-type=clients", f"--entity-name={topic}"]
    tool = ["java", *QUICK_JVM, "-cp", f"{JARS}/*", "kafka.admin.ConfigCommand"]
    subprocess.run([*tool, f"--bootstrap-server={broker.address}", *quota], check=True, capture_output=True)
    options = {"client.id" if client == "confluent" else "client_id": topic}
    sink = topic_sink(broker, client, topic, timeout="1s", **options)
    wait_for(lambda: delivers(sink, sent), seconds=120)
    received = ids_in(broker, topic)
    assert set(received) == {item["id"] for item in sent}
    assert len(received) < 2 * len(sent)
