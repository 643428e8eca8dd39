import contextlib
import itertools
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import requests

from monitor import InputError, Monitor
from monitor.runtime.configure import load_config
from monitor.runtime.live import inbox
from monitor.runtime.live.config_watch import ConfigWatch
from monitor.runtime.live.shard import Shard
from monitor.server.api.access import MAX_BODY_BYTES
from monitor.sources.http import cells_of
from monitor.sources.json_records import JsonParser
from tests.api.clients import CARD, INLINE, SHOP, TOKEN, brief, in_brief, payment, payments, replayed
from tests.servers import free_address, wait_for
from tests.streams import SERIES, near, series
from tests.workers import LIVE

YEAR = 365 * 86_400


@pytest.fixture
def paused(monkeypatch):
    """While it is clear, the scoring thread waits before each batch. `batches` has their sizes."""
    free, decide = threading.Event(), Shard.decide
    free.batches = []

    def waiting(shard, events, write_ahead):
        free.batches.append(len(events))
        free.wait(60)
        decide(shard, events, write_ahead)

    monkeypatch.setattr(Shard, "decide", waiting)
    yield free
    free.set()


def test_the_answers_are_those_of_a_replay_and_a_retry_gets_its_first(api, written, caplog):
    events, client = payments(3000), api(INLINE)
    events[2900]["amount"] = events[2995]["amount"] = 9000
    answers = client.decide(events[:2980]) + [client.decide(event) for event in events[2980:]]
    assert brief(answers) == replayed(events)
    assert [answer["event_id"] for answer in answers] == [str(event["id"]) for event in events]
    assert [answer["model_version"].partition("+")[2] for answer in answers] == [*map(str, range(3000))]
    assert all(bool(each["reasons"]) == bool(each["incident"]) == (each["action"] != "allow") for each in answers)

    new = events[-1] | {"id": "new"}
    first, *again, second = client.decide([new, events[2995] | {"amount": 1}, events[7], new])
    assert again == [answers[2995], answers[7]]
    assert first == second
    assert client.worker.stop().events == {"scored": 3001, "duplicate": 3}
    assert "what is posted has no field 'age_days'" in caplog.text

    alert = next(alert for alert in written() if alert["event_id"] == "2995")
    shared = ("incident", "reasons", "score", "config_version", "model_version", "threshold")
    assert [alert[name] for name in shared] == [answers[2995][name] for name in shared]


def test_a_bad_request_is_refused_whole_and_names_its_fault(api):
    client = api(INLINE)
    faults = {"amount": ["lots", None, [1]], "time": ["soon", None], "card": [None, " "], "merchant": ["m" * 5000]}
    for field, values in faults.items():
        for value in values:
            response = client.post("/v1/events", json=[payment(0), payment(1, **{field: value})])
            assert (response.status_code, response.json()["field"], response.json()["index"]) == (422, field, 1)
            assert repr(field) in response.json()["detail"]
    for body in (b"", b"{", b"7", b"[[]]", b'"\xff"', b"[" * 100_000, b'{"card": "\\ud800"}'):
        assert client.post("/v1/events", data=body).status_code == 422
    large = b" " * (MAX_BODY_BYTES + 1)
    for body in (large, iter([large]), json.dumps([{}] * 10_001)):
        assert client.post("/v1/events", data=body).status_code == 413
    assert client.decide([]) == []
    assert client.decide(payment(0))["model_version"].endswith("+0")

    # A wrong year is refused at once. The end of a long pause is believed when it comes again.
    client.decide([payment(number) for number in range(1, 20)])
    far = payment(20, time=1_800_000_000 + YEAR)
    assert client.post("/v1/events", json=far).json()["reason"] == "future_time"
    client.decide(payment(21))
    assert client.post("/v1/events", json=far).status_code == 422
    assert client.decide(far)["event_id"] == "p20"
    assert client.worker.stop().events == {"scored": 22}


