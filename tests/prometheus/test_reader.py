"""Whatever the server does, each sample is read once, or the cause is named."""

import base64
import json
import ssl
import subprocess
import time

import pytest

from monitor.errors import InputError, RunError
from monitor.runtime.configure import load_config
from monitor.sources.prometheus import client, reader
from monitor.sources.prometheus.reader import Reader
from tests.prometheus_mock import error, mock_prometheus
from tests.servers import free_address, program

TWO = [({"pod": pod}, {60 * step: step for step in range(10)}) for pod in "ab"]
ALL = [(60 * step, f'{{query="q",pod="{pod}"}}', step) for step in range(10) for pod in "ab"]


def settings(url, **more):
    return load_config({"source": {"prometheus": {"url": url, "queries": [{"name": "q", "expr": "x"}]} | more}}).source


def samples(reading, start=0, end=540):
    rows = []
    for page in reading.pages(start, end):
        rows += zip(page.seconds.tolist(), page.names.take(page.series).to_pylist(), page.values.tolist(), strict=True)
    return rows


def unchanged(reply):
    return 200, reply


def halved(**marks):
    return lambda reply: (200, reply | marks | {"data": reply["data"] | {"result": reply["data"]["result"][:1]}})


@pytest.fixture
def server(server):
    server.series["x"] = TWO
    return server


def test_more_steps_than_one_reply_may_hold(server):
    server.series["x"] = [({}, {60 * step: step for step in range(25_000)})]
    assert [value for *_, value in samples(Reader(settings(server.url)), 0, 60 * 24_999)] == list(range(25_000))


def test_pages_are_bounded_even_where_the_series_begin_late(server, monkeypatch):
    monkeypatch.setattr(reader, "PAGE_SAMPLES", 6)
    server.series["x"] = [(labels, {6000 + at: value for at, value in each.items()}) for labels, each in TWO]
    assert max(len(page.values) for page in Reader(settings(server.url)).pages(0, 6540)) == 6


def test_nan_and_infinity_are_gaps_and_any_label_stays_text(server):
    labels = {"__name__": "x", "query": "select", "values": '"values":[[1,"2"]]}', "empty": ""}
    server.series["x"] = [(labels, {0: "NaN", 60: "+Inf", 120: "-Inf", 180: "1e-3"}), ({"__name__": "y"}, {180: 2})]
    [page] = Reader(settings(server.url)).pages(0, 180)
    assert (page.undefined, page.values.tolist()) == (3, [2, 0.001])
    assert page.names.to_pylist() == [
        '{query="q",__name__="y"}',
        r'{query="q",exported_query="select",values="\"values\":[[1,\"2\"]]}"}',
    ]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda _: (429, b"rate limit exceeded"), "HTTP 429: rate limit exceeded"),
        (lambda _: (503, b"<html>"), "HTTP 503: Service Unavailable"),
        (lambda reply: (200, json.dumps(reply).encode()[:-30]), "cut short"),
        (halved(isPartial=True), "in part only"),
        (halved(warnings=["store 2 is down"]), "a warning: store 2 is down"),
        (lambda _: (401, b""), "HTTP 401"),
    ],
)
def test_a_fault_is_named_while_it_lasts_and_loses_nothing(server, fault, words):
    reading, faults = Reader(settings(server.url)), []
    server.faults += [unchanged, fault, fault, lambda reply: faults.append(reading.trouble) or unchanged(reply)]
    assert samples(reading) == ALL
    assert words in faults[0]
    assert reading.trouble is None


def test_only_trouble_that_lasts_is_a_fault(server, monkeypatch):
    reading, faults = Reader(settings(server.url)), []

    def down(_):
        faults.append(reading.fault)
        if len(faults) == 2:
            monkeypatch.setattr(reader, "_MAX_GRACE_SECONDS", 0)
        return 503, b"starting"

    server.faults += [down] * 3
    samples(reading)
    assert [bool(each) for each in (*faults, reading.fault)] == [False, False, True, False]


def test_it_waits_as_long_as_the_server_asks(server, monkeypatch):
    reading, waits = Reader(settings(server.url)), []
    monkeypatch.setattr(reading.stop, "wait", lambda timeout: waits.append(timeout))
    server.faults.append(lambda _: (429, b"", ("Retry-After", "7")))
    assert (samples(reading), waits) == (ALL, [7])


