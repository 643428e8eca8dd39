from datetime import date

import numpy as np
import pandas as pd
import pytest

from detectors.calendar.days import Calendar
from detectors.forecast import Outlook, Outlooks

MINUTE = 60_000_000


def cycle(minutes):
    return 50 + 10 * np.sin(minutes * 2 * np.pi / 40)


def noise(size):
    return np.random.default_rng(0).normal(size=size)


def assert_equal(found, wanted):
    for name in Outlooks._fields:
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name), name)


@pytest.mark.parametrize("size", [1, 7, 500])
def test_batches_and_restarts_change_nothing(size):
    rng = np.random.default_rng(0)
    rows = np.arange(900)
    keys = rows % 3
    fresh = rows == 400
    times = rows // 3 * MINUTE + rng.integers(0, MINUTE // 20, 900)
    values = np.column_stack((cycle(rows // 3), np.maximum(rows - 600, 0))) + rng.normal(size=(900, 2))
    values[rng.random((900, 2)) < 0.05] = np.nan
    whole = Outlook(horizon=5).process(values, keys, fresh, times=times)
    outlook = Outlook(horizon=5)
    parts = []
    for start in range(0, 900, size):
        part = slice(start, start + size)
        made = outlook.process(values[part], keys[part], fresh[part], times=times[part])
        parts.append(made._replace(row=made.row + start))
        state = outlook.state()
        outlook = Outlook(horizon=5)
        outlook.restore(state)
    assert len(whole.row) > 40
    assert_equal(Outlooks(*map(np.concatenate, zip(*parts, strict=True))), whole)


def test_the_season_keeps_its_phase_across_gaps_repeats_and_the_rings_end():
    minutes = np.sort(np.append(np.delete(np.arange(5000), np.r_[700:713, 3000:3003, 4100:4207]), [900, 4400]))
    made = Outlook().process(cycle(minutes) + noise(len(minutes)), times=minutes * MINUTE)
    np.testing.assert_array_equal(made.time[:, 0], (minutes[made.row] + 1) * MINUTE)
    assert np.abs(made.point - cycle(made.time / MINUTE))[made.row > 600].mean() < 0.5


@pytest.mark.parametrize("odd", [525_600, 100, -50])
def test_one_wrong_time_changes_no_forecast(odd):
    minutes = np.arange(400)
    values = cycle(minutes) + noise(400)
    clean = Outlook().process(values, times=minutes * MINUTE)
    made = Outlook().process(np.insert(values, 200, 9), times=np.insert(minutes, 200, 200 + odd) * MINUTE)
    assert_equal(made._replace(row=made.row - (made.row > 200)), clean)


@pytest.mark.parametrize("later", [np.arange(300, 600) * 5, np.arange(300) + 10**6, np.arange(300) - 10**6])
def test_a_new_step_or_a_new_clock_starts_the_series_again(later):
    made = Outlook().process(noise(600), times=np.append(np.arange(300), later) * MINUTE)
    step = later[1] - later[0]
    np.testing.assert_array_equal(made.time[-1, :2], (later[made.row[-1] - 300] + [step, 2 * step]) * MINUTE)


@pytest.mark.parametrize("start", [3000, 3010, 3020])
def test_a_disk_that_starts_to_fill_is_seen_within_tens_of_points(start):
    minutes = np.arange(3300)
    made = Outlook().process(40 + noise(3300) + 0.5 * np.maximum(minutes - start, 0), times=minutes * MINUTE)
    assert made.point[(made.row > 100) & (made.row < start)].max() < 43
    late = made.row > start + 24
    np.testing.assert_allclose(made.point[late, -1] - 40, 0.5 * (made.row[late] + 48 - start), rtol=0.3)


def test_a_slot_that_passes_to_a_new_key_forgets_the_old_one():
    values = np.append(noise(200) - 1000, cycle(np.arange(200)))
    times = np.arange(400) * MINUTE
    made = Outlook().process(values, fresh=np.arange(400) == 200, times=times)
    alone = Outlook().process(values[200:], times=times[200:])
    np.testing.assert_array_equal(made.lower[made.row >= 200], alone.lower)


def test_memory_is_bounded():
    outlook = Outlook()
    outlook.process(noise(9000), times=np.arange(9000) * MINUTE)
    assert sum(part.nbytes for part in outlook.state()["series"].values()) < 33_000


def test_a_peak_is_forecast_from_a_long_quiet_night():
    minutes = np.arange(4000)
    values = 5 + noise(4000) / 10 + 100 * (minutes % 600 < 30)
    made = Outlook().process(values, times=minutes * MINUTE)
    peaks = (made.time // MINUTE % 600 < 30) & (made.row[:, None] > 2500)
    np.testing.assert_allclose(made.point[peaks], 105, atol=10)


def test_a_horizon_of_days_at_a_step_of_minutes_takes_no_more_state():
    minutes = np.arange(6 * 1440)
    outlook = Outlook(span=7 * 1440 * MINUTE)
    made = outlook.process(20 + minutes / 1440 + noise(len(minutes)), times=minutes * MINUTE)
    assert made.time[-1, -1] / MINUTE - made.row[-1] == pytest.approx(7 * 1440, abs=30)
    assert made.point[-1, -1] == pytest.approx(33, abs=1.5)
    assert sum(part.nbytes for part in outlook.state()["series"].values()) < 36_000


@pytest.mark.parametrize("step", [60, 1440])
def test_a_step_that_is_long_enough_is_kept_and_not_waited_for(step):
    times = np.arange(64) * step * MINUTE
    made = Outlook(span=3 * 1440 * MINUTE, every=1).process(noise(64), times=times)
    assert made.row[-1] == 63
    assert np.unique(made.time[-1]).tolist() == [times[-1] + each * MINUTE for each in range(step, 3 * 1440 + 1, step)]


def test_month_ends_and_holidays_are_foreseen():
    def invoices(days):
        return np.where(days.is_month_end, 3000, np.where(days.day == 15, 400, 1000))

    days = pd.date_range("2024-01-01", periods=320, unit="us")
    calendar = Calendar([date(2024, month, 15) for month in range(1, 13)])
    made = Outlook(horizon=40, calendar=calendar).process(invoices(days) + 10 * noise(320), times=days.asi8)
    np.testing.assert_allclose(made.point[-1], invoices(pd.to_datetime(made.time[-1], unit="us")), rtol=0.1)


def test_closed_hours_have_no_forecast():
    hours = np.flatnonzero((np.arange(24 * 28) % 24 >= 7) & (np.arange(24 * 28) % 24 <= 17))
    made = Outlook().process(200 - 5 * (hours % 24 - 12) ** 2 + noise(len(hours)), times=hours * 60 * MINUTE)
    ahead = made.time[-1] // (60 * MINUTE) % 24
    expected = np.where((ahead >= 7) & (ahead <= 17), 200 - 5 * (ahead - 12) ** 2, np.nan)
    np.testing.assert_allclose(made.point[-1], expected, rtol=0.1)
