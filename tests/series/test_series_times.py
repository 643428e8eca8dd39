"""Gaps, disorder, counters and many keys are ordinary, and batching changes nothing."""

import numpy as np
import pandas as pd
import pytest

from detectors import SeriesDetector

STEP = 300_000_000
DAY = 288


@pytest.fixture
def daily(noise):
    steps = np.arange(12 * DAY)
    return steps * STEP, 100 + 30 * np.sin(steps * 2 * np.pi / DAY) + noise(len(steps))


def judge(times, values, keys=None, fresh=None, detector=None):
    return (detector or SeriesDetector()).process(values, keys, fresh, times)


def assert_only_the_spike_stands_out(times, values):
    values[-100] += 15
    assert np.flatnonzero(judge(times, values).score[4 * DAY :] > 4).tolist() == [len(values) - 100 - 4 * DAY]


def test_gaps(daily):
    kept = np.r_[:1500, 1510:2000, 2100:2400, 2900 : 12 * DAY]
    assert_only_the_spike_stands_out(*(each[kept] for each in daily))


def test_a_missing_day_does_not_spoil_the_next_week(noise):
    hours = np.arange(8 * 168)
    usual = (1000 + 600 * np.sin(hours * 2 * np.pi / 24)) * np.where(hours // 24 % 7 >= 5, 0.6, 1)
    kept = hours // 24 != 6 * 7 + 3
    times = pd.date_range("2024-01-01", periods=len(hours), freq="h")
    expected = judge(times[kept], (usual * (1 + noise(len(hours), 0.03)))[kept]).expected[:, 0]
    np.testing.assert_allclose(expected[-168:], usual[-168:], rtol=0.15)


def test_repeated_and_jittered_timestamps(daily, noise):
    times, values = (np.repeat(each, 1 + (np.arange(12 * DAY) % 11 == 0)) for each in daily)
    assert_only_the_spike_stands_out(times + noise(len(times), 2e6).astype(int), values + noise(len(values), 0.3))


def test_a_late_point_is_judged_by_its_own_time(daily):
    order = np.r_[:2000, 2001:2120, 2000, 2120 : 12 * DAY]
    assert_only_the_spike_stands_out(*(each[order] for each in daily))


def test_one_time_a_year_ahead_changes_no_other_score(daily):
    times, values = daily
    spoilt = judge(np.insert(times, 2000, times[2000] + 365 * DAY * STEP), np.insert(values, 2000, 100))
    np.testing.assert_array_equal(np.delete(spoilt.score, 2000), judge(times, values).score)


@pytest.mark.parametrize("place", [0, 3, 20, 50])
def test_a_wild_start_is_soon_forgotten(daily, place):
    times, values = daily
    times[place] += 365 * DAY * STEP
    values[place] = 1e12
    assert_only_the_spike_stands_out(times, values)


def test_a_new_step_is_learned(daily, noise):
    times, values = daily
    assert_only_the_spike_stands_out(np.r_[np.arange(-100, 0) * STEP * DAY, times], np.r_[100 + noise(100), values])


def test_a_counter_is_judged_by_its_rise_and_may_reset(watch, noise):
    rises = np.round(600 + noise(1500, 20))
    rises[1200] = 3000
    total = rises.cumsum()
    total[700:] -= total[699] + 200
    kept = np.r_[:900, 930:1500]
    seen = watch(total[kept], times=pd.date_range("2024-01-01", periods=1500, freq="min")[kept])
    reason = seen.firing[0]["reasons"][0]
    assert seen.alerted == [1170]
    assert reason["text"].startswith("the rise in load 3,000 is above")
    assert reason["expected"] == pytest.approx(600, abs=10)


def test_a_key_is_scored_as_if_it_were_alone(daily, noise):
    times, values = daily
    together = judge(np.repeat(times, 2), np.c_[values, noise(len(times)) ** 5].ravel(), np.tile([0, 1], len(times)))
    np.testing.assert_array_equal(together.score[::2], judge(times, values).score)


def test_a_slot_forgets_its_last_key(daily):
    times, values = daily
    fresh = np.arange(2 * len(times)) == len(times)
    both = judge(np.r_[times * 7, times], np.r_[values.cumsum(), values], fresh=fresh)
    np.testing.assert_array_equal(both.score[len(times) :], judge(times, values).score)


def test_batches_and_restores_change_nothing(daily, noise):
    times, values = daily
    times[[700, 1500]] += [10**13, -(10**10)]
    values = np.c_[values, values + noise(len(values)), np.abs(values).cumsum()]
    values[2000:2400, 0] += 50
    values[::13, 1] = np.nan
    parts, state = [], SeriesDetector().state()
    for rows in np.split(np.arange(len(times)), [1, 2, 9, 17, 80, 81, 701, 2100, 2256]):
        detector = SeriesDetector()
        detector.restore(state)
        parts.append(judge(times[rows], values[rows], detector=detector))
        state = detector.state()
    for joined, whole in zip(zip(*parts, strict=True), judge(times, values), strict=True):
        np.testing.assert_array_equal(np.concatenate(joined), whole)


def test_keys_that_are_spread_over_the_cores_score_as_in_small_batches(noise):
    steps, keys = np.divmod(np.arange(12_000), 40)
    times = steps * STEP
    values = 10 * np.sin(steps * 2 * np.pi / (10 + keys)) + noise(len(steps))
    detector = SeriesDetector()
    batches = np.split(np.arange(len(steps)), 12)
    parts = [judge(times[rows], values[rows], keys[rows], detector=detector).score for rows in batches]
    np.testing.assert_array_equal(np.concatenate(parts), judge(times, values, keys).score)


def test_the_band_holds_the_share_that_it_should(daily):
    assert 0.93 < np.mean(np.abs(judge(*daily).deviation[7 * DAY :]) < 1.96) < 0.98


def test_the_band_of_a_young_series_forgets_its_first_day(noise):
    hours = np.arange(336)
    deviation = judge(hours * 12 * STEP, 100 + 30 * np.sin(hours * 2 * np.pi / 24) + noise(336)).deviation
    assert 0.8 < deviation[168:].std() < 1.2


def test_a_series_takes_under_fifteen_kilobytes(daily):
    detector = SeriesDetector()
    judge(*daily, detector=detector)
    assert sum(part["records"].nbytes for part in detector.state().values() if isinstance(part, dict)) < 15_000