@pytest.mark.parametrize(("warning", "requests"), [("PromQL info: no counter", 2), ("a store is down", 6)])
def test_a_warning_that_stays_does_not_blind_it(server, caplog, warning, requests):
    server.faults += [lambda reply: (200, reply | {"warnings": [warning]})] * 10
    assert samples(Reader(settings(server.url))) == ALL
    assert len(server.requests) == requests
    assert caplog.text.count(f"taken at its word: {warning}") == 1


def test_a_request_that_is_too_large_is_split(server, monkeypatch):
    server.refuse = lambda _, start, end: end - start > 120 and (422, error("would load too many samples into memory"))
    assert samples(Reader(settings(server.url))) == ALL
    server.refuse = lambda *_: None
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 250)
    assert samples(Reader(settings(server.url))) == ALL


def test_only_the_steps_at_which_a_join_fails_are_left_out(server):
    server.refuse = lambda _, start, end: start <= 180 <= end and (422, error("found duplicate series for the match"))
    reading = Reader(settings(server.url))
    assert samples(reading) == [each for each in ALL if each[0] != 180]
    assert (reading.unanswered, reading.trouble) == (1, None)
    assert list(reading.pages(0, 180, is_proven=True))
    assert "found duplicate series" in reading.trouble
    with pytest.raises(InputError, match="found duplicate series"):
        samples(reading, 0, 180)


def test_it_waits_for_late_samples_by_the_slower_clock(server, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 545.0)
    assert Reader(settings(server.url)).newest_step() == 480
    reading = Reader(settings(server.url, delay="5s"))
    assert reading.newest_step() == 540
    server.clock = 250
    assert next(reading.pages(0)).last == 240


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((400, error("1:3: parse error: unexpected")), "the query 'q' with HTTP 400: 1:3: parse error"),
        ((422, error('query="timeouts(x)": cannot execute query: unknown func')), "HTTP 422: unknown func"),
        ((403, b"no"), "basic_auth, bearer_token"),
        ((302, b"", ("Location", "/login")), "what stands before /api/v1"),
        ((200, b"<html>"), "login page"),
        ((200, {"status": "success", "data": {"resultType": "matrix", "result": [{"histograms": [1]}]}}), "native"),
    ],
)
def test_a_wrong_config_is_refused_at_once(server, answer, words):
    server.faults.append(lambda _: answer)
    with pytest.raises(InputError, match=words):
        samples(Reader(settings(server.url)))


def test_a_replay_gives_up_on_a_server_that_is_down_and_shows_no_password():
    with pytest.raises(RunError, match="cannot be read: Connection refused") as raised:
        samples(Reader(settings(f"http://ada:hunter2@{free_address()}"), patience_seconds=60))
    assert "hunter2" not in str(raised.value)


def test_every_way_to_log_in(server, tmp_path):
    def headers(**more):
        samples(Reader(settings(server.url, **more)), 0, 0)
        return server.requests[-1][1]

    basic = headers(basic_auth={"username": "ada", "password": "密码"})["Authorization"]
    assert base64.b64decode(basic.removeprefix("Basic ")).decode() == "ada:密码"
    assert headers(bearer_token="abc123")["Authorization"] == "Bearer abc123"
    (tmp_path / "token").write_text("def456\n")
    assert headers(bearer_token_file=tmp_path / "token")["Authorization"] == "Bearer def456"
    assert headers(headers={"X-Scope-OrgID": 17})["X-Scope-OrgID"] == "17"
    with pytest.raises(InputError, match="No such file"):
        headers(bearer_token_file=tmp_path / "none")


def test_a_port_beyond_the_range_is_refused():
    with pytest.raises(InputError, match="from 1 to 65535"):
        settings("http://127.0.0.1:90900")


def test_tls_with_a_client_certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    where = "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key
    subprocess.run([program("openssl"), *making.split(), *where], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    context.load_cert_chain(cert, key)
    context.verify_mode = ssl.CERT_REQUIRED
    with mock_prometheus(context) as server:
        server.series["x"] = TWO
        assert samples(Reader(settings(server.url, tls={"ca_file": cert, "cert_file": cert, "key_file": key}))) == ALL
        with pytest.raises(InputError, match=r"TLS with .* certificate verify failed"):
            samples(Reader(settings(server.url)))


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"step": "500ms"}, "whole number of seconds"),
        ({"shards": 3}, "shard must be from 0 to 2"),
        ({"queries": [{"name": "a", "expr": "x"}] * 2}, "2 queries are named 'a'"),
        ({"bearer_token": "a\nb"}, "one line"),
    ],
)
def test_wrong_settings_are_refused(more, words):
    with pytest.raises(InputError, match=words):
        settings("http://127.0.0.1:9090", **more)