def test_requests_that_wait_share_a_batch_and_too_many_are_refused(api, paused, monkeypatch):
    client = api(INLINE)
    monkeypatch.setattr(inbox, "MAX_WAITING_EVENTS", 4)
    monkeypatch.setattr(inbox, "MAX_WAIT_SECONDS", 600)
    taken, post = [], inbox.Inbox.post
    monkeypatch.setattr(inbox.Inbox, "post", lambda *arguments: taken.append(post(*arguments)))

    def send(event):
        return requests.post(client.url + "/v1/events", json=event, headers=client.headers, timeout=60)

    with ThreadPoolExecutor(5) as pool:
        sent = [pool.submit(send, payment(0))]
        wait_for(lambda: paused.batches)
        sent += [pool.submit(send, payment(number, amount="x" if number == 2 else 5)) for number in (1, 2, 3)]
        wait_for(lambda: len(taken) == 4)
        refused = [send([payment(5), payment(6)])]
        monkeypatch.setattr(inbox, "MAX_WAIT_SECONDS", 0)
        refused.append(send(payment(5)))
        paused.set()
    assert [(each.status_code, each.headers["Retry-After"]) for each in refused] == [(503, "1")] * 2
    assert [each.result().json().get("event_id") for each in sent] == ["p0", "p1", None, "p3"]
    assert paused.batches == [1, 2]


def test_after_a_crash_all_is_taken_again_in_its_order(api, written, monkeypatch):
    """Against a monitor that did not crash, with a verdict, a report and list edits between the events."""
    events = payments(3000)
    events[2000] |= {"amount": 9000, "card": CARD}
    config = INLINE | {
        "labels": {"reports": {"file": "reports.csv"}},
        "lists": {"blocked": {"file": "blocked.txt"}},
        "rules": [*SHOP["rules"], {"name": "listed", "when": "card IN blocked", "action": "block"}],
        "state": {"dir": "state", "every": "1h"},
    }

    def run(folder, interrupt):
        Path(folder).mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            Path("blocked.txt").write_text("c3\n")
            client = api(config)
            answers = client.decide(events[:2100])
            client.judge(answers[2000]["incident"], "fraud")
            client.ask("/v1/lists/blocked", {"add": ["c5", CARD], "remove": ["c3"]})
            answers += client.decide(events[2100:2300])
            received.clear()
            Path("new.csv").write_text(f"id\n{events[2290]['id']}\n")
            Path("new.csv").rename("reports.csv")
            wait_for(lambda: received)
            answers += client.decide(events[2300:2500])
            client.ask("/v1/lists/blocked", {"remove": ["c5"]})
            client = interrupt(client)
            assert client.decide(events[:2500]) == answers
            answers += client.decide(events[2500:])
            incidents = [each | {"verdict": bool(each["verdict"])} for each in client.incidents(status="all")]
            applied = wait_for(lambda: client.worker.metric("monitor_reports_total", outcome="applied"))
            client.worker.stop()
            return answers, incidents, written(), applied

    def crash(client):
        client.crash()
        stored = [path.read_bytes() for path in Path("state").rglob("*") if path.is_file()]
        assert not any(CARD.encode() in content for content in stored)
        return api(config)

    received, receive = [], Shard.receive
    monkeypatch.setattr(Shard, "receive", lambda *arguments: received.append(receive(*arguments)))
    assert run("whole", lambda client: client) == run("crashed", crash)


