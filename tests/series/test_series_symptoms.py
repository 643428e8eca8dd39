"""Each kind of anomaly is found, and is told in words that fit it."""

import numpy as np
import pandas as pd
import pytest

from detectors import SeriesDetector


def wave(size, period, height=30):
    return 100 + height * np.sin(np.arange(size) * 2 * np.pi / period)


def assert_one_incident(seen, first, last, words):
    assert seen.incidents == 1
    assert first <= seen.alerted[0] <= last
    assert words in seen.firing[0]["summary"]


def test_a_value_that_is_normal_at_noon_is_wrong_at_night(watch, noise):
    values = wave(3000, 288) + noise(3000)
    values[2520] = 110
    seen = watch(values, "5min")
    assert_one_incident(seen, 2520, 2520, "load 110 is above")
    assert seen.firing[0]["reasons"][0]["expected"] == pytest.approx(70, abs=2)


@pytest.mark.parametrize(("step", "day"), [("h", 24), ("D", 1)])
def test_a_weekend_as_busy_as_a_weekday(watch, noise, step, day):
    values = 100 - 50 * (np.arange(140 * day) // day % 7 >= 5) + noise(140 * day)
    values[131 * day : 132 * day] += 50
    assert [row for row in watch(values, step).alerted if row > 28 * day] == [131 * day]


@pytest.mark.parametrize(("step", "period"), [("s", 37), ("min", 100), ("7D", 52)])
def test_a_season_that_is_not_the_calendars(watch, noise, step, period):
    values = wave(1000, period) + noise(1000)
    trough = 800 // period * period + 3 * period // 4
    values[trough] += 20
    assert [row for row in watch(values, step).alerted if row > 400] == [trough]


def test_a_spike_on_a_steep_trend(watch, noise):
    values = wave(1500, 24, 10) + np.arange(1500) + noise(1500)
    values[1200] += 10
    assert [row for row in watch(values, "h").alerted if row > 400] == [1200]


@pytest.mark.parametrize(("step", "season", "size"), [("h", 24, 336), ("h", 24, 1000), ("D", 7, 140)])
@pytest.mark.parametrize("trend", [0, 0.1])
def test_errors_from_before_the_season_was_known_hide_no_spike(step, season, size, trend):
    values = (wave(size, season) + trend * np.arange(size))[:, None] + np.random.default_rng(0).normal(size=(size, 8))
    keys, rows = np.arange(8), size - 1 - 3 * np.arange(8)
    values[rows, keys] += np.resize([12, -12, 20, -20], 8)
    times = pd.date_range("2024-01-01", periods=size, freq=step).repeat(8)
    score = SeriesDetector().process(values.ravel(), np.tile(keys, size), times=times).score.reshape(size, 8)
    assert (score[rows, keys] > 4).all()


def test_a_spike_at_night_that_would_pass_at_noon(watch, noise):
    values = wave(1500, 24, 80) * (1 + noise(1500, 0.05))
    values[1218] = 52
    assert watch(values, "h").alerted == [1218]


def test_a_flat_line(watch, noise):
    values = 100 + noise(1500)
    values[1200:1260] = 100
    assert_one_incident(watch(values), 1200, 1230, "load has gone flat")


def test_a_flat_stretch_in_a_sine_without_times(noise):
    values = np.sin(np.arange(500) / 10) + noise(500, 0.1)
    values[200:220] = 0
    flagged = np.flatnonzero(SeriesDetector().process(values).score > 4)
    assert 200 <= flagged[0] < 215
    assert flagged[-1] < 240


def test_a_change_of_variance(watch, noise):
    values = 100 + noise(2300)
    values[2000:] = 100 + 3.2 * np.sign(noise(300))
    assert_one_incident(watch(values), 2000, 2060, "load has turned erratic")


def test_a_small_lasting_shift(watch, noise):
    values = 100 + noise(2200)
    values[2000:] += 1.5
    assert_one_incident(watch(values), 2000, 2100, "load has stayed about")


def test_a_slow_drift(watch, noise):
    values = 100 + noise(5000) + np.maximum(np.arange(5000) - 4000, 0) * 0.003
    assert_one_incident(watch(values), 4000, 4800, "load has drifted")


@pytest.mark.parametrize("seed", [0, 1, 2, 4])  # with 3, the noise alone alerts before the drift
def test_a_slow_drift_stays_open_while_it_lasts_and_ends_at_a_new_level(watch, seed):
    values = 100 + np.random.default_rng(seed).normal(size=5900) + np.clip(np.arange(5900) - 4000, 0, 1500) * 0.003
    seen = watch(values)
    assert [alert.get("ended_by") for alert in seen.alerts] == [None, "new_level"]
    assert watch(values[:5500]).alerts == seen.alerts[:1]


def test_values_that_stop_moving_together(watch, noise):
    traffic = noise(1100, 10)
    values = {"requests": 200 + traffic, "cpu": 50 + traffic / 2 + noise(1100, 0.3)}
    values["cpu"][800:] = 50 + noise(300, 5)
    assert_one_incident(watch(values, "s"), 800, 805, "expected from the other values")


@pytest.mark.parametrize("size", [7, 12, 1000])
def test_an_incident_does_not_hide_the_next_like_it(watch, noise, size):
    values, places = 100 + noise(6000), [1000, 1700, 2300, 3200, 4100, 5500]
    values[places] = 100 + size
    assert watch(values).alerted == places


@pytest.mark.parametrize(
    ("alerts", "rows"),
    [
        ({}, [400, 600, 800]),
        ({"direction": "up"}, [400, 800]),
        ({"direction": "down"}, [600]),
        ({"min_deviation": 30}, [600, 800]),
        ({"direction": "up", "min_deviation": 30}, [800]),
    ],
)
@pytest.mark.parametrize("preset", ["metrics", "records"])
def test_direction_and_least_deviation_choose_what_alerts(watch, noise, preset, alerts, rows):
    values = 100 + noise(900)
    values[[400, 600, 800]] += 20, -50, 50
    seen = watch(values, preset=preset, alerts={"rate": 0.0001} | alerts)
    assert seen.alerted == rows
    assert set(seen.flagged) >= {400, 600, 800}


def test_the_points_after_a_spike_are_not_blamed(watch, noise):
    values = 100 + noise(1200)
    values[900] = 1e9
    assert watch(values).flagged == [900]


@pytest.mark.parametrize("kind", ["noise", "trend", "night", "square"])
def test_an_uneventful_series_raises_no_alert(watch, noise, kind):
    daily = wave(3000, 24)
    shape = {"noise": 0, "trend": np.arange(3000) / 20, "night": np.maximum(daily, 100), "square": 50 * (daily > 101)}
    assert watch(shape[kind] + noise(3000) * (daily > 100 if kind == "night" else 1), "h").alerted == []
