"""What a worker owes to the one before it: to end its alerts, and not to go on without its state."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from monitor import InputError, replay
from monitor.runtime.live.shard import Shard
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
    assert left_firing(alerts) <= {alert["incident"] for alert in shard.pipeline.firing()}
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
    assert {int(alert["event_id"]) for alert in written()} <= set(after["id"])
    scores = pd.read_parquet("scores").astype({"event_id": int}).sort_values("event_id", ignore_index=True)
    pd.testing.assert_series_equal(scores["score"], replay(frame, OFTEN).scores["score"])
    assert broker.committed(topic, 2) == len(frame)


@pytest.mark.slow
def test_a_standby_without_the_groups_state_is_refused(broker, start):
    """The mock cannot tell who is in a group, so this is the check that a worker makes once it stands by."""
    topic = broker.topic()
    config = OFTEN | {"source": broker.source(topic)}
    broker.produce(topic, json_lines(cards(10)))
    workers = [start(config | {"state": {"dir": "here", "every": "100ms"}})]
    wait_for(lambda: broker.committed(topic, 1) == 10)
    workers.append(start(config | {"state": {"dir": "there"}}))
    refused = wait_for(lambda: [worker for worker in workers if worker.future.done()])
    with pytest.raises(InputError, match=r"must share one state\.dir"):
        refused[0].future.result()