def test_the_answers_follow_python_through_a_verdict_a_list_edit_a_reload_and_a_crash(api, config_file):
    events = [event | {"age_days": 9, "country": "DE" if event["id"] % 50 else "XX"} for event in payments(3000)]
    events[2000]["amount"] = 9000
    listed = {"name": "listed", "when": "card IN blocked", "action": "block"}
    first = LIVE | INLINE | {"lists": {"blocked": {"file": "blocked.txt"}}, "rules": [*SHOP["rules"], listed]}
    first |= {"state": {"dir": "state", "every": "1h"}, "metrics": {"listen": free_address()}}
    first |= {"api": {"listen": free_address(), "token": TOKEN}}
    second = first | {"rules": [listed, {"name": "abroad", "when": "country <> 'DE'"}], "alerts": {"rate": 0.01}}
    Path("blocked.txt").write_text("c3\n")

    in_python = Monitor(first)
    expected = in_brief(in_python.process(events[:2100]).scores)
    watch = ConfigWatch(config_file(first))
    client = api(first, config_watch=watch)
    answers = client.decide(events[:2100])
    client.judge(answers[2000]["incident"], "fraud")
    client.ask("/v1/lists/blocked", {"add": ["c5"], "remove": ["c3"]})
    config_file(second)
    watch.ask()
    wait_for(lambda: client.worker.status.config.alerts.rate == 0.01)
    answers += client.decide(events[2100:2500])
    client.crash()
    answers += api(second).decide(events[2500:])

    judged = [each["event_id"] for each in answers[:2100] if each["incident"] == answers[2000]["incident"]]
    in_python.report([{"id": each} for each in judged])
    in_python.save("saved")
    expected += in_brief(Monitor.load("saved", second).process(events[2100:]).scores)
    assert brief(answers) == expected
    assert {"listed", "abroad"} <= {rule for answer in answers[2100:] for rule in answer["rules"]}


def test_checkpoints_trim_the_log_and_keep_the_answers_within_the_horizon(api):
    client = api(INLINE | {"limits": {"ids": 20}, "state": {"dir": "state", "every": "10ms"}})
    numbers, answers = itertools.count(), []

    def is_trimmed():
        answers.append(client.decide(payment(next(numbers))))
        with contextlib.closing(sqlite3.connect("state/write-ahead.sqlite")) as log:
            return all(log.execute(f"select min(number) from {name}").fetchone()[0] for name in ("entries", "answers"))

    wait_for(is_trimmed)
    assert client.decide(payment(len(answers) - 20)) == answers[-20]


def test_an_id_from_history_has_no_answer(api, cli, config_file):
    Path("history.jsonl").write_text("\n".join(json.dumps(payment(number, age_days=9)) for number in range(5)))
    assert cli("replay", "history.jsonl", "-c", config_file(INLINE), "--state", "state").returncode == 0
    client = api(INLINE)
    assert client.post("/v1/events", json=payment(3)).status_code == 409
    assert client.decide(payment(5))["model_version"].endswith("+5")


def test_posted_objects_give_the_cells_that_json_lines_give():
    fields = ["a", "b.c", "d.0", "Big"]
    events = [
        {"a": 1.5, "b": {"c": True}, "d": ["x"], "big": 12345678901234567890123},
        {"A": "é", "b.c": -0.0, "d": {"0": 1e22}, "Big": {"x": [1, None]}},
        {"a": None, "B": {"C": 100.0}, "d": 3, "BIG": 1e-7},
    ]
    lines = pa.array([json.dumps(event).encode() for event in events], pa.large_binary())
    parsed = JsonParser(fields).parse(lines, np.arange(3)).table.to_pydict()

    def as_numbers(cells):
        return {name: [float(c) if c and c[-1].isdigit() else c for c in column] for name, column in cells.items()}

    assert as_numbers(cells_of(events, fields)) == as_numbers(parsed)


def test_the_log_needs_a_folder():
    with pytest.raises(InputError, match=r"state\.dir must be a folder"):
        load_config(INLINE | {"state": {"dir": "s3://bucket/state"}})


def test_the_action_follows_a_series_own_threshold(api):
    config = SERIES | {"source": "http", "fields": SERIES["fields"] | {"key": "host"}, "detectors": ["zscore"]}
    client = api(config | {"overrides": [{"match": {"host": "noisy"}, "alerts": {"rate": 1e-300}}]})
    points = series(near(50, 300), 70).to_json(orient="records", date_format="iso")
    answers = client.decide([point | {"host": host} for point in json.loads(points) for host in ("noisy", "calm")])
    assert [(answer["action"], answer["threshold"]) for answer in answers[-2:]] == [("allow", 300), ("review", 4)]
