"""What a worker owes to the one before it: to end its alerts, and not to go on without its state."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from monitor import InputError, replay
from monitor.alerts.alert import stable_id
from monitor.runtime.live.shard import Shard
from monitor.sources.kafka import commit_notes, state_check
from monitor.sources.kafka.port import Commit
from monitor.sources.source import OpenIncident
from tests.servers import wait_for
from tests.streams import PER_CARD, cards, firing, json_lines

OFTEN = PER_CARD | {"alerts": {"rate": 0.02, "to": [{"file": "alerts.jsonl"}]}}


def left_firing(alerts):
    return {alert["incident"] for alert in firing({alert["incident"]: alert for alert in alerts}.values())}


@pytest.mark.slow
def test_alerts_that_do_not_come_again_after_a_crash_are_ended(broker, start, written, monkeypatch):
    """Partition 1 lags until the crash, so the second pass has each card's other events too."""
    topic, frame = broker.topic(2), cards(4000)
    config = OFTEN | {"source": broker.source(topic), "state": {"dir": "state", "every": "1h"}}
    broker.produce(topic, json_lines(frame[::2]), partition=0)
    with monkeypatch.context() as crash:
        crash.setattr(Shard, "close", Shard.abandon)
        start(config, stop_at_end=True).future.result(60)
    sent = left_firing(written())
    broker.produce(topic, json_lines(frame[1::2]), partition=1)

    worker = start(config)
    worker.wait_until_taken(4000)
    (shard,) = worker.status.shards
    worker.stop()
    alerts = written()
    assert left_firing(alerts) <= {alert["incident"] for alert in shard.pipeline.incidents.firing()}
    assert sent & {alert["incident"] for alert in alerts if alert["ended_by"] == "retired"}
    assert len({alert["id"] for alert in alerts}) == len(alerts)
    assert not list(Path("state/sent").iterdir())


def test_a_lost_state_is_learned_again_and_pages_nobody(broker, catch_up, written):
    topic, frame = broker.topic(2), cards(4000).drop_duplicates("time")
    config = OFTEN | {"source": broker.source(topic), "state": {}, "scores": {"parquet": "scores"}}
    before, after = frame[:3000], frame[3000:]
    broker.produce(topic, json_lines(before), before["card"].tolist())
    catch_up(config)
    shutil.rmtree("state")
    Path("alerts.jsonl").unlink()

    broker.produce(topic, json_lines(after), after["card"].tolist())
    assert catch_up(config).events == {"scored": len(after)}
    assert {int(alert["event_id"]) for alert in written() if alert["event_id"]} <= set(after["id"])
    scores = pd.read_parquet("scores").astype({"event_id": int}).sort_values("event_id", ignore_index=True)
    pd.testing.assert_series_equal(scores["score"], replay(frame, OFTEN).scores["score"])
    assert broker.committed(topic, 2) == len(frame)


@pytest.mark.parametrize("reset", [False, True], ids=["relearned", "reset"])
def test_the_incidents_of_a_lost_state_are_ended_once(broker, catch_up, written, reset):
    topic, frame = broker.topic(2), cards(1500)
    frame.loc[1490:, "amount"] = 1e6
    config = OFTEN | {"source": broker.source(topic), "state": {"dir": "state"} if reset else {}}
    broker.produce(topic, json_lines(frame), frame["card"].tolist())
    catch_up(config)
    sent = written()
    assert left_firing(sent)
    shutil.rmtree("state")

    catch_up(config, reset_state=reset)
    endings = written()[len(sent) :]
    assert sorted(alert["incident"] for alert in endings) == sorted(left_firing(sent))
    assert {(alert["status"], alert["ended_by"]) for alert in endings} == {("resolved", "retired")}


def test_a_restart_says_how_many_incidents_of_a_lost_state_it_cannot_end(broker, catch_up, written, caplog):
    topic, frame = broker.topic(), cards(500)
    frame["card"] = frame.index
    frame[OFTEN["fields"]["time"]] = pd.date_range("2024-03-01", periods=len(frame), freq="s")  # so that none expires
    rules = [{"name": "all", "when": "amount > 0"}]
    config = OFTEN | {"source": broker.source(topic), "rules": rules, "state": {}}
    broker.produce(topic, json_lines(frame))
    catch_up(config)
    shutil.rmtree("state")

    catch_up(config)
    assert f"Up to {len(left_firing(written()))} incidents of the lost state cannot be resolved" in caplog.text


def test_a_commit_holds_as_many_incidents_as_a_broker_takes():
    incidents = [OpenIncident(stable_id(each), "event", "warning", None) for each in range(1000)]
    commits = {0: Commit(0, commit_notes.note_of("mine", incidents)), 1: Commit(0, "another consumer's note")}
    assert len(commits[0].note) <= 4096
    assert commit_notes.states_of(commits) == {0: "mine"}
    kept = commit_notes.open_incidents_of(commits)
    count = len(kept[0].listed)
    assert count >= 200
    assert kept == {0: (incidents[:count], 1000 - count), 1: ([], 0)}


@pytest.mark.slow
@pytest.mark.parametrize("sharded", [False, True], ids=["standby", "sharded"])
def test_workers_that_start_together_with_different_states_are_refused(broker, start, monkeypatch, sharded):
    """No commit exists when they join, and the first one may be dropped in a rebalance."""
    monkeypatch.setattr(state_check, "_DOUBT_SECONDS", 0)
    config = OFTEN | {"source": broker.source(broker.topic(2), sharded=sharded)}
    workers = [start(config | {"state": {"dir": place}}) for place in ("here", "there")]
    refused = wait_for(lambda: [worker for worker in workers if worker.future.done()])
    with pytest.raises(InputError, match=r"must share one state\.dir"):
        refused[0].future.result()


def test_a_state_that_replaces_the_one_that_was_checked_is_checked_too(monkeypatch):
    def check_state(states):
        if states != {0: "shared"}:
            raise InputError("out of reach")

    def group_with(state):
        return SimpleNamespace(committed=lambda partitions: {0: Commit(0, commit_notes.note_of(state))})

    check = state_check.StateCheck(check_state)
    assert not check.passes(group_with("not yet written"), [0])
    assert check.passes(group_with("shared"), [0])
    monkeypatch.setattr(state_check, "_DOUBT_SECONDS", 0)
    with pytest.raises(InputError, match="out of reach"):
        check.passes(group_with("elsewhere"), [0])
