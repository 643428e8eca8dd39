"""A topic that cannot be read is never mistaken for a quiet one."""

import time

import pytest
from confluent_kafka import KafkaError, KafkaException

from monitor.runtime.live import shard
from monitor.sources.kafka import group, source
from monitor.sources.kafka.confluent import reader
from monitor.sources.kafka.confluent.connection import connect
from monitor.sources.kafka.confluent.member import Member
from tests.servers import http_server, wait_for
from tests.streams import PER_CARD, cards, json_lines

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    """But longer than the mock's session, so that the worker is out of its group before the alert is due."""
    monkeypatch.setattr(shard, "OUTAGE_SECONDS", 3)


def input_alerts(written):
    return [alert for alert in written() if alert["kind"] == "input"]


@pytest.mark.parametrize("client", ["confluent", "kafka-python"])
def test_a_broker_that_is_down_raises_an_alert_until_it_is_back(mock_broker, client, start, written):
    topic, lines = mock_broker.topic(), json_lines(cards(20))
    mock_broker.produce(topic, lines[:10])
    worker = start(PER_CARD | {"source": mock_broker.source(topic, client)})
    wait_for(lambda: mock_broker.committed(topic, 1) == 10)  # else the alert may name a failed commit as the cause
    mock_broker.go_down()
    (alert,) = wait_for(lambda: input_alerts(written))
    assert topic in alert["summary"]
    assert "answer" in alert["summary"]
    assert not worker.status.ready

    mock_broker.come_up()
    mock_broker.produce(topic, lines[10:])
    wait_for(lambda: worker.status.ready and input_alerts(written)[-1]["status"] == "resolved")
    worker.wait_until_taken(20)
    assert worker.stop().events == {"scored": 20}


class GivenUp:
    """A consumer as librdkafka can leave it after a reply that names no broker."""

    def __init__(self, consumer, fails_requests):
        self._consumer, self._fails_requests = consumer, fails_requests

    def __getattr__(self, name):
        return getattr(self._consumer, name)

    def list_topics(self, *arguments):
        if self._fails_requests:
            raise KafkaException(KafkaError(KafkaError._TRANSPORT))
        return self._consumer.list_topics(*arguments)

    def consume(self, count, seconds):
        time.sleep(seconds)
        return []


@pytest.mark.parametrize("fails_requests", [True, False], ids=["loudly", "in silence"])
def test_a_client_that_has_given_up_on_the_cluster_is_replaced(mock_broker, start, monkeypatch, fails_requests):
    made = []

    def connect_badly_at_first(*arguments):
        made.append(connect(*arguments))
        return GivenUp(made[0], fails_requests) if len(made) == 1 else made[-1]

    monkeypatch.setattr(reader, "connect", connect_badly_at_first)
    monkeypatch.setattr(source, "_MAX_FUTILE_FETCHES", 5)
    topic = mock_broker.topic()
    mock_broker.produce(topic, json_lines(cards(10)))
    worker = start(PER_CARD | {"source": mock_broker.source(topic)})
    worker.wait_until_taken(10)
    assert worker.stop().events == {"scored": 10}


def test_a_member_that_stays_out_of_its_group_is_replaced(mock_broker, start, monkeypatch):
    polled = []
    poll = Member.poll

    def poll_but_the_first(member, seconds):
        polled[:] = polled or [member]
        if member is polled[0]:
            return time.sleep(seconds)
        monkeypatch.setattr(group, "_REJOIN_SECONDS", 60)
        return poll(member, seconds)

    monkeypatch.setattr(Member, "poll", poll_but_the_first)
    monkeypatch.setattr(group, "_REJOIN_SECONDS", 0.5)
    topic = mock_broker.topic()
    mock_broker.produce(topic, json_lines(cards(10)))
    worker = start(PER_CARD | {"source": mock_broker.source(topic)})
    worker.wait_until_taken(10)
    assert worker.stop().events == {"scored": 10}


def test_a_registry_that_is_down_raises_an_alert_and_shows_what_waits(mock_broker, start, written):
    topic = mock_broker.topic()
    mock_broker.produce(topic, [b"\0\0\0\0\x01" + line for line in json_lines(cards(500))])
    with http_server() as registry:
        registry.status = 503
        worker = start(PER_CARD | {"source": mock_broker.source(topic, schema_registry=registry.url)})
        wait_for(lambda: worker.metric("monitor_consumer_lag_messages") == 500)
        (alert,) = wait_for(lambda: input_alerts(written))
        assert "schema registry" in alert["summary"]
        assert not worker.status.ready
