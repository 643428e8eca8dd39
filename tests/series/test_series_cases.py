"""Faults that other monitors have, under the metrics preset's defaults."""

import numpy as np
import pandas as pd
import pytest


def test_one_spike_in_a_constant_series(watch):
    seen = watch([5.0] * 300 + [5000.0] + [5.0] * 50)
    assert np.isfinite(seen.scores.score[250:]).all()
    assert seen.alerted == seen.flagged == [300]


def test_a_huge_spike_does_not_hide_a_smaller_one(watch, noise):
    assert watch([*100 + noise(500, 2), 50_000, 100, 400]).flagged == [500, 502]


@pytest.mark.parametrize("step", ["s", "min", "5min", "h", "D"])
def test_a_level_shift_is_one_incident_and_then_normal(watch, noise, step):
    seen = watch([*100 + noise(500, 2), *150 + noise(1000, 2), 300], step)
    assert seen.alerted == [500, 1500]
    assert [alert["status"] for alert in seen.alerts] == ["firing", "resolved", "firing"]


def test_the_value_at_fault_is_named_first(watch, noise):
    common = noise(600)
    values = {"items": 20 + common + noise(600, 0.2), "amount": 100 + 5 * common + noise(600), "age": 40 + noise(600)}
    values["amount"][550] *= 50
    seen = watch(values)
    reason = seen.firing[0]["reasons"][0]
    assert seen.alerted == [550]
    assert (reason["field"], reason["observed"]) == ("amount", values["amount"][550])
    assert reason["expected"] == pytest.approx(100, abs=3)
    assert len(seen.firing[0]["reasons"]) == 1


@pytest.mark.parametrize("step", ["min", "h"])
def test_a_burst_is_flagged_in_full(watch, noise, step):
    values = 100 + noise(4000, 2)
    values[3000:3200] += 40 + noise(200, 5)
    assert set(watch(values, step, alerts={"rate": 0.001}).flagged) >= set(range(3000, 3200))


@pytest.mark.parametrize("step", ["h", "10min"])
def test_a_daily_peak_follows_the_wall_clock_across_clock_changes(watch, noise, step):
    times = pd.date_range("2024-03-01", "2024-11-10", freq=step, tz="Europe/Berlin")
    values = 100 + 80 * (times.hour == 9) + noise(len(times), 2)
    seen = watch(values, times=times, fields={"time_zone": "Europe/Berlin"})
    assert len(seen.scores) == len(times)
    assert [row for row in seen.alerted if step == "h" or row > 3 * 144] == []
    assert watch(values, times=times).alerted[-1] > len(times) / 2


@pytest.mark.parametrize(("step", "hour"), [("h", 1), ("5min", 12), ("min", 60)])
def test_a_daily_peak_is_quiet_at_its_hour_only(watch, noise, step, hour):
    day = 24 * hour
    values = 100 + 80 * (np.arange(14 * day) % day // hour == 12) + noise(14 * day, 2)
    odd = 12 * day + 3 * hour
    values[odd : odd + hour] += 80
    assert [row for row in watch(values, step).alerted if row > 3 * day] == [odd]


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-9, 0), (1, 1e12), (1e60, 0)])
def test_units_do_not_matter(watch, noise, factor, shift):
    values = 100 + noise(800, 2)
    values[600] += 30
    assert watch(values * factor + shift).alerted == [600]
