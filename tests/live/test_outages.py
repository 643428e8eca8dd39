import urllib.error
import urllib.request
from pathlib import Path

import pytest

from monitor.runtime.live import shard
from monitor.sources.polling import PollingSource
from monitor.sources.registry import SOURCES
from tests.servers import wait_for
from tests.streams import ONE_CARD, SERIES, json_lines, near, series


def is_ready(worker):
    try:
        return urllib.request.urlopen(f"http://{worker.address}/readyz").status == 200
    except urllib.error.HTTPError:
        return False


@pytest.fixture
def source(monkeypatch):
    class Faltering(PollingSource):
        def poll(self, offset):
            return json_lines(series(near(100, 50)))[offset:]

    monkeypatch.setitem(SOURCES, "faltering", Faltering)
    monkeypatch.setattr(shard, "OUTAGE_SECONDS", 0.0)
    return Faltering


def test_a_source_that_cannot_be_read_alerts_with_its_cause_and_is_not_called_silent(source, start, written):
    source.fault = "the broker refuses 4111111111111111"
    worker = start(SERIES | {"source": "faltering", "alerts": {"silence": "1ms", "to": [{"file": "alerts.jsonl"}]}})
    worker.wait_until_taken(50)
    (alert,) = wait_for(written)
    assert (alert["kind"], alert["summary"]) == ("input", "input source: the broker refuses ****1111.")
    assert not is_ready(worker)
    assert worker.metric("monitor_input_fault", check="source") == 1
    assert len(written()) == 1

    source.fault = None
    wait_for(lambda: len(written()) == 3)
    assert [(each["kind"], each["status"]) for each in written()[1:]] == [("input", "resolved"), ("silence", "firing")]
    assert is_ready(worker)


def test_a_list_that_cannot_be_read_alerts(source, start, written):
    Path("cards.txt").write_text("a\n")
    rules = {"lists": {"known": {"file": "cards.txt"}}, "rules": [{"name": "listed", "when": "card IN known"}]}
    source.poll = lambda self, offset: [{"ts": 1.7e9 + offset, "card": "b", "value": 9}]
    start(ONE_CARD | rules | {"source": "faltering"}).wait_until_taken(1)
    Path("cards.txt").unlink()
    (alert,) = wait_for(lambda: [each for each in written() if each["labels"] == {"list": "known"}])
    assert "cards.txt" in alert["summary"]
