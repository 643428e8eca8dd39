"""The detector knows what kind of number it watches: traffic, a count, a ratio, a counter, a constant."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from detectors import SeriesDetector
from detectors.contract import checked
from monitor.timeseries.symptoms import diagnose


def hourly_traffic(size):
    """Its level wanders, and it has had a few busy spells."""
    wander = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, 0.07, size))
    values = 70 * (1 + 0.4 * np.sin(np.arange(size) * 2 * np.pi / 24)) * np.exp(wander)
    for start in (300, 520, 730, 950, 1170):
        values[start : start + 2] *= 3
    return values


def requests_a_minute(days, random):
    return 1 + random.poisson(300 * (1 + 0.97 * np.sin(np.arange(days * 1440) * 2 * np.pi / 1440)))


@pytest.mark.parametrize("first_zero", range(1464, 1488, 3))
def test_a_fall_to_zero_is_critical_at_once_at_any_hour(watch, first_zero):
    seen = watch([*hourly_traffic(1488)[:first_zero], 0, 0, 0], "h")
    assert seen.alerted[-1] == first_zero
    assert seen.firing[-1]["severity"] == "critical"
    assert "load 0 is below" in seen.firing[-1]["summary"]


def test_past_upward_spikes_do_not_hide_a_fall(watch, noise):
    values = 100 + noise(2000, 2)
    values[200:1800:150] += 300
    values[1900] = 60
    assert watch(values).alerted[-1] == 1900


def test_a_zero_is_no_outage_where_zeros_are_usual(watch, noise):
    is_open = np.arange(60 * 24) % 24 >= 6
    assert [row for row in watch(is_open * (100 + noise(60 * 24, 5)), "h").alerted if row > 7 * 24] == []


@pytest.mark.parametrize("mean", [0.02, 0.3, 6])
def test_small_counts_are_quiet_and_never_expected_below_zero(watch, mean):
    errors = np.random.default_rng(0).poisson(mean, 4320).astype(float)
    assert len(watch(errors).flagged) <= 2
    times = pd.date_range("2024-01-01", periods=len(errors), freq="min")
    assert np.nanmin(SeriesDetector().process(errors, times=times).expected) >= 0


def test_nine_errors_at_once_alert_where_errors_are_sparse(watch):
    errors = np.random.default_rng(0).poisson(0.02, 4320)
    errors[4000] = 9
    assert 4000 in watch(errors).alerted


def test_an_error_ratio_is_quiet_once_it_has_seen_a_quiet_night(watch):
    random = np.random.default_rng(0)
    requests = requests_a_minute(7, random)
    alerted = watch(random.binomial(requests, 0.002) / requests).alerted
    assert len([row for row in alerted if row > 1440]) <= 2


def test_an_error_ratio_with_quiet_nights_still_alerts_by_day(watch):
    random = np.random.default_rng(0)
    requests = requests_a_minute(4, random)
    ratio, noon = random.binomial(requests, 0.002) / requests, 3 * 1440 + 360
    ratio[noon] = 0.2
    assert noon in watch(ratio).alerted


def test_a_high_percentile_is_quiet_once_it_has_seen_a_quiet_night(watch):
    random = np.random.default_rng(0)
    p99 = [np.quantile(random.lognormal(4, 0.5, count), 0.99) for count in requests_a_minute(7, random)]
    assert len([row for row in watch(p99).alerted if row > 1440]) <= 2


def test_any_fall_of_a_counter_is_a_reset(watch):
    total = np.random.default_rng(0).poisson(600, 700).cumsum()
    total[600:] -= total[599]
    total[601:] -= total[601] - 450
    assert watch(total).flagged == []


def test_a_slight_move_of_a_constant_is_not_critical(watch):
    seen = watch([16_777_216_000] * 500 + [16_776_964_000] * 100)
    assert {alert["severity"] for alert in seen.firing} <= {"warning"}
    assert [alert["severity"] for alert in watch([16_777_216_000] * 500 + [8e9]).firing] == ["critical"]


def test_an_idle_core_that_stirs_is_not_critical(watch, noise):
    idle = np.where(np.arange(600) < 500, 0, 0.0004)
    seen = watch({"idle": idle, "busy": 0.6 + noise(600, 0.05), "busier": 0.8 + noise(600, 0.05)})
    assert {alert["severity"] for alert in seen.firing} <= {"warning"}
    assert {alert["severity"] for alert in watch(idle).firing} <= {"warning"}


@pytest.mark.parametrize(("step", "hour"), [("h", 1), ("5min", 12)])
def test_a_nightly_peak_may_be_as_noisy_as_it_is_high(watch, noise, step, hour):
    size = 30 * 24 * hour
    level = np.where(np.arange(size) // hour % 24 == 2, 1000, 100)
    assert [row for row in watch(level * (1 + noise(size, 0.03)), step).alerted if row > 4 * 24 * hour] == []


def test_the_figures_of_a_flat_or_erratic_series_bear_its_words_out(noise):
    """A disk that fills and is cleared, with spells of more and of less noise. Any point may be flagged."""
    size = 12_000
    disk = (
        40 + np.arange(size) % 1500 / 30 + noise(size, 0.2) * np.repeat(np.resize([1, 1, 1, 1, 4, 1, 1, 0], 120), 100)
    )
    _, diagnosis = SeriesDetector().detect(*checked(disk))
    reasons = [diagnose(("used",), symptom) for row in range(100, size) for symptom in diagnosis.symptoms(row)]
    erratic = [reason.observed / reason.expected for reason in reasons if "erratic" in reason.text]
    flat = [reason.observed / reason.expected for reason in reasons if "flat" in reason.text]
    assert min(erratic) > 1.5
    assert max(flat) < 1 / 1.5


def test_what_is_kept_for_a_key_grows_in_step_with_its_values(noise):
    def kept(columns):
        detector = SeriesDetector()
        detector.process(noise((40, columns)))
        return sum(part["records"].nbytes for part in detector.state().values() if isinstance(part, dict))

    assert kept(1000) <= 10 * kept(100)


def test_a_fault_in_some_of_many_sensors_names_them_worst_first(watch, noise):
    values = 100 + noise((700, 100))
    values[600, [70, 3, 41]] += 40, 20, 12
    seen = watch({f"s{column}": values[:, column] for column in range(100)})
    assert seen.alerted == [600]
    assert [reason["field"] for reason in seen.firing[0]["reasons"]][:3] == ["s70", "s3", "s41"]


@pytest.mark.parametrize("columns", [8, 40, 150])
def test_one_value_that_jumps_is_heard_in_a_key_of_any_width(watch, noise, columns):
    values = 100 + noise((1100, columns))
    values[1000, 5] += 30
    seen = watch({f"s{column}": values[:, column] for column in range(columns)})
    assert seen.alerted == [1000]
    assert seen.firing[0]["reasons"][0]["field"] == "s5"


@pytest.mark.parametrize("columns", [2, 3, 8])
def test_a_key_of_values_that_all_follow_the_day_is_quiet_until_one_jumps(watch, noise, columns):
    day = 5 * np.sin(np.arange(4000) * 2 * np.pi / 288)
    values = {f"sensor{number}": 50 + day + noise(4000) for number in range(columns)}
    values["sensor0"][3900] += 20
    flagged = watch(values, "5min").flagged
    assert 3900 in flagged
    assert len(flagged) <= 4


@pytest.mark.parametrize("seed", range(2))
def test_one_sensor_that_moves_off_slowly_is_heard_beside_others_that_drift(watch, seed):
    random = np.random.default_rng(seed)
    values = 100 + random.normal(size=(500, 8))
    values[:, :2] += lfilter([1], [1, -0.995], random.normal(0, 0.5, (500, 2)), axis=0)
    values[:, 7] -= np.clip((np.arange(500) - 300) / 12, 0, 5)
    seen = watch({f"s{column}": values[:, column] for column in range(8)}, "s")
    assert 300 < seen.alerted[0] < 400
    assert seen.firing[0]["reasons"][0]["field"] == "s7"
