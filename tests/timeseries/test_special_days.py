"""Holidays, month ends and closed hours neither page nor hide a fault."""

import numpy as np
import pandas as pd
import pytest

from detectors.calendar.days import Calendar
from detectors.calendar.screen import Screen
from detectors.contract import Rows, Times
from monitor import replay
from monitor.common.wording import SECOND, time_of, timestamp
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.timeseries.special_days import holidays_between
from monitor.timeseries.stream_silence import StreamSilence

PLAIN = {"preset": "metrics", "fields": {"time": "ts", "values": ["y"]}}
MADRID = PLAIN | {"calendar": {"holidays": "ES-MD"}}
HOSTS = MADRID | {"fields": PLAIN["fields"] | {"key": "host"}}
CARDS = {"time": "ts", "key": "card", "values": ["amount"]}
VOLUME = MADRID | {"preset": "transactions", "fields": CARDS, "detectors": ["arima"]}
HOLIDAYS = pd.to_datetime(["2024-05-01", "2024-05-02"])


def traffic(step="15min", on_holidays=0.35, at_weekends=0.6, start="2024-04-08", end="2024-05-04"):
    times = pd.date_range(start, end, freq=step, inclusive="left")
    daily = 1000 + 600 * np.sin((times.hour + times.minute / 60 - 8) / 24 * 2 * np.pi)
    share = np.where(times.normalize().isin(HOLIDAYS), on_holidays, np.where(times.day_of_week >= 5, at_weekends, 1))
    return pd.DataFrame({"ts": times, "y": daily * share * np.random.default_rng(0).normal(1, 0.03, len(times))})


def during(frame, start, end):
    return (frame["ts"] >= start) & (frame["ts"] < end)


def pages(frame, config, since="2024-04-29", **options):
    alerts = replay(frame, config, **options).alerts
    return [alert for alert in alerts if alert["status"] == "firing" and alert["time"] >= since]


@pytest.mark.parametrize("on_holidays", [0.25, 1.0, 2.0])
def test_a_first_holiday_pages_nobody(on_holidays):
    assert pages(traffic(on_holidays=on_holidays), MADRID) == []


def test_nor_does_it_where_weekends_are_as_busy_though_it_would_without_the_calendar():
    frame = traffic(at_weekends=1)
    assert pages(frame, MADRID) == []
    assert pages(frame, PLAIN)[0]["time"].startswith("2024-05-01")


@pytest.mark.parametrize("factor", [0, 0.3, 10])
def test_a_fault_on_a_holiday_pages_with_what_that_day_was_expected_to_bring(factor):
    frame = traffic()
    fault = during(frame, "2024-05-01 13:00", "2024-05-01 15:00")
    frame.loc[fault, "y"] *= factor
    result = replay(frame, MADRID)
    first, *_, last = (alert for alert in result.alerts if alert["time"] >= "2024-04-29")
    assert first["time"] == "2024-05-01T13:00:00Z"
    assert first["reasons"][0]["expected"] == pytest.approx(0.35 * 1580, rel=0.1)
    assert first["summary"].endswith("expected on Labor Day.")
    assert (last["ended_by"], last["time"][:10]) == ("recovered", "2024-05-01")


def test_a_holiday_that_is_down_from_midnight_pages_and_is_not_taken_for_the_habit():
    frame = traffic()
    frame.loc[during(frame, "2024-05-01", "2024-05-02"), "y"] = 0
    assert {alert["time"][:10] for alert in pages(frame, MADRID)} == {"2024-05-01"}


@pytest.mark.parametrize("step", ["h", "D"])
def test_one_outage_over_two_holidays_is_no_habit_but_a_second_closure_is(step):
    days = ["2024-05-01", "2024-05-02", "2024-05-15", "2024-06-04", "2024-06-20"]
    frame = traffic(step, start="2024-01-08", end="2024-06-22")
    frame.loc[frame["ts"].dt.normalize().isin(pd.to_datetime(days)), "y"] = 0
    found = pages(frame, PLAIN | {"calendar": {"holidays": days}})
    assert [alert["time"][:10] for alert in found] == ["2024-05-01", "2024-05-15"]


def test_holidays_leave_the_baseline_as_it_was():
    frame = traffic()
    frame.loc[during(frame, "2024-05-03 13:00", "2024-05-03 15:00"), "y"] *= 0.5
    first = pages(frame, MADRID)[0]
    assert first["time"] == "2024-05-03T13:00:00Z"
    assert first["reasons"][0]["expected"] == pytest.approx(1580, rel=0.1)


def test_a_series_that_ignores_holidays_is_soon_watched_closely_on_them():
    days = pd.date_range("2024-01-08", "2024-05-01")
    frame = pd.DataFrame({"ts": days, "y": np.random.default_rng(0).normal(100, 1, len(days))})
    frame.loc[len(days) - 1, "y"] = 120
    own_dates = PLAIN | {"calendar": {"holidays": ["2024-03-05", "2024-03-20", "2024-04-10", "2024-05-01"]}}
    assert [alert["time"][:10] for alert in pages(frame, own_dates)] == ["2024-05-01"]


