import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import Monitor, replay
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.sources.tables import TableSource
from monitor.timeseries.points import Points
from tests.streams import SERIES, cards, firing, near, series, shop_config

START = pd.Timestamp("2024-01-01")
ALL = ["count", "sum", "mean", "min", "max"]


class Results(list):
    def begin(self, by_time):
        self.clear()

    record = list.append


def closed_buckets(frame, buckets, batch_size=None, **fields):
    """The closed buckets as a frame, and the replay."""
    config = {"preset": "metrics", "fields": SERIES["fields"] | fields, "buckets": buckets, "detectors": ["zscore"]}
    config, outcomes = load_config(config), Results()
    replayed = run_replay(TableSource(frame), config, [outcomes], "file", batch_size)
    parts = [outcome.points["buckets"] for outcome in outcomes if "buckets" in outcome.points]
    if not parts:
        return pd.DataFrame(), replayed
    points = Points.join(parts)
    index = pd.to_datetime(points.time, unit="us")
    return pd.DataFrame(points.values, index, config.bucket_columns).assign(slot=points.keys.slots), replayed


def at(*seconds):
    return pd.DataFrame({"ts": START + pd.to_timedelta(seconds, unit="s"), "value": 1.0})


@given(st.lists(st.tuples(st.integers(0, 700), st.integers(-50, 50)), min_size=2, max_size=50), st.integers(1, 50))
def test_buckets_equal_those_of_pandas(rows, batch_size):
    frame = at(*np.cumsum([gap for gap, _ in rows])).assign(value=[float(value) for _, value in rows])
    found, _ = closed_buckets(frame, {"every": "1m", "grace": "0s", "measures": ALL}, batch_size)
    expected = frame.set_index("ts")["value"].resample("1min").agg(ALL)[1:]  # the first began before the stream
    assert len(found) >= (expected.index < frame["ts"].iloc[-2].floor("min")).sum()
    if len(found):
        assert found.index.tolist() == expected.index[: len(found)].tolist()
        np.testing.assert_allclose(found.drop(columns="slot"), expected[: len(found)])


def test_each_group_has_buckets_of_its_own():
    frame = at(*range(0, 600, 10)).assign(host=["a", "a", "b"] * 20)
    found, _ = closed_buckets(frame, {"measures": ["count"]}, key="host")
    assert found.groupby("slot")["events"].unique().map(list).tolist() == [[4], [2]]


def test_an_event_within_the_grace_joins_its_bucket_and_a_later_one_is_counted():
    frame = at(*range(0, 900, 10), 920, 890, 320, *range(930, 1200, 10))
    found, replayed = closed_buckets(frame, {"grace": "60s", "measures": ["count"]})
    assert found["events"][[START + pd.Timedelta(minutes=each) for each in (5, 14)]].tolist() == [6, 7]
    assert (replayed.counters.events, replayed.counters.late) == ({"scored": len(frame)}, 1)


@pytest.mark.parametrize(("start", "hours"), [("2024-03-28", 23), ("2024-10-24", 25)])
def test_a_day_with_a_clock_change_loses_no_event(start, hours):
    frame = pd.DataFrame({"ts": pd.date_range(start, periods=24 * 7, freq="h", tz="Europe/Berlin"), "value": 1.0})
    found, _ = closed_buckets(frame, {"every": "1d", "measures": ["count"]}, time_zone="Europe/Berlin")
    assert found["events"].tolist() == [24, 24, hours, 24, 24]


def test_forecasts_of_uneven_arrivals_fall_on_the_grid():
    seconds = np.sort(np.random.default_rng(0).uniform(0, 15_000, 7500))
    seconds = seconds[(seconds < 3000) | (seconds > 3300)]
    limits = {"limits": [{"value": "mean of value", "above": 14_000}]}
    result = replay(at(*seconds).assign(value=seconds), SERIES | {"buckets": {"every": "1m"}, "forecasts": limits})
    warning = next(alert for alert in result.alerts if alert["kind"] == "forecast")
    assert re.search(r"at 2024-01-01T03:5[2-4]:00Z", warning["summary"])


@pytest.mark.parametrize("batch_size", [1, 301, 1000])
def test_a_time_a_year_ahead_is_set_aside_and_changes_no_other_score(batch_size):
    frame, config = series(near(100, 400), 900, near(100, 30)), SERIES | {"buckets": {"every": "2m"}}
    spoilt = pd.concat([frame[:300], frame[300:301].assign(ts=START + pd.Timedelta(days=365)), frame[300:]])
    clean, result = replay(frame, config), replay(spoilt, config, batch_size=batch_size)
    np.testing.assert_array_equal(result.scores["score"], clean.scores["score"])
    assert result.alerts == clean.alerts != []
    assert [(each["row"], each["reason"]) for each in result.set_aside] == [(300, "future_time")]
    assert "2024-12-31" in result.set_aside[0]["content"]


def test_a_stream_that_resumes_after_a_year_loses_no_event():
    frame = series(near(100, 60))
    frame.loc[30:, "ts"] += pd.Timedelta(days=365)
    live = Monitor(SERIES | {"buckets": {}})
    rows = [row for at in range(60) for row in live.process(frame[at : at + 1]).scores["row"]]
    assert rows == list(range(60))


def test_a_fall_in_one_groups_count_is_a_bucket_alert():
    random = np.random.default_rng(0)
    frame = at(*np.sort(random.uniform(0, 18_000, 60_000))).assign(
        value=near(9, 60_000), host=random.choice([*"ab"], 60_000)
    )
    frame = frame[(frame["host"] == "a") | (frame["ts"] < "2024-01-01 04:00") | (random.random(60_000) < 0.1)]
    config = {"preset": "metrics", "fields": SERIES["fields"] | {"key": "host"}, "buckets": {"measures": ["count"]}}
    alerts = [alert for alert in firing(replay(frame, config).alerts) if alert["kind"] == "bucket"]
    assert {(alert["key"], alert["event_id"]) for alert in alerts} == {("b", None)}
    assert alerts[0]["time"] == "2024-01-01T04:00:00Z"


@pytest.mark.parametrize(("step", "place"), [("min", 3), ("MS", 30)])
def test_a_wrong_time_is_found_early_on_and_among_months(step, place):
    frame = series(near(100, 60)).assign(ts=pd.date_range(START, periods=60, freq=step))
    frame.loc[place, "ts"] += pd.Timedelta(days=365)
    assert [(each["row"], each["reason"]) for each in Monitor(SERIES).process(frame).set_aside] == [
        (place, "future_time")
    ]


def test_the_first_events_after_a_long_pause_join_their_buckets():
    found, _ = closed_buckets(at(*range(0, 600, 5), *range(4200, 4500, 20)), {"grace": "0s", "measures": ["count"]})
    assert found["events"].tolist() == [12] * 9 + [0] * 60 + [3] * 4


@pytest.mark.parametrize("seed", [0, 7])
def test_an_empty_minute_after_a_sparse_streams_first_payments_is_no_outage(seed):
    alerts = replay(cards(300, seed).rename(columns={"time": "ts"}), shop_config()).alerts
    assert [alert["summary"] for alert in alerts if alert["kind"] == "bucket"] == []
