"""A config that changes while the monitor runs."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from monitor import replay
from monitor.runtime.live import config_watch
from monitor.runtime.live.config_watch import ConfigWatch
from tests.fraud.online_payments import chargebacks, config_with, online_payments
from tests.prometheus_mock import error, mock_prometheus
from tests.servers import free_address, http_server, metric, wait_for
from tests.streams import ONE_CARD, PER_CARD, RECORDS, SERIES, cards, firing, json_lines, near, series
from tests.workers import LIVE

ESCALATING = series(near(100, 3000), 110, 1000, near(100, 30, 0.5))
TO_A_FILE = {"file": "alerts.jsonl"}


class Running:
    """A monitor on a pipe, with a config file."""

    def __init__(self, start, config, pipe):
        self._pipe, self._sent, self._file = pipe, 0, Path("monitor.yaml")
        self._listen = {"metrics": {"listen": free_address()}}
        self._write(config)
        self.watch = ConfigWatch(self._file)
        self.worker = start(config | self._listen, config_watch=self.watch)
        self.worker.address = self._listen["metrics"]["listen"]

    def send(self, lines, records=None):
        self._pipe.write(b"\n".join(lines) + b"\n")
        self._pipe.flush()
        self._sent += len(lines) if records is None else records
        self.worker.wait_until_taken(self._sent)

    def reload(self, config=None):
        """Whether it was applied. Without a config, as on SIGHUP."""
        before = self.worker.metric("monitor_config_reloads_total")
        if config is None:
            self.watch.ask()
        else:
            self._write(config)
        wait_for(lambda: self.worker.metric("monitor_config_reloads_total") > before)
        return bool(self.worker.metric("monitor_config_last_reload_successful"))

    def end(self):
        self._pipe.close()
        return self.worker.future.result(90)

    def _write(self, config):
        text = config if isinstance(config, str) else json.dumps(LIVE | config | self._listen)
        Path("next.yaml").write_text(text)
        Path("next.yaml").replace(self._file)


@pytest.fixture
def running(start, monkeypatch):
    monkeypatch.setattr(config_watch, "_LOOK_SECONDS", 0.0)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb") as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda config: Running(start, config, pipe)


@pytest.mark.parametrize("state", [{"dir": "state"}, {}], ids=["with a state.dir", "without"])
def test_an_open_incident_and_undelivered_alerts_pass_to_a_mended_sink(running, written, state):
    lines, config = json_lines(ESCALATING), RECORDS | {"state": state}
    with http_server() as revoked, http_server() as mended:
        revoked.status = 404
        monitor = running(config | {"alerts": {"to": [TO_A_FILE, {"webhook": revoked.url}]}})
        monitor.send(lines[:3002])
        wait_for(lambda: monitor.worker.metric("monitor_sink_misconfigured"))
        assert monitor.reload(config | {"alerts": {"to": [TO_A_FILE, {"webhook": mended.url}]}})
        assert not monitor.worker.metric("monitor_sink_misconfigured")
        monitor.send(lines[3002:])
        monitor.end()
    assert mended.posts == written() == replay(ESCALATING, RECORDS).alerts
    assert written()[-1]["status"] == "resolved"


def test_alerts_for_a_sink_that_is_removed_become_dead_letters(running, written):
    with http_server() as dead:
        dead.status = 503
        monitor = running(RECORDS | {"alerts": {"to": [TO_A_FILE, {"webhook": dead.url}]}})
        monitor.send(json_lines(ESCALATING))
        assert monitor.reload(RECORDS)
        monitor.end()
    assert [letter["content"] for letter in written("state/set-aside.jsonl")] == written() != []


def test_a_bad_config_leaves_the_old_one_running(running, written, caplog):
    lines = json_lines(ESCALATING)
    monitor = running(RECORDS)
    monitor.send(lines[:3001])
    refusals = {
        "not valid YAML": "preset: [",
        "did you mean 'rate'": RECORDS | {"alerts": {"rat": 0.1}},
        "only a restart can change fields.values, state.dir": RECORDS | {"fields": {"values": ["x"]}, "state": {}},
        "cannot write monitor.yaml/x": RECORDS | {"alerts": {"rate": 0.5, "to": [{"file": "monitor.yaml/x"}]}},
    }
    for cause, config in refusals.items():
        assert not monitor.reload(config)
        assert cause in caplog.text
    assert monitor.reload(RECORDS)
    monitor.send(lines[3001:])
    monitor.end()
    assert written() == replay(ESCALATING, RECORDS).alerts


@pytest.mark.slow
def test_without_a_state_dir_a_reload_changes_no_score_and_reports_still_find_their_events(running, monkeypatch):
    monkeypatch.setattr("monitor.fraud.labels.event_store.BLOCK", 256)
    payments = online_payments(2400, days=60, fraud_share=0.1)
    chargebacks(payments, 10, 20).to_csv("reports.csv", index=False)
    payments = payments.drop(columns="is_fraud")
    config = config_with({"reports": {"file": "reports.csv", "time": "at"}, "delay": "7d"})
    live = config | {"state": {}, "scores": {"parquet": "scores"}}
    monitor = running(live)
    monitor.send(json_lines(payments[:1700]))
    assert monitor.reload()
    monitor.send(json_lines(payments[1700:]))
    monitor.end()
    expected = replay(payments, config).scores[["score", "score_classifier"]]
    assert expected["score_classifier"].notna().any()
    pd.testing.assert_frame_equal(pd.read_parquet("scores")[list(expected)], expected, check_exact=True)


@pytest.mark.parametrize("as_csv", [False, True], ids=["JSON", "CSV"])
def test_a_new_rule_may_read_a_field_that_nothing_read_before(running, as_csv, caplog):
    frame = series(near(100, 60)).assign(card="c", country=["DE", "XX"] * 30)
    header, *lines = frame.to_csv(index=False).encode().splitlines() if as_csv else [None, *json_lines(frame)]
    config = ONE_CARD | {"scores": {"parquet": "scores"}}
    monitor = running(config)
    monitor.send([header, *lines[:40]] if as_csv else lines[:40], records=40)
    if as_csv:
        assert not monitor.reload(config | {"rules": [{"name": "far", "when": "planet = 'Mars'"}]})
        assert "has no field 'planet'" in caplog.text
    assert monitor.reload(config | {"rules": [{"name": "far", "when": "country = 'XX'", "action": "block"}]})
    monitor.send(lines[40:])
    monitor.end()
    scores = pd.concat(map(pd.read_parquet, sorted(Path("scores").iterdir())))
    assert scores["row"].tolist() == list(range(60))
    assert scores["action"][40:].tolist() == ["allow", "block"] * 10


def test_an_incident_of_a_watch_that_is_removed_ends(running, written):
    times = pd.date_range("2024-01-01", periods=600, freq="min").repeat([3] * 595 + [90] * 5)
    frame = pd.DataFrame({"ts": times, "value": near(100, len(times))})
    monitor = running(SERIES | {"buckets": {"every": "1m"}})
    monitor.send(json_lines(frame))
    assert monitor.reload(SERIES)
    monitor.end()
    of_buckets = [alert for alert in written() if alert["kind"] == "bucket"]
    assert firing(of_buckets)
    assert (of_buckets[-1]["status"], of_buckets[-1]["ended_by"]) == ("resolved", "retired")


def test_an_incident_of_a_series_that_is_muted_ends_at_once_and_says_why(running, written):
    config = SERIES | {"fields": SERIES["fields"] | {"key": "host"}}
    monitor = running(config)
    monitor.send(json_lines(series(near(100, 200), near(900, 3)).assign(host="a")))
    assert monitor.reload(config | {"overrides": [{"match": {"host": "a"}, "alerts": "off"}]})
    monitor.end()
    assert [alert["ended_by"] for alert in written()] == [None, "retired"]
    assert "now mutes it" in written()[-1]["summary"]


def test_half_of_a_file_is_not_taken_for_a_config(monkeypatch):
    monkeypatch.setattr(config_watch, "_LOOK_SECONDS", 0.0)
    path = Path("monitor.yaml")
    path.write_text("old")
    watch, triggers = ConfigWatch(path), []
    for content in ("old", "ne", "new", "new", "new"):
        path.write_text(content)
        triggers.append(watch.trigger())
    assert triggers == [None, None, None, "file", None]


def test_every_shard_of_a_topic_takes_a_rule_on_a_new_field(mock_broker, start, monkeypatch):
    monkeypatch.setattr(config_watch, "_LOOK_SECONDS", 0.0)
    topic, frame = mock_broker.topic(2), cards(400).assign(channel="web")
    config = PER_CARD | {"source": mock_broker.source(topic, sharded=True)}
    monitor = Running(start, config, pipe=None)
    mock_broker.produce(topic, json_lines(frame[:300]), frame["card"].tolist())
    monitor.worker.wait_until_taken(300)
    assert monitor.reload(config | {"rules": [{"name": "web", "when": "channel = 'web'", "shadow": True}]})
    mock_broker.produce(topic, json_lines(frame[300:]), frame["card"][300:].tolist())
    wait_for(lambda: monitor.worker.metric("monitor_rule_hits_total") == 100)
    assert monitor.worker.stop().events == {"scored": 400}


def test_a_prometheus_source_takes_a_new_threshold_and_a_new_query_that_is_sound(start, monkeypatch, caplog):
    monkeypatch.setattr(config_watch, "_LOOK_SECONDS", 0.0)
    now = int(time.time())
    with mock_prometheus() as server:
        server.series["up"] = [({"job": "api"}, dict.fromkeys(range(now - 60, now + 600), 0))]
        source = {"url": server.url, "step": "1s", "history": "30s", "delay": "0s"}
        config = {"preset": "metrics", "source": {"prometheus": source | {"queries": [{"name": "up", "expr": "up"}]}}}
        monitor = Running(start, config, pipe=None)
        monitor.worker.wait_until_taken(30)
        other = {"source": {"prometheus": source | {"queries": [{"name": "load", "expr": "load"}]}}}
        server.refuse = lambda query, start, end: query == "load" and (400, error("parse error"))
        assert not monitor.reload(config | other)
        assert "parse error" in caplog.text
        server.refuse, server.series["load"] = lambda *asked: None, server.series["up"]
        assert monitor.reload(config | other | {"alerts": {"to": [TO_A_FILE], "rate": 0.01}})
        wait_for(lambda: monitor.worker.metric("monitor_keys") == 2)
        monitor.worker.wait_until_taken(monitor.worker.metric("monitor_events_total") + 1)
        assert monitor.worker.metric("monitor_score_threshold") == 2
        monitor.worker.stop()


@pytest.mark.slow
def test_sighup_reloads_and_does_not_kill(spawn, config_file, written):
    address, lines = free_address(), json_lines(ESCALATING)
    process = spawn("run", "-c", config_file(RECORDS | LIVE | {"metrics": {"listen": address}}), stdin=subprocess.PIPE)
    process.stdin.write(b"\n".join(lines[:3001]) + b"\n")
    process.stdin.flush()
    wait_for(lambda: metric(address, "monitor_events_total") == 3001)
    process.send_signal(signal.SIGHUP)
    wait_for(lambda: metric(address, "monitor_config_reloads_total", outcome="applied"))
    process.communicate(b"\n".join(lines[3001:]), timeout=60)
    assert process.returncode == 0
    assert written() == replay(ESCALATING, RECORDS).alerts
