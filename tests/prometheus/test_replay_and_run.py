"""The source in `replay` and `run`, against a mock. test_real_prometheus.py has the real server."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.common.label_sets import parse_labels
from monitor.errors import InputError
from monitor.runtime.live import shard
from monitor.sources.prometheus import reader

START = 1_767_225_600  # of 2026
MINUTES = 700


def at(minute):
    return START + 60 * minute


@pytest.fixture
def config(server):
    """Three series, of which the first rises in minutes 300 to 309, and the second in minutes 495 to 559."""
    values = np.random.default_rng(1).normal(100, 2, (3, MINUTES)).clip(94, 106)  # one draw is rare enough to alert
    values[0, 300:310] *= 3
    values[1, 495:560] *= 3
    times = [at(minute) for minute in range(MINUTES)]
    server.series["rate(x[5m])"] = [
        ({"job": "api", "zone": zone}, dict(zip(times, row, strict=True)))
        for zone, row in zip("abc", values, strict=True)
    ]
    queries = [{"name": "requests", "expr": "rate(x[5m])"}]
    return {
        "source": {"prometheus": {"url": server.url, "history": "1d", "delay": "0s", "queries": queries}},
        "alerts": {"to": [{"file": "alerts.jsonl"}]},
        "metrics": {"listen": "127.0.0.1:0"},
        "scores": {"parquet": "scores"},
    }


@pytest.fixture
def run_at(cli, config_file, monkeypatch):
    def run(minute, config, *options):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: at(minute) + 0.5)
            done = cli("run", "-c", config_file(config), "--stop-at-end", *options)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


def sent():
    return [json.loads(line) for line in Path("alerts.jsonl").read_text().splitlines()]


def test_a_span_counts_both_ends_and_alerts_carry_the_labels(config):
    result = monitor.replay(config=config, start=at(250), end="2026-01-01T06:40:00Z")
    assert result.scores["row"].tolist() == list(range(3 * 151))
    assert result.scores["score"].notna().all()  # since the history before it has warmed the detectors up
    assert result.alerts[0]["labels"] == {"query": "requests", "job": "api", "zone": "a"}
    assert result.alerts[0]["time"] == "2026-01-01T05:00:00Z"


def test_paging_changes_nothing(config, monkeypatch):
    whole = monitor.replay(config=config, start=at(500), end=at(MINUTES))
    monkeypatch.setattr(reader, "PAGE_SAMPLES", 3 * 97)
    paged = monitor.replay(config=config, start=at(500), end=at(MINUTES))
    assert paged.alerts == whole.alerts != []
    pd.testing.assert_frame_equal(paged.scores, whole.scores)


def test_history_pages_nobody_and_restarts_fill_the_gaps_as_a_replay_does(config, run_at):
    assert "Scored 1,500 events" in run_at(499, config)
    assert sent() == []
    run_at(499, config)
    run_at(530, config)
    run_at(MINUTES, config)

    replayed = monitor.replay(config=config, start=at(500), end=at(MINUTES))
    assert sent() == replayed.alerts
    assert (sent()[0]["status"], sent()[0]["labels"]["zone"]) == ("firing", "b")  # the fault that was going on
    scores = pd.read_parquet("scores")
    assert len(scores) == len(scores.drop_duplicates(["time", "key"])) == 3 * MINUTES


def test_a_reset_learns_from_history_again(config, run_at):
    run_at(399, config)
    assert "Scored 1,200 events" in run_at(399, config, "--reset-state")
    assert sent() == []


def story():
    return [(each["labels"]["query"], each["time"][11:16], each["ended_by"]) for each in sent()]


def test_a_new_query_learns_its_history_and_the_others_keep_their_incidents(config, run_at, server):
    server.series["y"] = [({"job": "db"}, {at(each): 5 + each % 3 + 50 * (each >= 320) for each in range(MINUTES)})]
    run_at(290, config)
    run_at(305, config)
    config["source"]["prometheus"]["queries"].append({"name": "other", "expr": "y"})
    run_at(400, config)
    assert story()[:2] == [("requests", "05:00", None), ("other", "05:20", None)]
    assert [ended_by for query, _, ended_by in story() if query == "requests"] == [None, "recovered"]


@pytest.mark.parametrize("name", ["requests", "renamed"])
def test_a_query_that_is_changed_or_removed_ends_its_incidents_quietly(config, run_at, server, name):
    labels, samples = server.series["rate(x[5m])"][2]
    server.series["y"] = [(labels, {time: 60 * value for time, value in samples.items()})]
    config["buckets"] = {"every": "5m"}
    run_at(490, config)
    run_at(505, config)
    config["source"]["prometheus"]["queries"] = [{"name": name, "expr": "y"}]
    run_at(600, config)
    assert {each["incident"]: each["ended_by"] for each in sent()} == {each["incident"]: "retired" for each in sent()}
    assert max(time for _, time, _ in story()) == "08:25"


def test_shards_split_the_series_and_each_has_a_state_of_its_own(config, run_at, server):
    samples = server.series["rate(x[5m])"][0][1]
    server.series["rate(x[5m])"] = [({"zone": zone, "pod": pod}, samples) for zone in "abcdefgh" for pod in "12"]
    for number in range(2):
        config["source"]["prometheus"] |= {"shards": 2, "shard": number, "shard_by": "zone"}
        run_at(99, config | {"state": {"dir": "state"}, "scores": {"parquet": f"scores{number}"}})
    keys = [set(pd.read_parquet(f"scores{number}")["key"]) for number in range(2)]
    zones = [{parse_labels(key)["zone"] for key in each} for each in keys]
    assert not zones[0] & zones[1]
    assert len(keys[0]) + len(keys[1]) == 16
    assert sorted(each.name for each in Path("state").iterdir()) == ["shard-0-of-2", "shard-1-of-2"]


def test_the_command_writes_every_output(cli, config, config_file):
    outputs = "--alerts", "a.jsonl", "--report", "r.html", "--openmetrics", "m.txt"
    done = cli("replay", "-c", config_file(config), "--from", "2026-01-01 04:50", "--to", at(319), *outputs)
    assert "Scored 90 events" in done.stdout
    assert "zone a" in done.stdout
    assert "zone a" in Path("r.html").read_text()
    assert "monitor_forecast_upper{" in Path("m.txt").read_text()


@pytest.mark.parametrize(
    ("span", "words"),
    [
        ({"start": "yesterday"}, "'yesterday' is not a time"),
        ({"start": at(0) * 1000}, "is not a time"),
        ({"start": at(5), "end": at(4)}, "is empty"),
        ({"start": at(800), "end": at(900)}, "has no sample"),
        ({"end": at(5)}, "config and start"),
    ],
)
def test_a_wrong_span_is_refused(config, span, words):
    with pytest.raises(InputError, match=words):
        monitor.replay(config=config, **span)


def test_limits_and_rules_can_name_a_query_and_its_labels(config, server):
    server.series["disk"] = [({"zone": "a"}, {at(minute): 0.5 + minute / 1000 for minute in range(MINUTES)})]
    config["source"]["prometheus"]["queries"].append({"name": "disk", "expr": "disk"})
    config["forecasts"] = {"limits": [{"value": "value", "above": 0.7, "match": {"query": "disk"}}]}
    config["rules"] = [{"name": "full", "when": "query = 'disk' AND zone = 'a' AND value > 0.75"}]
    alerts = monitor.replay(config=config, start=at(0), end=at(290)).alerts
    found = [(alert["labels"]["query"], alert["reasons"][0]["detector"]) for alert in alerts]
    assert set(found) == {("disk", "forecast"), ("disk", "rule")}


def test_an_outage_of_the_server_alerts_even_during_the_history(config, run_at, server, monkeypatch):
    monkeypatch.setattr(reader, "_MAX_GRACE_SECONDS", 0)
    monkeypatch.setattr(shard, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(reader, "PAGE_SAMPLES", 3 * 100)

    def is_down(query, start, end):
        has_alerted = Path("alerts.jsonl").exists() and Path("alerts.jsonl").read_text()
        return at(100) < start < at(300) and not has_alerted and (503, b"starting up")

    server.refuse = is_down
    assert "Scored 1,200 events" in run_at(399, config)
    assert [(alert["kind"], alert["status"]) for alert in sent()] == [("input", "firing"), ("input", "resolved")]
    assert "HTTP 503: starting up" in sent()[0]["summary"]
