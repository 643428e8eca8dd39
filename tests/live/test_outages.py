"""A topic that cannot be read is never mistaken for a quiet one."""

import pytest

from monitor.runtime.live import shard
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
    worker.wait_until_taken(10)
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
