"""What only a live monitor does with time and with labels."""

import json
from pathlib import Path

import pandas as pd
import pytest

from monitor import replay
from monitor.fraud.labels import event_store
from tests.servers import wait_for
from tests.streams import CARDS, SERIES, cards, json_lines, near, series


def test_silence_fires_without_another_message_and_resolves_when_they_return(broker, start, written):
    topic, lines = broker.topic(), json_lines(series(near(100, 60)))
    broker.produce(topic, lines[:50])
    worker = start(
        SERIES | {"source": broker.source(topic), "alerts": {"silence": "500ms", "to": [{"file": "alerts.jsonl"}]}}
    )
    wait_for(lambda: worker.metric("monitor_open_incidents") == 1)
    broker.produce(topic, lines[50:])
    wait_for(lambda: len(written()) >= 2)
    assert [(alert["kind"], alert["status"]) for alert in written()[:2]] == [
        ("silence", "firing"),
        ("silence", "resolved"),
    ]


def test_a_time_a_year_ahead_is_counted_even_across_a_restart(broker, catch_up):
    topic, frame = broker.topic(), series(near(100, 60))
    frame.loc[39, "ts"] += pd.Timedelta(days=365)
    config = SERIES | {"source": broker.source(topic)}
    broker.produce(topic, json_lines(frame[:40]))
    assert catch_up(config).events == {"scored": 39}
    broker.produce(topic, json_lines(frame[40:]))
    assert catch_up(config).events == {"scored": 20, "future_time": 1}


@pytest.mark.slow
@pytest.mark.parametrize("way", ["topic", "file"])
def test_reports_give_the_answer_of_a_replay_across_a_restart(broker, catch_up, written, monkeypatch, way):
    monkeypatch.setattr(event_store, "BLOCK", 500)
    events, chargebacks, frame = broker.topic(), broker.topic(), cards(7000)
    frauds = frame[frame["merchant"] == "m3"]
    reports = pd.DataFrame({"id": frauds["id"], "at": frauds["time"] + pd.Timedelta("3D")})
    Path("reports.jsonl").touch()

    def config(**source):
        return CARDS | {"labels": {"reports": source | {"time": "at"}, "delay": "1d"}, "scores": {"parquet": "scores"}}

    live = config(**{way: chargebacks if way == "topic" else "reports.jsonl"}) | {"source": broker.source(events)}
    for part in (slice(0, 3999), slice(4000, 7000)):
        broker.produce(chargebacks, json_lines(reports.loc[part]))
        with Path("reports.jsonl").open("ab") as file:
            file.writelines(line + b"\n" for line in json_lines(reports.loc[part]))
        broker.produce(events, json_lines(frame.loc[part]))
        catch_up(live)
        next(Path("state").glob("index-0-*.sqlite")).unlink()  # as a worker on another machine would find it
    expected = replay(frame, config(file="reports.jsonl"))
    assert expected.scores["score_classifier"].notna().any()
    pd.testing.assert_series_equal(pd.read_parquet("scores")["score"], expected.scores["score"], check_exact=True)
    assert written() == json.loads(json.dumps(expected.alerts))
