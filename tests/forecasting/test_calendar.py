from datetime import date

import holidays
import numpy as np
import pandas as pd
import pytest

from monitor import forecast
from monitor.errors import InputError

MADRID = holidays.country_holidays("ES", "MD")


def table(times, values, noise=0.02):
    return pd.DataFrame({"ts": times, "y": values * np.random.default_rng(0).normal(1, noise, len(times))})


def ahead(frame, horizon, **options):
    return forecast(frame, horizon, **options).set_index("time")


def trips(days, holiday=400):
    return np.where([day in MADRID for day in days], holiday, np.where(days.day_of_week >= 5, 600, 1000))


@pytest.mark.parametrize("given", ["ES-MD", "es-md", [str(day) for day in MADRID["2023-01-01":"2025-01-01"]]])
def test_holidays_are_forecast_and_leave_other_days_alone(given):
    days = pd.date_range("2023-01-02", "2024-04-20")
    made = ahead(table(days, trips(days)), 21, holidays=given)
    np.testing.assert_allclose(made["forecast"], trips(made.index), rtol=0.1)
    assert made.loc["2024-05-01", "lower"] < 400 < made.loc["2024-05-01", "upper"] < 600


def test_a_first_holiday_has_the_shape_of_a_sunday_and_a_band_that_admits_a_working_day():
    hours = pd.date_range("2024-04-02", "2024-04-30 23:00", freq="h")
    rush = (hours.day_of_week < 5) & (hours.hour == 8)
    made = ahead(table(hours, np.where(rush, 900, 300)), 72, holidays=date(2024, 5, 1))
    assert made.loc["2024-05-01 08:00", "forecast"] == pytest.approx(300, rel=0.1)
    assert made.loc["2024-05-01 08:00", "upper"] > 850
    assert made.loc["2024-05-03 08:00", "forecast"] == pytest.approx(900, rel=0.1)


def test_each_holiday_has_an_effect_of_its_own():
    days = pd.date_range("2022-01-01", "2024-11-30")
    values = np.where((days.month == 12) & (days.day == 25), 100, trips(days, holiday=800))
    made = ahead(table(days, values), 28, holidays="ES-MD")["forecast"]
    assert made["2024-12-25"] < 0.4 * made["2024-12-06"]


@pytest.mark.parametrize("step", ["D", "ME", "BME", "MS"])
def test_month_ends_are_found_by_themselves(step):
    def invoices(days):
        peaks = [] if step == "D" else pd.date_range("2023-01-01", "2027-01-01", freq=step)
        return np.where(days.isin(peaks), 3000, 1000)

    days = pd.date_range("2023-01-01", "2026-01-15")
    made = ahead(table(days, invoices(days)), 76)
    np.testing.assert_allclose(made["forecast"], invoices(made.index), rtol=0.1)


def test_closed_hours_are_skipped():
    hours = pd.date_range("2026-03-02", periods=24 * 56, freq="h")
    is_open = (hours.hour >= 7) & (hours.hour <= np.where(hours.day_of_week == 5, 12, 17)) & (hours.day_of_week < 6)
    past, future = hours[is_open][:-61], hours[is_open][-61:]
    made = ahead(table(past, 200 - 5 * (past.hour - 12) ** 2), 61)
    assert made.index.tolist() == future.tolist()
    np.testing.assert_allclose(made["forecast"], 200 - 5 * (future.hour - 12) ** 2, rtol=0.1)


@pytest.mark.parametrize("days", [3, 15, 60])
def test_rows_that_are_missing_by_chance_close_nothing(days):
    hours = pd.date_range("2026-03-02", periods=24 * days, freq="h")
    hours = hours[np.random.default_rng(0).random(len(hours)) < 0.7]
    assert np.ptp(ahead(table(hours, 100), 200).index) == pd.Timedelta(hours=199)


def test_a_business_that_has_no_rows_on_holidays_gets_none():
    days = pd.DatetimeIndex([day for day in pd.bdate_range("2023-06-01", "2024-04-26") if day not in MADRID])
    made = ahead(table(days, 100), 3, holidays="ES-MD")
    assert made.index.strftime("%m-%d").tolist() == ["04-29", "04-30", "05-03"]


def test_floor_and_cap_hold_for_the_band_too():
    days = pd.date_range("2026-01-01", periods=120)
    rising = ahead(table(days, np.linspace(80, 99, 120), noise=0.003), 30, cap=100)
    assert rising["upper"].max() == rising["forecast"].max() == 100
    falling = ahead(table(days, np.linspace(40, 21, 120), noise=0.003), 30, floor=20)
    assert falling["lower"].min() == falling["forecast"].min() == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holidays": "Spain!"}, "no holidays are known for 'Spain!'; write a country such as DE"),
        ({"holidays": "ES-XX"}, "the regions of ES are AN, "),
        ({"holidays": ["2024-13-01"]}, "'2024-13-01' is not a date"),
        ({"floor": 5, "cap": 5}, "the floor of 5 must lie below the cap of 5"),
        ({"cap": float("nan")}, "the cap must be a finite number"),
    ],
)
def test_refusals_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        forecast(table(pd.date_range("2026-01-01", periods=9), 1), 1, **options)


@pytest.mark.parametrize("key", [None, ["host", "path"]])
def test_several_key_columns_make_one_series_for_each_label_set(key):
    hours = pd.date_range("2024-01-01", periods=30, freq="h")
    disks = [("a", "/", 20.0), ("a", "/var", 80.0), ("b", "/", 50.0)]
    frame = pd.concat(
        pd.DataFrame({"time": hours, "host": host, "unit": "%", "path": path, "used": used})
        for host, path, used in disks
    )
    made = forecast(frame, 1, key=key)
    assert list(made[["host", "path", "forecast"]].itertuples(index=False)) == disks
    assert made["key"][1] == '{host="a",path="/var"}'


def test_the_command_takes_the_same_options(cli, tmp_path):
    days = pd.date_range("2024-01-02", "2024-04-29")
    frame = table(days, trips(days)).assign(line="1", city="Madrid")
    frame.to_csv(tmp_path / "trips.csv", index=False)
    options = [
        "--horizon",
        "3",
        "--value",
        "y",
        "--key",
        "city",
        "--key",
        "line",
        "--holidays",
        "ES-MD",
        "--floor",
        "0",
        "--cap",
        "900",
    ]
    result = cli("forecast", tmp_path / "trips.csv", *options, "--output", tmp_path / "out.csv")
    assert "Adjusted 2 steps for holidays or month ends." in result.stdout
    made = pd.read_csv(tmp_path / "out.csv")
    assert made["forecast"].tolist() == pytest.approx([900, 400, 400], rel=0.15)
    assert made["city"].tolist() == ["Madrid"] * 3
