import contextlib
import io
import json
import os
import time

import fastavro
import pandas as pd
import pytest
import requests
from confluent_kafka import KafkaError

from detectors.models.isolation_forest import Forest
from monitor import InputError, replay
from tests.brokers import OFFSET_COMMIT, MockBroker
from tests.servers import http_server, wait_for
from tests.streams import CARDS, SERIES, cards, json_lines, near, series


def test_metrics_move_while_it_runs(broker, start):
    topic, lines = broker.topic(), json_lines(cards(900))
    worker = start(CARDS | {"source": broker.source(topic)})
    wait_for(lambda: requests.get(f"http://{worker.address}/readyz", timeout=30).ok)
    assert requests.get(f"http://{worker.address}/healthz", timeout=30).ok
    for sent in (300, 600, 900):
        broker.produce(topic, lines[sent - 300 : sent])
        wait_for(lambda: worker.metric("monitor_events_total", outcome="scored") == sent)  # noqa: B023
    wait_for(lambda: worker.metric("monitor_refits_total") > 0 and worker.metric("monitor_keys", field="card") == 20)
    assert worker.metric("monitor_consumer_lag_messages") == 0


def test_partitions_are_merged_by_event_time(broker, catch_up, written):
    topic, frame = broker.topic(4), cards(9000).drop_duplicates("time")
    broker.produce(topic, json_lines(frame), frame["card"].tolist())
    catch_up(CARDS | {"source": broker.source(topic)})
    assert written() == replay(frame, CARDS).alerts != []


def test_bad_messages_are_set_aside_once_with_their_offsets(broker, catch_up, written):
    topic, (good, framed) = broker.topic(), json_lines(cards(2))
    broker.produce(topic, [None, good[:20], b'{"card": "\xff"}', b"[1]", b"\0\0\0\0\x07" + framed, good])
    config = CARDS | {"source": broker.source(topic)}
    assert catch_up(config).events["scored"] == 2
    assert catch_up(config).events.total() == 0
    letters = written("state/set-aside.jsonl")
    assert [(each["position"]["offset"], each["reason"], each["content"]) for each in letters] == [
        (0, "tombstone", ""),
        (1, "invalid_json", good[:20].decode()),
        (2, "invalid_utf8", r'{"card": "\xff"}'),
        (3, "not_an_object", "[1]"),
    ]


def test_a_redelivery_after_a_restart_counts_once(broker, catch_up):
    topic, lines = broker.topic(), json_lines(cards(3).assign(id=["A", "B", "A"], card=["a", "b", "a"]))
    config = CARDS | {"source": broker.source(topic)}
    broker.produce(topic, lines[:2])
    assert catch_up(config).events == {"scored": 2}
    broker.produce(topic, lines[2:])
    assert catch_up(config).events == {"scored": 0, "duplicate": 1}


def test_a_slow_refit_and_a_failed_commit_cost_nothing(mock_broker, start, monkeypatch, caplog):
    fit, topic = Forest.fit, mock_broker.topic()
    monkeypatch.setattr(Forest, "fit", lambda *arguments: (time.sleep(3), fit(*arguments)))
    source = mock_broker.source(topic)
    source["kafka"]["options"]["max.poll.interval.ms"] = 2000
    mock_broker.fail_next(OFFSET_COMMIT, KafkaError.OFFSET_METADATA_TOO_LARGE)
    mock_broker.produce(topic, json_lines(cards(100)))
    caplog.set_level("INFO", "monitor")
    worker = start(CARDS | {"source": source, "state": {"dir": "state", "every": "200ms"}})
    wait_for(lambda: mock_broker.committed(topic) == 100)
    assert worker.metric("monitor_commit_failures_total") == 1
    assert worker.metric("monitor_refit_stalls_total") == 1
    assert worker.stop().events == {"scored": 100}
    assert caplog.text.count("Reading 1 partition") == 1


def test_offsets_that_retention_removed_are_a_counted_gap(mock_broker, catch_up, start):
    topic, lines = mock_broker.topic(), json_lines(series(near(1, 20)))
    config = SERIES | {"source": mock_broker.source(topic)}
    mock_broker.produce(topic, lines[:10])
    catch_up(config)
    padded = [line[:-1] + b', "padding": "%s"}' % os.urandom(400_000).hex().encode() for line in lines[10:]]
    mock_broker.produce(topic, padded, compression="none")
    worker = start(config)
    missed = wait_for(lambda: worker.metric("monitor_missed_messages_total"))
    worker.wait_until_taken(10 - missed)
    assert worker.stop().events["scored"] + missed == 10


def test_a_new_group_can_start_at_the_end_and_then_misses_nothing(broker, catch_up):
    topic, lines = broker.topic(), json_lines(cards(30))
    config = CARDS | {"source": broker.source(topic, start="latest")}
    broker.produce(topic, lines[:10])
    assert catch_up(config).events["scored"] == 0
    broker.produce(topic, lines[10:])
    assert catch_up(config).events["scored"] == 20


