"""kill -9 at random moments, a broker outage and a full disk. MONITOR_KILLS=50 runs the long version."""

import os
import random
import resource
import signal
import time

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from tests.servers import free_address, metric, wait_for
from tests.streams import CARDS, PER_CARD, cards, json_lines

KILLS = int(os.environ.get("MONITOR_KILLS", "2"))
EVENTS_A_ROUND = 1500
OFTEN = {"alerts": {"rate": 0.02, "to": [{"file": "alerts.jsonl"}]}, "state": {"dir": "state", "every": "100ms"}}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="the full disk needs Linux"),
]


@pytest.fixture
def survive(mock_broker, spawn, config_file, catch_up):
    """Feeds a topic to workers that suffer all of it. Gives the events, and the scores that were written."""

    def run(config, partitions, workers=1, sharded=False):
        chance, topic = random.Random(0), mock_broker.topic(partitions)
        frame = cards((KILLS + 2) * EVENTS_A_ROUND)
        chunks = iter(np.array_split(np.arange(len(frame)), (KILLS + 2) * 5))
        config = (
            config | OFTEN | {"source": mock_broker.source(topic, sharded=sharded), "scores": {"parquet": "scores"}}
        )

        def launch():
            address = free_address()
            path = config_file(config | {"metrics": {"listen": address}}, f"{address[-5:]}.yaml")
            return spawn("run", "-c", path), address

        def send_a_round():
            for _ in range(5):
                part = frame.iloc[next(chunks)]
                mock_broker.produce(topic, json_lines(part), part["card"].tolist())
                time.sleep(chance.uniform(0, 0.06))

        def wait_for_work():
            wait_for(lambda: sum(metric(address, "monitor_events_total") for _, address in alive))

        def kill_one():
            victim = chance.randrange(workers)
            assert alive[victim][0].poll() is None
            alive[victim][0].kill()
            alive[victim] = launch()

        alive = [launch() for _ in range(workers)]
        for round_number in range(KILLS):
            wait_for(lambda: sum(metric(address, "monitor_shards") for _, address in alive))
            send_a_round()
            if round_number % 5 != 4:  # else the kill may find it restoring, or scoring again what it had scored
                wait_for_work()
            time.sleep(chance.uniform(0, 0.15))
            kill_one()

        send_a_round()
        wait_for_work()
        mock_broker.go_down()
        time.sleep(1.5)
        mock_broker.come_up()

        # A file that may not grow fails as one on a full disk does: half way through a line.
        room = os.stat("alerts.jsonl").st_size + 100  # noqa: PTH116
        for process, _ in alive:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        send_a_round()
        failures = ("monitor_sink_failures_total", "monitor_checkpoint_failures_total")
        wait_for(lambda: sum(metric(address, name) for _, address in alive for name in failures))
        assert mock_broker.committed(topic, partitions) < len(frame)
        for process, _ in alive:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        wait_for(lambda: mock_broker.committed(topic, partitions) == len(frame))
        for process, _ in alive:
            process.send_signal(signal.SIGTERM)
        assert [process.wait(60) for process, _ in alive] == [0] * workers
        return frame, pd.read_parquet("scores").astype({"event_id": int})

    return run


def test_one_partition_gives_the_alerts_of_an_undisturbed_replay(survive, written):
    frame, scores = survive(CARDS, partitions=1)
    expected = replay(frame, CARDS | OFTEN)
    assert [alert for alert in written() if alert["kind"] != "silence"] == expected.alerts
    pd.testing.assert_series_equal(scores["score"], expected.scores["score"], check_exact=True)


def test_on_many_partitions_no_event_is_missed_or_counted_twice(survive, written):
    frame, scores = survive(CARDS, partitions=6)
    assert sorted(scores["event_id"]) == frame["id"].tolist()
    assert written("state/set-aside.jsonl") == []  # a second helping would be here, as a duplicate
    assert len({alert["id"] for alert in written()}) == len(written())
    assert set(scores["event_id"][scores["alert"]].astype(str)) <= {alert["event_id"] for alert in written()}


def test_sharded_workers_give_the_alerts_of_each_partition_undisturbed(survive, written):
    frame, scores = survive(PER_CARD, partitions=3, workers=2, sharded=True)
    assert sorted(scores["event_id"]) == frame["id"].tolist()
    parts = (frame.loc[ids] for _, ids in scores.groupby("partition")["event_id"])
    expected = [alert for part in parts for alert in replay(part, PER_CARD | OFTEN).alerts]
    told = [alert for alert in written() if alert["kind"] != "silence"]
    assert sorted(told, key=lambda alert: alert["id"]) == sorted(expected, key=lambda alert: alert["id"])
