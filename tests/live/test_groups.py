"""Several workers in one consumer group."""

import pandas as pd
import pytest

from monitor import InputError, replay
from tests.servers import wait_for
from tests.streams import CARDS, PER_CARD, cards, json_lines


def test_a_second_worker_stands_by_and_takes_over(broker, start, written):
    topic, frame = broker.topic(2), cards(6000)
    config = CARDS | {"source": broker.source(topic)}
    workers = [start(config), start(config)]
    wait_for(lambda: all(worker.metric("monitor_info") for worker in workers))
    broker.produce(topic, json_lines(frame[:3000]), partition=1)

    def sole_owner():
        owners = [worker for worker in workers if worker.metric("monitor_state_records") == 3000]
        return len(owners) == sum(worker.metric("monitor_shards") for worker in workers) == 1 and owners[0]

    workers.remove(owner := wait_for(sole_owner))
    owner.stop()
    broker.produce(topic, json_lines(frame[3000:]), partition=1)
    wait_for(lambda: workers[0].metric("monitor_state_records") == 6000)
    workers[0].stop()
    assert written() == replay(frame, CARDS).alerts != []


def test_a_worker_with_another_state_never_splits_the_group(broker, catch_up):
    topic = broker.topic()
    config, elsewhere = CARDS | {"source": broker.source(topic)}, {"state": {"dir": "elsewhere"}}
    broker.produce(topic, json_lines(cards(10)))
    catch_up(config)
    with pytest.raises(InputError, match=r"must share one state\.dir"):
        catch_up(config | elsewhere)
    assert catch_up(config | elsewhere, reset_state=True).events["scored"] == 0


def test_shards_follow_their_partitions_as_workers_join_and_leave(broker, start, written):
    topic, frame = broker.topic(2), cards(9000)
    config = PER_CARD | {"source": broker.source(topic, sharded=True), "scores": {"parquet": "scores"}}
    halves = [frame[frame["card"].str[1:].astype(int) % 2 == half] for half in (0, 1)]

    def send(start, stop, *workers):
        for partition, half in enumerate(halves):
            broker.produce(topic, json_lines(half.loc[start : stop - 1]), partition=partition)
        wait_for(lambda: sum(worker.metric("monitor_state_records") for worker in workers) == stop)

    first = start(config)
    send(0, 3000, first)
    second = start(config)
    wait_for(lambda: first.metric("monitor_shards") == second.metric("monitor_shards") == 1)
    send(3000, 6000, first, second)
    first.stop()
    send(6000, 9000, second)
    second.stop()
    expected = [alert for half in halves for alert in replay(half, PER_CARD).alerts]
    assert sorted(written(), key=lambda alert: alert["id"]) == sorted(expected, key=lambda alert: alert["id"]) != []
    assert sorted(pd.read_parquet("scores")["event_id"].astype(int)) == frame["id"].tolist()


def test_a_stale_state_does_not_wind_the_group_back(broker, catch_up):
    topic, lines = broker.topic(), json_lines(cards(30))
    config = CARDS | {"source": broker.source(topic)}
    for place, part in (("state", lines[:10]), ("elsewhere", lines[10:20]), ("state", lines[20:])):
        broker.produce(topic, part)
        assert catch_up(config | {"state": {"dir": place}}, reset_state=True).events == {"scored": 10}
