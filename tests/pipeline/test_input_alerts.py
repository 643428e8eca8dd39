"""A feed that breaks raises one `input` incident that says what changed, and that ends when the feed is mended."""

import io

import numpy as np
import pandas as pd
import pytest

from monitor import Monitor, replay
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model, restore_model
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.state import format
from monitor.stream.slots import Slots
from tests.streams import firing

EVENTS, START = 7000, pd.Timestamp("2025-03-03")
BROKEN = slice(2000, 3499)
FIELDS = {"time": "ts", "id": "id", "key": "card", "entities": ["merchant"], "values": ["amount"]}
PAYMENTS = {"preset": "transactions", "fields": FIELDS, "detectors": ["zscore"]}
ROWS = {"preset": "records", "fields": {"values": ["amount"]}, "detectors": ["zscore"]}
HOSTS = {"preset": "metrics", "fields": {"time": "ts", "key": "host", "values": ["load"]}, "detectors": ["zscore"]}


def payments():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "ts": START + pd.to_timedelta(10 * np.arange(EVENTS), unit="s"),
            "id": [f"t{each}" for each in range(EVENTS)],
            "card": [f"c{each}" for each in random.integers(300, size=EVENTS)],
            "merchant": [f"m{each}" for each in random.integers(30, size=EVENTS)],
            "amount": random.lognormal(3, 0.6, EVENTS).round(2),
        }
    )


def hosts(steps=300):
    step, host = np.divmod(np.arange(20 * steps), 20)
    load = 10.0 ** (host % 4) * np.random.default_rng(0).normal(50, 1, len(step))
    return pd.DataFrame({"ts": START + pd.to_timedelta(step, unit="min"), "host": host, "load": load})


def with_cells(frame, field, change, rows=BROKEN):
    frame.loc[rows, field] = change(frame.loc[rows, field]) if callable(change) else change
    return frame


def shifted(days):
    return lambda times: times + pd.Timedelta(days=days)


def of_input(alerts):
    return [alert for alert in alerts if alert["kind"] == "input"]


def in_pieces(frame, config, size):
    """With a restart after each."""
    config = load_config(config)
    decoder, pipeline, alerts = Decoder(config.fields), Pipeline(config), []
    (batch,) = TableSource(frame).batches(decoder.columns)
    events, start = decoder.decode(batch), 0
    for stop in [*range(size, len(events), size), len(events)]:
        result = pipeline.process(events[start:stop])
        alerts += result.alerts
        start += len(result.taken)
        format.write(export_model(pipeline), file := io.BytesIO())
        pipeline = Pipeline(config)
        restore_model(pipeline, format.read(file, "it").state, "it", keep=pytest.fail)
    return alerts + pipeline.finish().alerts