def test_a_counter_is_judged_by_its_rise():
    frame = traffic()
    assert pages(frame.assign(y=frame["y"].cumsum()), MADRID) == []
    frame.loc[during(frame, "2024-05-01 13:00", "2024-05-01 15:00"), "y"] = 0
    first = pages(frame.assign(y=frame["y"].cumsum()), MADRID)[0]
    assert first["time"] == "2024-05-01T13:00:00Z"
    assert first["reasons"][0]["expected"] == pytest.approx(0.35 * 1580, rel=0.1)


def test_holidays_follow_the_local_clock():
    frame = traffic()
    config = MADRID | {"fields": PLAIN["fields"] | {"time_zone": "Pacific/Auckland"}}
    assert pages(frame, config) == []
    (day,) = holidays_between(load_config(config), time_of("2024-04-30T00:00:00Z"), time_of("2024-05-01T00:00:00Z"))
    assert (timestamp(day.start), timestamp(day.end)) == ("2024-04-30T12:00:00Z", "2024-05-01T12:00:00Z")
    assert day.name == "Labor Day"


def test_month_ends_are_found_by_themselves_and_still_watched():
    days = pd.date_range("2023-01-01", "2024-06-15")
    noise = np.random.default_rng(0).normal(0, 30, len(days))
    frame = pd.DataFrame({"ts": days, "y": np.where(days.is_month_end, 3000, 1000) + noise})
    frame.loc[frame["ts"] == "2024-05-31", "y"] = 0
    (page,) = pages(frame, PLAIN, since="2023")
    assert page["time"].startswith("2024-05-31")
    assert page["reasons"][0]["expected"] == pytest.approx(3000, rel=0.1)


def test_a_job_in_the_last_hours_of_each_month_is_learned_by_the_hour():
    frame = traffic("h", on_holidays=1, start="2024-01-08", end="2024-05-04")
    frame.loc[frame["ts"].dt.is_month_end & (frame["ts"].dt.hour >= 22), "y"] *= 5
    frame.loc[frame["ts"] == "2024-04-30 10:00", "y"] *= 2
    assert [alert["time"] for alert in pages(frame, PLAIN, since="2024-03-02")] == ["2024-04-30T10:00:00Z"]


def payments(frame):
    rng = np.random.default_rng(0)
    times = frame["ts"].repeat(rng.poisson(frame["y"] / 10))
    times += pd.to_timedelta(rng.integers(0, 3600, len(times)), "s")
    return pd.DataFrame({"ts": times.sort_values(), "card": rng.integers(0, 500, len(times)), "amount": 10.0})


def test_buckets_know_holidays_too():
    config = VOLUME | {"buckets": {"every": "1h", "measures": ["count"]}}
    frame = traffic("h", on_holidays=0.3)
    frame.loc[during(frame, "2024-05-02 13:00", "2024-05-02 15:00"), "y"] = 0
    (page,) = (alert for alert in pages(payments(frame), config) if alert["kind"] == "bucket")
    assert page["time"] == "2024-05-02T13:00:00Z"
    assert page["reasons"][0]["expected"] == pytest.approx(0.3 * 158, rel=0.3)


def shop_and_server(step="10min"):
    """The shop has rows from nine to five on working days."""
    frame = traffic(step, on_holidays=1, start="2024-04-10", end="2024-05-08")
    is_open = frame["ts"].dt.hour.between(9, 16) & (frame["ts"].dt.day_of_week < 5)
    is_open &= ~frame["ts"].dt.normalize().isin(HOLIDAYS)
    is_down = during(frame, "2024-05-07 11:00", "2024-05-08")
    both = pd.concat([frame.assign(host="server"), frame[is_open & ~is_down].assign(host="shop")])
    return both.sort_values("ts", kind="stable")


@pytest.mark.parametrize(("step", "noticed"), [("10min", "2024-05-07T11:50"), ("30min", "2024-05-07T13:30")])
def test_nights_weekends_and_holidays_are_no_silence_and_do_not_hide_one(step, noticed):
    found = [alert for alert in pages(shop_and_server(step), HOSTS, since="2024-04-15") if alert["kind"] == "silence"]
    assert [(alert["key"], alert["time"][:16]) for alert in found] == [("shop", noticed)]


def silences(frame, is_reporting):
    """When a host falls silent, beside one that always reports."""
    both = pd.concat([frame.assign(host="server"), frame[is_reporting].assign(host="other")])
    found = pages(both.sort_values("ts", kind="stable"), HOSTS, since="2024")
    return [alert["time"][:16] for alert in found if alert["kind"] == "silence"]


