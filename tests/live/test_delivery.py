"""How an outbox treats a destination that is slow, throttles it, or turns it away."""

import itertools
import json
import logging
import time
from email.utils import formatdate

import pytest

from monitor.common.retry_after import retry_after_seconds
from monitor.errors import RunError
from monitor.sinks.outbox import Outbox
from monitor.sinks.sink import Misconfigured, Refused, SinkContext
from monitor.sinks.sink_status import SinkStatus
from monitor.sinks.slack import SlackSink
from monitor.sinks.webhook import WebhookSink
from tests.live.scripted import scripted_server
from tests.servers import wait_for
from tests.streams import RECORDS, json_lines, near, series


def alerts(count):
    common = {"monitor": "m", "time": None, "status": "firing", "severity": "warning", "score": 4.0, "summary": "Odd."}
    return [common | {"id": str(number)} for number in range(count)]


def webhook(url, **settings):
    return WebhookSink(WebhookSink.Settings(webhook=url, **settings), SinkContext())


@pytest.fixture
def outbox():
    opened = []

    def open_outbox(sink, status=None):
        opened.append(Outbox("the sink", sink, status or SinkStatus(), put_aside=None))
        return opened[-1]

    yield open_outbox
    for each in opened:
        each.close()


def test_retry_after_is_honoured_even_in_a_hurry_and_by_other_shards(outbox):
    def throttle_once(request):
        request.answer(*((429, b"", {"Retry-After": 1}) if len(server.requests) == 1 else (200,)))

    with scripted_server(throttle_once) as server:
        status = SinkStatus()
        first, second = (outbox(webhook(server.url), status) for _ in range(2))
        first.add(alerts(1))
        wait_for(lambda: status.failures and status.take_turn(0))
        first.hurry()
        second.add(alerts(1))
        assert first.undelivered(1, 60) == second.undelivered(1, 60) == []
    throttled, *later = server.requests
    assert min(request.at for request in later) - throttled.at >= 1


def test_retry_after_may_be_a_date_and_is_bounded():
    assert 0 < retry_after_seconds(formatdate(time.time() + 600, usegmt=True)) <= 600
    assert [retry_after_seconds(each) for each in ("1e9", "-5", "nan", "", None)] == [3600, 0, 0, 0, 0]


def test_all_shards_together_keep_slacks_pace(outbox, monkeypatch):
    monkeypatch.setattr(SlackSink, "pause_seconds", SlackSink.pause_seconds / 10)
    with scripted_server(lambda request: request.answer(200)) as server:
        status, settings = SinkStatus(), SlackSink.Settings(slack=server.url)
        shards = [outbox(SlackSink(settings, SinkContext()), status) for _ in range(2)]
        started = time.monotonic()
        for each in shards:
            each.add(alerts(30))
        assert [each.undelivered(30, 60) for each in shards] == [[], []]
    assert sum(len(json.loads(request.body)["text"].splitlines()) for request in server.requests) == 60
    assert all(request.at - started >= place / 10 for place, request in enumerate(server.requests))


def test_a_paced_sink_gets_everything_before_the_run_ends(pipe, monkeypatch):
    monkeypatch.setattr("monitor.runtime.live.committer._LAST_PATIENCE_SECONDS", 0.0)
    frame = series(near(100, 3000), 110, 1000, near(100, 30, 0.5))
    with scripted_server(lambda request: request.answer(200)) as server:
        to = [{"webhook": server.url, "pause": "100ms"}]
        counters = pipe(RECORDS | {"alerts": {"to": to}, "state": {}}, json_lines(frame))
    assert len(server.requests) == counters.alerts.total() > 2


def dripping(start):
    def drip(request):
        request.wfile.write(start)
        for _ in itertools.count():  # until the client hangs up
            request.wfile.write(b"x")
            time.sleep(0.02)

    return drip


def test_headers_that_drip_meet_the_deadline():
    script = dripping(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    with scripted_server(script) as server, pytest.raises(RunError, match=r"no answer in 0\.2 s"):
        webhook(server.url, timeout="200ms").deliver(alerts(1))


def test_a_body_that_drips_is_not_waited_for():
    with scripted_server(dripping(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n")) as server:
        webhook(server.url, timeout="1h").deliver(alerts(2))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("statuses", "error"),
    [((400, 409, 413, 422), Refused), ((301, 401, 403, 404, 410), Misconfigured), ((408, 429, 500, 503), RunError)],
)
def test_a_status_tells_a_lasting_refusal_from_a_passing_one(statuses, error):
    with scripted_server(lambda request: request.answer(statuses[len(server.requests) - 1])) as server:
        sink = webhook(server.url)
        for status in statuses:
            with pytest.raises(error, match=f"HTTP {status}") as raised:
                sink.deliver(alerts(1))
            assert raised.type is error


def test_a_revoked_url_keeps_its_alerts_until_it_is_mended(outbox, caplog):
    caplog.set_level(logging.INFO)
    with scripted_server(lambda request: request.answer(404, b"Cannot POST /hunter2")) as server:
        status = SinkStatus()
        box = outbox(webhook(f"{server.url}/hunter2"), status)
        box.add(alerts(2))
        wait_for(lambda: "will take nothing until" in caplog.text)
        assert status.is_misconfigured
        server.script = lambda request: request.answer(200)
        box.hurry()
        assert box.undelivered(2, 60) == []
    assert not status.is_misconfigured
    assert "404 Not Found" in caplog.text
    assert "hunter2" not in caplog.text
