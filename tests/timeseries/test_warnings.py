"""Silence, and limits that a forecast crosses."""

import re

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from monitor.common.wording import SECOND
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.timeseries.stream_silence import StreamSilence
from tests.streams import SERIES, near, series

HOSTS = {"preset": "metrics", "fields": SERIES["fields"] | {"key": "host"}}


def of_kind(kind, result):
    return [alert for alert in result.alerts if alert["kind"] == kind]


def hosts(**frames):
    return pd.concat(frame.assign(host=name) for name, frame in frames.items()).sort_values("ts", kind="stable")


@pytest.mark.parametrize("batch_size", [7, None])
def test_a_filling_disk_is_warned_of_with_the_time_that_it_will_be_full(batch_size):
    filling = series(np.linspace(10, 85, 376) + near(0, 376, 0.2), near(20, 200, 0.2))
    config = HOSTS | {"forecasts": {"limits": [{"value": "value", "above": 90}]}}
    alerts = of_kind("forecast", replay(hosts(full=filling, idle=series(near(50, 576))), config, batch_size=batch_size))
    assert {(alert["key"], alert["event_id"]) for alert in alerts} == {("full", None)}
    assert (alerts[0]["status"], alerts[-1]["status"]) == ("firing", "resolved")
    when = pd.Timestamp(re.search(r"above the limit of 90 in .*, at (.*)Z", alerts[0]["summary"])[1])
    assert abs(when - filling["ts"][400]) < pd.Timedelta("10min")


@pytest.mark.parametrize("start", [1000, 1006, 1013])
def test_one_large_write_is_no_filling_disk_but_a_steady_fill_is(start):
    config = SERIES | {"forecasts": {"horizon": 288, "limits": [{"value": "value", "above": 90}]}}
    written = 0.25 * np.maximum(np.arange(1200) - start, 0)
    assert of_kind("forecast", replay(series(near(60, 1200, 0.05) + np.minimum(written, 5)), config)) == []
    filling = series(near(60, 1200, 0.05) + written)
    first = of_kind("forecast", replay(filling, config))[0]
    assert pd.Timestamp(first["time"][:-1]) < filling["ts"][start + 60]  # half way to the limit


@pytest.mark.parametrize("change", ["2026-03-29", "2026-10-25"])
def test_a_daily_peak_is_forecast_at_its_local_time_across_a_clock_change(change):
    day = pd.Timestamp(change, tz="UTC")
    times = pd.date_range(day - pd.Timedelta("20D"), day + pd.Timedelta("3D"), freq="30min").tz_convert("Europe/Berlin")
    frame = pd.DataFrame({"ts": times, "value": near(50, len(times), 1) + 40 * (times.hour == 12)})
    config = load_config(
        {
            "preset": "metrics",
            "fields": SERIES["fields"] | {"time_zone": "Europe/Berlin"},
            "forecasts": {"horizon": 48, "limits": [{"value": "value", "above": 1000}]},
        }
    )
    decoder, pipeline = Decoder(config.fields), Pipeline(config)
    watch, made = pipeline.watches["series"].forecasts, []
    watch.snapshot.take_forecasts = lambda points, numbers, outlooks: made.append(outlooks)
    pipeline.process(decoder.decode(*TableSource(frame).batches(decoder.columns)))
    times, points = made[0].time[-16:], made[0].point[-16:]
    peaks = pd.to_datetime(times[points > 70], unit="us", utc=True).tz_convert("Europe/Berlin")
    assert peaks.min() < day < peaks.max()
    assert set(peaks.hour) == {12}


@pytest.mark.parametrize("batch_size", [1, None])
def test_a_series_that_stops_while_others_go_on_is_silent_until_it_returns(batch_size):
    frame = series(near(100, 120))
    result = replay(hosts(steady=frame, broken=frame.drop(range(60, 100))), HOSTS, batch_size=batch_size)
    assert [(alert["key"], alert["status"], alert["time"][11:16]) for alert in of_kind("silence", result)] == [
        ("broken", "firing", "01:05"),
        ("broken", "resolved", "01:40"),
    ]


def after_history(history, live, prepare=lambda pipeline: None):
    """The live events' alerts of silence."""
    config = load_config(HOSTS)
    decoder, pipeline = Decoder(config.fields), Pipeline(config)
    past, present = (decoder.decode(*TableSource(each).batches(decoder.columns)) for each in (history, live))
    pipeline.learn(past)
    prepare(pipeline)
    alerts = of_kind("silence", pipeline.process(present))
    return [(alert["key"], alert["status"], alert["time"][11:16]) for alert in alerts]


def test_a_series_that_is_silent_when_history_ends_alerts_once_live():
    frame = series(near(100, 140))
    all_hosts = hosts(steady=frame, other=frame, broken=frame.drop(range(60, 130)))
    is_history = all_hosts["ts"] < frame["ts"][100]
    alerts = after_history(all_hosts[is_history], all_hosts[~is_history])
    assert alerts == [("broken", "firing", "01:46"), ("broken", "resolved", "02:10")]


def test_a_warm_state_misses_the_series_that_do_not_come_back_and_no_others():
    frame = series(near(100, 240))
    history = hosts(a=frame[:100], b=frame[:100], back=frame[:60], gone=frame[:100])
    live = frame[200:]
    late = {name: live.assign(ts=live["ts"] + pd.Timedelta(seconds=delay)) for name, delay in (("b", 1), ("back", 2))}
    assert after_history(history, hosts(a=live, **late), Pipeline.end_history) == [("gone", "firing", "03:24")]


def test_a_shard_does_not_miss_the_series_of_other_partitions():
    frame = series(near(100, 140))
    history, live = hosts(mine=frame[:100], theirs=frame[:100]), hosts(mine=frame[100:])
    assert after_history(history, live, lambda pipeline: pipeline.watches["series"].split()) == []


def test_a_pause_of_the_whole_stream_makes_no_series_silent():
    frame = series(near(100, 200)).drop(range(60, 150))
    assert of_kind("silence", replay(hosts(a=frame, b=frame, c=frame), HOSTS)) == []


def test_the_stream_is_silent_after_far_longer_than_its_usual_pauses():
    silence = StreamSilence(load_config(SERIES), "The whole stream")
    assert silence.idle(1e9) == []
    silence.heard(np.arange(6000) * 600_000, 0)
    assert silence.idle(10) == []
    (alert,) = (each.alert for each in silence.idle(31))
    assert (alert["kind"], alert["summary"]) == ("silence", "The whole stream: no event for 31 s.")
    assert silence.idle(99) == []
    assert [each.alert["status"] for each in silence.heard(np.array([7200 * SECOND]), 3600)] == ["resolved"]
    assert silence.patience == 30
    silence.heard(np.arange(3, 40) * 3600 * SECOND, 0)
    assert silence.patience == 3 * 3600


def test_a_stream_that_comes_in_rounds_is_not_silent_between_them():
    silence = StreamSilence(load_config(SERIES), "The whole stream")
    for minute in range(0, 300, 5):
        assert silence.heard(minute * 60 * SECOND + np.arange(50) * 1000, 300 if minute else 0) == []
        assert silence.idle(299) == []
    assert silence.idle(1000)


def test_a_series_that_rests_each_night_is_soon_left_in_peace():
    frame = series(near(100, 6 * 144)).assign(ts=pd.date_range("2024-01-01", periods=6 * 144, freq="10min"))
    result = replay(hosts(always=frame, office=frame[frame["ts"].dt.hour.between(9, 16)]), HOSTS)
    assert len({alert["incident"] for alert in of_kind("silence", result)}) == 1