def test_avro_and_nested_fields_outlast_an_outage_of_the_registry(broker, start, written):
    amount = {"name": "Money", "type": "record", "fields": [{"name": "value", "type": "double"}]}
    stamp = {"type": "long", "logicalType": "timestamp-millis"}
    schema = {
        "name": "Sale",
        "type": "record",
        "fields": [{"name": "ts", "type": stamp}, {"name": "total", "type": amount}],
    }
    frame, values = series(near(100, 400), 900), []
    for ts, value in zip(frame["ts"].dt.tz_localize("UTC"), frame["value"], strict=True):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, schema, {"ts": ts.to_pydatetime(), "total": {"value": value}})
        values.append(b"\0\0\0\0\x01" + body.getvalue())
    topic = broker.topic()
    broker.produce(topic, [*values, b"\0\0\0\0\x01\xff", b"\0\0\0\0\x02x", b"\0\xff\xfe\x01\x02junk"])
    with http_server() as registry:
        registry.status, registry.absent = 503, {"error_code": 40403, "message": "Schema not found"}
        registry.pages["/schemas/ids/1"] = {"schema": json.dumps(schema)}
        config = {"preset": "metrics", "fields": {"time": "ts", "values": ["total.value"]}}
        worker = start(config | {"source": broker.source(topic, schema_registry=registry.url)})
        wait_for(lambda: registry.refused)
        registry.status = 200
        worker.wait_until_taken(404)
    assert worker.stop().events == {"scored": 401, "invalid_avro": 1, "unknown_schema": 2}
    of_events = [alert for alert in written() if alert["key"] != "source"]  # on a slow machine the outage pages too
    assert of_events == replay(frame.rename(columns={"value": "total.value"}), config).alerts != []


def test_alerts_dead_letters_and_scores_go_to_topics_and_to_parquet(broker, catch_up):
    events, alerts, letters, scores = (broker.topic() for _ in range(4))
    frame = cards(3000)
    broker.produce(events, [*json_lines(frame), b"{"])
    outputs = {"alerts": {"to": [{"topic": alerts}]}, "dead_letters": {"topic": letters}}
    catch_up(CARDS | outputs | {"source": broker.source(events), "scores": {"topic": scores, "parquet": "scores"}})
    expected = replay(frame, CARDS)

    def sent(topic):
        return [json.loads(message.value()) for message in broker.read(topic)]

    assert sent(alerts) == expected.alerts != []
    assert [(each["position"]["offset"], each["content"]) for each in sent(letters)] == [(3000, "{")]
    for table in (pd.DataFrame(sent(scores)), pd.read_parquet("scores")):
        pd.testing.assert_series_equal(table["score"], expected.scores["score"])
        assert table["event_id"].tolist() == frame["id"].astype(str).tolist()


def test_a_missing_topic_or_field_is_refused_with_the_nearest_name(broker, catch_up):
    topic = broker.topic()
    broker.produce(topic, json_lines(cards(5).rename(columns={"amount": "amounts"})))
    with pytest.raises(InputError, match=f"did you mean '{topic}'"):
        catch_up(CARDS | {"source": broker.source(topic + "s")})
    with pytest.raises(InputError, match="did you mean 'amounts'"):
        catch_up(CARDS | {"source": broker.source(topic)})
    assert broker.committed(topic) == 0


def test_a_refused_option_does_not_show_its_secret(mock_broker, cli, config_file, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    options = {"sasl.password": "${PASSWORD}", "security.protocol": "${PASSWORD}"}
    config = CARDS | {"source": mock_broker.source("t", options=options), "metrics": {"listen": "127.0.0.1:0"}}
    done = cli("run", "-c", config_file(config))
    assert done.returncode == 2
    assert "security.protocol" in done.stderr
    assert "hunter2" not in done.stderr


def test_offsets_of_one_cluster_skip_nothing_in_another(mock_broker, catch_up):
    topic, lines = mock_broker.topic(), json_lines(cards(80))
    mock_broker.produce(topic, lines[:30])
    catch_up(CARDS | {"source": mock_broker.source(topic)})
    with contextlib.closing(MockBroker()) as other:
        other._create(topic, 1)
        other.produce(topic, lines[30:])
        assert catch_up(CARDS | {"source": other.source(topic)}).events == {"scored": 50}


def test_a_warmed_state_still_refuses_a_topic_that_lacks_a_field(broker, catch_up, cli, config_file):
    topic, frame = broker.topic(), cards(300)
    frame.to_csv("history.csv", index=False)
    assert cli("replay", "history.csv", "-c", config_file(CARDS), "--state", "state").returncode == 0
    broker.produce(topic, json_lines(frame.rename(columns={"amount": "total"})))
    with pytest.raises(InputError, match="no field 'amount'"):
        catch_up(CARDS | {"source": broker.source(topic)})


def test_a_dead_letter_too_large_for_its_topic_goes_to_the_file_and_blocks_nothing(broker, catch_up, written):
    events, letters = broker.topic(), broker.topic()
    broker.produce(events, [b"{", b"\xff" * 300_000, b"[", *json_lines(cards(5))])
    catch_up(CARDS | {"source": broker.source(events), "dead_letters": {"topic": letters}})
    assert [json.loads(message.value())["content"] for message in broker.read(letters)] == ["{", "["]
    assert [each["content"]["position"]["offset"] for each in written("state/set-aside.jsonl")] == [1]