FAULTS = {
    "an entity is renamed": (PAYMENTS, "merchant", None, BROKEN, "events have no usable merchant"),
    "the id is renamed": (PAYMENTS, "id", None, BROKEN, "have no usable id"),
    "the key is renamed": (PAYMENTS, "card", None, BROKEN, "set aside; the latest for missing_key in card"),
    "every id is N/A": (PAYMENTS, "id", "N/A", BROKEN, "repeat the id of the one before, now N/A"),
    "every amount is 0": (PAYMENTS, "amount", 0.0, BROKEN, "repeat the amount of the one before, now 0"),
    "the clock stops": (PAYMENTS, "ts", lambda times: times.iloc[0], BROKEN, "repeat the time of the one before"),
    "the clock is set back": (PAYMENTS, "ts", shifted(-0.1), BROKEN, "before the stream's time"),
    "a third has no amount": (PAYMENTS, "amount", np.nan, slice(2000, 3499, 3), "the latest for missing in amount"),
    "one sender is a day ahead": (PAYMENTS, "ts", shifted(1), slice(2000, 3499, 10), "after the stream's time"),
    "one sender is a year ahead": (PAYMENTS, "ts", shifted(365), slice(2000, 3499, 10), "times far in the future"),
    "six are a year ahead": (PAYMENTS, "ts", shifted(365), slice(2000, 2005), "dated 365 d ahead"),
    "rows in another unit": (ROWS, "amount", lambda each: each * 100, slice(2000, 2299), "times larger than usual"),
    "series in another unit": (HOSTS, "load", lambda each: each / 1000, slice(2000, 2299), "times smaller than usual"),
    "a scrape is a day ahead": (HOSTS, "ts", shifted(1), slice(2000, 2019), "dated 24 h ahead"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_incident_whatever_the_batches_and_restarts(name):
    config, field, change, rows, words = FAULTS[name]
    frame = with_cells(hosts() if config is HOSTS else payments(), field, change, rows)
    alerts = replay(frame, config, order="file").alerts
    *fired, resolved = of_input(alerts)
    assert {alert["incident"] for alert in fired} == {resolved["incident"]}
    assert words in fired[-1]["summary"]
    assert resolved["ended_by"] == "recovered"
    assert in_pieces(frame, config, 1003) == alerts


@pytest.mark.parametrize(("frame", "config"), [(payments(), PAYMENTS), (payments(), ROWS), (hosts(), HOSTS)])
def test_a_healthy_feed_raises_none(frame, config):
    assert of_input(replay(frame, config).alerts) == []


def test_a_field_that_is_often_empty_alerts_only_once_it_always_is():
    frame = with_cells(payments(), "merchant", None, np.random.default_rng(1).random(EVENTS) < 0.85)
    assert of_input(replay(frame, PAYMENTS).alerts) == []
    assert len(firing(of_input(replay(with_cells(frame, "merchant", None), PAYMENTS).alerts))) == 1


def test_a_unit_that_stays_becomes_the_usual_one():
    frame = with_cells(payments(), "amount", lambda each: each * 100, slice(2000, None))
    assert [alert["ended_by"] for alert in of_input(replay(frame, ROWS).alerts)] == [None, "new_level"]


def test_a_flood_of_duplicates_alerts_though_nothing_is_scored():
    frame, live = payments(), Monitor(PAYMENTS)
    live.process(frame[:2000])
    (alert,) = live.process(frame[:2000]).alerts
    assert "repeat an earlier id" in alert["summary"]
    assert [each["status"] for each in of_input(live.process(frame[2000:]).alerts)] == ["resolved"]


def test_events_of_different_keys_that_share_an_id_are_scored_and_their_redeliveries_are_not():
    frame = payments()[:1000].assign(id="N/A")
    result = replay(pd.concat([frame, frame[:20]]), PAYMENTS, order="file")
    assert [each["row"] for each in result.set_aside] == list(range(1000, 1020))


def test_a_field_or_a_check_can_be_ignored():
    frame = with_cells(with_cells(payments(), "merchant", None), "amount", 0.0)
    assert of_input(replay(frame, PAYMENTS | {"alerts": {"ignore_input": ["merchant", "constant"]}}).alerts) == []


def test_a_fault_that_began_in_history_pages_once_live():
    config = load_config(PAYMENTS)
    decoder, pipeline = Decoder(config.fields), Pipeline(config)
    (batch,) = TableSource(with_cells(payments(), "merchant", None)).batches(decoder.columns)
    events = decoder.decode(batch)
    pipeline.learn(events[:3000])
    assert [alert["status"] for alert in of_input(pipeline.process(events[3000:]).alerts)] == ["firing", "resolved"]


def test_one_off_keys_push_out_no_regular_and_a_new_population_still_gets_in():
    slots, numbers = Slots(5000), np.random.default_rng(0).integers(1, 2**63, 28_000).astype(np.uint64)
    regulars, one_offs, others, newcomers = np.split(numbers, [2000, 22_000, 25_000])
    for keys in (regulars, regulars, one_offs):
        slots.assign(keys)
    assert not slots.assign(regulars).fresh.any()
    for keys in (others, others, others, *[newcomers] * 8):
        fresh = slots.assign(keys).fresh
    assert not fresh.any()


def test_regular_keys_that_do_not_fit_alert():
    (alert,) = of_input(replay(payments(), PAYMENTS | {"limits": {"keys": 100}}).alerts)
    assert (alert["labels"], alert["severity"]) == ({"field": "card"}, "warning")
    assert "raise limits.keys from 100" in alert["summary"]


@pytest.mark.parametrize("rows", [slice(6000, 6019), slice(0, 39)], ids=["later", "at the start"])
def test_silence_and_buckets_work_after_a_scrape_from_the_future(rows):
    frame = with_cells(hosts(430), "ts", shifted(1), rows).query("host != 3 or index < 8000")
    result = replay(frame, HOSTS | {"detectors": ["series"], "buckets": {"every": "2m"}}, order="file")
    (silent,) = (alert for alert in firing(result.alerts) if alert["kind"] == "silence")
    assert (silent["key"], silent["time"][:15]) == ("3", "2025-03-03T06:4")
    assert any(alert["kind"] == "bucket" and alert["time"][:15] == "2025-03-03T06:4" for alert in result.alerts)


def test_hosts_that_stay_ahead_move_the_watermark_once():
    frame = hosts()
    frame = with_cells(frame, "ts", shifted(1), (frame["host"] < 6) & (frame.index >= 2000))
    assert sum("gone back" in alert["summary"] for alert in firing(replay(frame, HOSTS, order="file").alerts)) == 1


def test_reports_still_find_their_events_after_a_wrong_year(monkeypatch):
    monkeypatch.setattr("monitor.fraud.labels.event_store.BLOCK", 500)
    frame = with_cells(payments(), "ts", shifted(365), slice(2000, 2005))
    live = Monitor(PAYMENTS | {"labels": {"reports": {}, "delay": "1h"}})
    live.process(frame[:3000])
    live.report({"id": "t7"})
    live.process(frame[3000:])
    assert live._pipeline.scorer.report_counts() == {"applied": 1, "unmatched": 0}
    assert live._pipeline.scorer.supervised.joiner.matured == EVENTS - 360