@pytest.mark.parametrize(("first", "second"), [("04-09", "04-10"), ("04-13", "04-20")], ids=["night", "weekend"])
def test_an_outage_in_a_new_series_is_not_taken_for_closed_hours(first, second):
    frame = traffic("5min", start="2024-04-08 12:00", end="2024-04-22")
    is_down = during(frame, f"2024-{first} 01:00", f"2024-{first} 06:00")
    is_down |= during(frame, f"2024-{second} 01:00", f"2024-{second} 04:00")
    assert [time[5:13] for time in silences(frame, ~is_down)] == [f"{first}T01", f"{second}T01"]


@pytest.mark.parametrize(("closes", "nights"), [(17, ["04-08T17"]), (23, ["04-08T23", "04-09T23"])])
def test_a_new_shop_is_silent_on_one_long_night_or_two_short_ones_and_then_watched_closely(closes, nights):
    frame = traffic("5min", start="2024-04-08", end="2024-04-13")
    is_open = frame["ts"].dt.hour.between(5, closes - 1) & (frame["ts"] < "2024-04-12 11:00")
    assert [time[5:13] for time in silences(frame, is_open)] == [*nights, "04-12T11"]


def test_a_series_that_stops_only_at_weekends_is_silent_on_the_first():
    frame = traffic("5min", start="2024-04-08", end="2024-04-30")
    assert [time[:10] for time in silences(frame, frame["ts"].dt.day_of_week < 5)] == ["2024-04-13"]


def test_the_empty_buckets_of_closed_hours_are_no_fall():
    frame = traffic("h", on_holidays=1, start="2024-04-22", end="2024-04-27")
    frame = frame[frame["ts"].dt.hour.between(9, 16) & (frame["ts"] != "2024-04-26 13:00")]
    config = VOLUME | {"buckets": {"every": "10m", "measures": ["count"]}}
    found = pages(payments(frame.assign(y=5000)), config, since="2024-04-24")
    at_zero = [alert for alert in found if 0 in (alert["reasons"][0]["observed"], alert["reasons"][0]["expected"])]
    assert [alert["time"] for alert in at_zero] == ["2024-04-26T13:00:00Z"]


def test_a_stream_that_closes_at_night_is_missed_soon_after_it_should_open():
    config = load_config(PLAIN | {"fields": PLAIN["fields"] | {"time_zone": "Europe/Madrid"}})
    minutes = pd.date_range("2024-10-07", "2024-10-26", freq="min", tz="Europe/Madrid", unit="us")
    silence = StreamSilence(config, "The whole stream")
    silence.heard(minutes[(minutes.hour >= 9) & (minutes.hour < 17) & (minutes.day_of_week < 5)].asi8, 0)
    until_monday = (time_of("2024-10-28T08:00:00Z") - silence.now) / SECOND  # the clock is put back in between
    assert silence.idle(until_monday + 60) == []
    assert silence.idle(until_monday + 600) != []


def test_batches_and_restarts_change_nothing():
    frame = shop_and_server("30min")
    frame.loc[frame["ts"].dt.normalize().isin(HOLIDAYS), "y"] *= 0.4
    frame.loc[during(frame, "2024-05-02 13:00", "2024-05-02 15:00"), "y"] = 0
    quiet = [{"from": "2024-04-11 10:00", "to": "2024-04-11 12:00", "repeat": "weekly", "match": {"host": "shop"}}]
    limits = [{"value": "y", "above": 1500}]
    config = HOSTS | {
        "calendar": {"holidays": "ES-MD", "quiet": quiet},
        "buckets": {"every": "1h"},
        "forecasts": {"horizon": "3d", "limits": limits},
    }
    whole = replay(frame, config)
    assert {alert["kind"] for alert in whole.alerts} >= {"event", "silence", "forecast"}
    config = load_config(config)
    decoder, pipeline, results = Decoder(config.fields), Pipeline(config), []
    for start in range(0, len(frame), 97):
        (batch,) = TableSource(frame[start : start + 97], first_row=start).batches(decoder.columns)
        results.append(pipeline.process(decoder.decode(batch)))
        state, pipeline = pipeline.state(), Pipeline(config)
        pipeline.restore(state)
    results.append(pipeline.finish())
    np.testing.assert_array_equal(np.concatenate([each.scores["score"] for each in results]), whole.scores["score"])
    assert [alert for each in results for alert in each.alerts] == whole.alerts


def test_holidays_can_be_added_to_a_state_that_had_no_room_for_them():
    times = pd.date_range("2024-04-01", "2024-05-04", freq="h").as_unit("us").asi8.copy()
    values = np.random.default_rng(0).normal(100, 2, (len(times), 1))

    def screened(screen, rows):
        keys = np.zeros(len(times[rows]), np.int64)
        return screen.process(Rows(values[rows], keys, keys != 0, Times(times[rows], times[rows]))).expected

    plain, changed, whole = Screen(Calendar()), Screen(Calendar(["ES-MD"])), Screen(Calendar(["ES-MD"]))
    screened(plain, slice(500))
    changed.restore(plain.state())
    expected = screened(whole, slice(None))[500:]
    assert plain.records.nbytes < changed.records.nbytes
    assert np.isfinite(expected).any()
    np.testing.assert_array_equal(screened(changed, slice(500, None)), expected)
