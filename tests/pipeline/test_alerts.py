"""Faults that other monitors have, under default settings."""

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from tests.streams import CARDS, ONE_CARD, RECORDS, SERIES, cards, firing, near, rows_of, series


@pytest.fixture(params=[SERIES, RECORDS, ONE_CARD], ids=lambda config: config["preset"])
def watch(request):
    return lambda *parts: replay(series(*parts).assign(card="c1"), request.param)


def test_a_spike_in_a_constant_run_is_the_only_alert(watch):
    result = watch([5] * 300, 5000, [5] * 50)
    assert np.isfinite(result.scores["score"][250:]).all()
    assert rows_of(result, "alert") == [300]


def test_a_huge_spike_does_not_hide_the_next(watch):
    assert {500, 502} <= set(rows_of(watch(near(100, 500), 50_000, 100, 400), "flagged"))


def test_a_level_shift_is_one_incident_and_then_the_new_normal(watch):
    result = watch(near(100, 500), near(150, 1000, seed=1), 300)
    incidents = {alert["incident"]: alert["status"] for alert in result.alerts}
    assert list(incidents.values()) == ["resolved", "firing"]
    assert rows_of(result, "alert")[0] == 500
    if result.config.preset != "transactions":
        (resolved,) = (alert for alert in result.alerts if alert["status"] == "resolved")
        assert resolved["ended_by"] == "new_level"
        assert "back to normal" not in resolved["summary"]
    assert rows_of(result, "alert")[-1] == 1500


@pytest.mark.parametrize("config", [SERIES, RECORDS], ids=["metrics", "records"])
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-9, 0), (1, 1e12)])
def test_the_same_spike_alerts_in_any_units(config, factor, shift):
    frame = series(near(100, 600), 160, near(100, 50, seed=1))
    assert rows_of(replay(frame.assign(value=frame["value"] * factor + shift), config), "alert") == [600]


def test_half_space_trees_need_no_ranges():
    frame = series(near(100, 600, 10), 1000, 1_000_000, near(100, 700, 10, seed=1), 1000)
    assert {600, 601, 1302} <= set(rows_of(replay(frame, RECORDS | {"detectors": ["half_space_trees"]}), "flagged"))


def test_the_alert_names_the_strange_field_first():
    frame = pd.DataFrame({"items": near(3, 900, 1), "amount": near(40, 900, 5, 1), "seconds": near(9e3, 900, 800, 2)})
    frame.loc[800, "amount"] *= 50
    result = replay(frame, {"preset": "records", "fields": {"values": list(frame)}})
    alert = max(result.alerts, key=lambda alert: alert["score"])
    first = alert["reasons"][0]
    assert (first["field"], first["observed"]) == ("amount", frame.loc[800, "amount"])
    assert first["expected"] == pytest.approx(40, abs=8)
    assert alert["summary"].startswith("amount ")


def test_a_burst_of_anomalies_is_not_cut_down_to_the_rate():
    values = np.random.default_rng(0).normal(size=(8000, 3))
    values[6000:6200] += 8
    result = replay(pd.DataFrame(values, columns=[*"abc"]), {"preset": "records", "fields": {"values": [*"abc"]}})
    assert result.scores["flagged"][6000:6200].all()
    assert result.scores["flagged"][6300:].mean() < 0.003


def test_an_incident_opens_escalates_and_resolves():
    result = replay(series(near(100, 3000), 110, 1000, near(100, 30, 0.5)), RECORDS | {"name": "shop"})
    opened, escalated, resolved = result.alerts[-3:]
    assert [(each["status"], each["severity"]) for each in (opened, escalated, resolved)] == [
        ("firing", "warning"),
        ("firing", "critical"),
        ("resolved", "critical"),
    ]
    assert opened["incident"] == escalated["incident"] == resolved["incident"]
    assert len({alert["id"] for alert in result.alerts}) == len(result.alerts)
    assert opened["monitor"] == "shop"
    assert [each["ended_by"] for each in (opened, escalated, resolved)] == [None, None, "recovered"]
    assert result.scores["flagged"][result.scores["alert"]].all()


@pytest.mark.parametrize(
    ("step", "calm"), [("15s", "10min"), ("1min", "20min"), ("5min", "100min"), ("1h", "3h"), ("1D", "2D")]
)
def test_a_series_must_be_calm_for_a_time_that_suits_its_step(step, calm):
    frame = series(near(100, 600), 900, near(100, 60, seed=1)).assign(
        ts=pd.date_range("2024-01-01", periods=661, freq=step)
    )
    opened, resolved = replay(frame, SERIES).alerts[-2:]
    assert pd.Timestamp(opened["time"][:-1]) == frame["ts"][600]
    waited = pd.Timestamp(resolved["time"]) - pd.Timestamp(opened["time"])
    assert pd.Timedelta(calm) <= waited <= pd.Timedelta(calm) + 2 * pd.Timedelta(step)
    assert resolved["ended_by"] == "recovered"


def test_an_outage_alerts_though_a_spike_has_made_its_incident_critical():
    alerts = firing(replay(series(near(100, 600), 5000, 100, [0] * 50), SERIES).alerts)
    assert [(alert["time"][11:16], alert["severity"]) for alert in alerts] == [
        ("10:00", "critical"),
        ("10:02", "critical"),
    ]
    assert alerts[0]["incident"] == alerts[1]["incident"]


def test_an_incident_of_a_card_that_does_not_come_back_expires():
    frame = cards(3000)
    frame.loc[1500, ["card", "amount"]] = "once", 90_000.0
    opened, resolved = (alert for alert in replay(frame, CARDS).alerts if alert["key"] == "once")
    assert (opened["event_id"], opened["labels"], resolved["ended_by"]) == ("1500", {"card": "once"}, "expired")
    assert pd.Timestamp(resolved["time"]) - pd.Timestamp(opened["time"]) == pd.Timedelta("1D")


def test_a_surge_of_the_whole_stream_is_a_bucket_alert():
    random = np.random.default_rng(0)
    counts = random.poisson(30, 400)
    counts[350] = 400
    seconds = np.sort(np.repeat(np.arange(400), counts) * 60 + random.uniform(0, 60, counts.sum()))
    frame = pd.DataFrame({"ts": 1_704_067_200 + seconds, "card": random.integers(3000, size=len(seconds))})
    result = replay(frame.assign(value=near(50, len(frame))), ONE_CARD)
    (alert,) = (alert for alert in firing(result.alerts) if alert["kind"] == "bucket")
    assert (alert["time"], alert["event_id"]) == ("2024-01-01T05:50:00Z", None)
    assert {reason["field"]: reason["observed"] for reason in alert["reasons"]}["events"] == 400


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_the_share_of_normal_rows_that_is_flagged_is_the_rate(draw):
    values = getattr(np.random.default_rng(0), draw)(size=(40_000, 3))
    config = {"preset": "records", "fields": {"values": [*"abc"]}, "alerts": {"rate": 0.005}}
    assert 0.003 < replay(pd.DataFrame(values, columns=[*"abc"]), config).scores["flagged"][5000:].mean() < 0.008
