"""A fault that goes on is told from one that has passed, and from one that has become the new level."""

import numpy as np
import pandas as pd
import pytest

from detectors import SeriesDetector
from detectors.contract import NEW_LEVEL, NORMAL, ONGOING, checked

FLAGGED, CALM, CRITICAL = 4, 2.8, 7


def follow(values, step="min"):
    times = pd.date_range("2026-03-02", periods=len(values), freq=step)
    verdict, diagnosis = SeriesDetector().detect(*checked(values, times=times))
    return verdict.score, diagnosis.condition


def first_calm_row(score, start):
    """Where an incident would resolve by its scores alone."""
    return start + int(np.flatnonzero(pd.Series(score[start:]).rolling(20).max() < CALM)[0])


def test_an_outage_goes_on_until_it_recovers():
    score, condition = follow([1] * 300 + [0] * 700 + [1] * 400)
    assert condition.dtype == np.int8
    assert score[300] > CRITICAL
    assert (condition[300:1000] == ONGOING).all()
    assert (condition[:300] == NORMAL).all()
    assert condition[first_calm_row(score, 1000)] == NORMAL


@pytest.mark.parametrize("hours", [24, 96])
def test_a_long_outage_leaves_the_season_as_it_was_and_is_no_new_level(noise, hours):
    usual = 100 + 40 * np.sin(np.arange(1200) * 2 * np.pi / 24)
    values, end = usual + 3 * noise(1200), 840 + hours
    values[840:end] = 0
    times = pd.date_range("2026-03-02", periods=1200, freq="h")
    verdict, diagnosis = SeriesDetector().detect(*checked(values, times=times))
    assert verdict.expected[end : end + 24, 0] == pytest.approx(usual[end : end + 24], abs=10)
    assert (diagnosis.condition[end : end + 5] == NORMAL).all()


@pytest.mark.parametrize("step", ["5min", "15min", "h"])
@pytest.mark.parametrize("closed_days", [[6], [5, 6]])
def test_a_stop_that_recurs_alerts_only_the_first_two_times(watch, noise, step, closed_days):
    times = pd.date_range("2025-01-06", "2025-03-17", freq=step)
    values = np.where(times.day_of_week.isin(closed_days), 0, 100 + noise(len(times), 3))
    alerted = times[watch(values, times=times).alerted]
    assert alerted.isocalendar().week.tolist() == [2, 3]


def test_a_small_count_that_stays_at_zero_is_flagged():
    values = np.random.default_rng(0).poisson(5, 2100)
    values[2000:] = 0
    assert follow(values)[0][2000:2020].max() > FLAGGED


def test_a_stalled_counter_goes_on_until_it_rises():
    rises = np.random.default_rng(0).poisson(600, 2000)
    rises[600:1500] = 0
    score, condition = follow(rises.cumsum())
    assert score[600] > CRITICAL
    assert (condition[600:1500] == ONGOING).all()
    assert ONGOING not in condition[1500:]


def test_a_flat_line_goes_on_until_it_moves(noise):
    values = 100 + noise(3000)
    values[1200:2600] = 100
    _, condition = follow(values)
    assert (condition[1230:2600] == ONGOING).all()
    assert ONGOING not in condition[2600:]


def test_errors_that_stay_high_become_a_new_level(noise):
    score, condition = follow(np.r_[0.01 + noise(600, 0.002), 0.4 + noise(1500, 0.01)])
    assert score[600] > CRITICAL
    assert condition[first_calm_row(score, 600)] == NEW_LEVEL


@pytest.mark.parametrize("length", [1, 30, 150])
def test_a_fault_that_has_passed_leaves_a_normal_series(noise, length):
    values = 100 + noise(1500)
    values[800 : 800 + length] += 30
    score, condition = follow(values)
    assert score[800] > FLAGGED
    assert condition[first_calm_row(score, 800 + length)] == NORMAL


@pytest.mark.parametrize("sign", [1, -1])
def test_a_leak_goes_on_and_turns_critical(watch, noise, sign):
    memory = (1000 + noise(1728, 10) + sign * np.maximum(np.arange(1728) - 864, 0) * 10 / 12).round()
    score, condition = follow(memory, "5min")
    assert (condition[1100:] == ONGOING).all()
    assert (score[1300:] > CRITICAL).all()
    seen = watch(memory, "5min")
    assert [(alert["status"], alert["severity"]) for alert in seen.alerts] == [
        ("firing", "warning"),
        ("firing", "critical"),
    ]


@pytest.mark.parametrize(("start", "slope"), [(200, 0.1), (400, 1), (900, 0.03)])
def test_a_leak_that_starts_on_the_first_day_stays_open(watch, noise, start, slope):
    seen = watch(1000 + noise(2500) + slope * np.maximum(np.arange(2500) - start, 0))
    assert (seen.incidents, endings(seen)) == (1, [])


def test_a_leak_that_stops_is_a_new_level(noise):
    score, condition = follow(1000 + noise(2600, 10) + np.clip(np.arange(2600) - 864, 0, 500), "5min")
    assert condition[1360] == ONGOING
    assert condition[first_calm_row(score, 1364)] == NEW_LEVEL


def test_a_series_that_has_always_grown_is_no_leak(noise):
    assert ONGOING not in follow(1000 + noise(20_000, 10) + np.arange(20_000) / 2, "5min")[1]


def endings(seen):
    return [alert["ended_by"] for alert in seen.alerts if alert["status"] == "resolved"]


def test_an_incident_stays_open_for_as_long_as_the_service_is_down(watch):
    assert endings(watch([1] * 300 + [0] * 700)) == []
    assert endings(watch([1] * 300 + [0] * 700 + [1] * 400)) == ["recovered"]


def test_an_incident_stays_open_for_as_long_as_the_line_is_flat(watch, noise):
    seen = watch([*100 + noise(1200), *[100] * 3000])
    assert (seen.incidents, endings(seen)) == (1, [])


def test_an_incident_ends_soon_after_a_long_rise_has(watch, noise):
    values = 100 + noise(1500, 2)
    values[800:900] += 200
    seen = watch(values)
    assert endings(seen) == ["recovered"]
    assert seen.flagged[-1] < 940


def test_a_leak_with_no_dips_is_not_taken_for_a_counter(watch, noise):
    seen = watch([*1000 + noise(1600, 5), *1000 + np.arange(5000.0)])
    assert (seen.incidents, endings(seen)) == (1, [])


@pytest.mark.parametrize("hour", range(0, 24, 3))
def test_a_lone_spike_on_a_slope_ends_as_recovered(watch, noise, hour):
    values = 100 + 40 * np.sin(np.arange(1500) * 2 * np.pi / 24) + np.arange(1500) / 2 + noise(1500)
    values[1440 + hour] += 20
    assert endings(watch(values, "h"))[-1] == "recovered"


def test_an_incident_whose_level_is_accepted_says_so(watch, noise):
    assert endings(watch([*0.01 + noise(600, 0.002), *0.4 + noise(1500, 0.01)])) == ["new_level"]
