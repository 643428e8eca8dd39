import numpy as np
import pandas as pd
import pytest

from monitor import InputError, forecast
from monitor.forecasting.api import forecast_series

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def line(times):
    return pd.DataFrame({"ts": times, "y": np.arange(len(times)) + 10.0})


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "step", ["250ms", "7s", "5min", "h", "D", "B", "W", "14D", "28D", "30D", "MS", "ME", "QS", "QE", "YS", "YE"]
)
def test_each_step_goes_on_through_gaps_repeats_and_disorder(step, zone):
    times = pd.date_range("2024-02-22", periods=45, freq=step, tz=zone, unit="us")
    whole = line(times)
    made = forecast(pd.concat([whole[:36].drop([9, 20, 21]), whole[5:6]]).sample(frac=1, random_state=0), 9)
    assert made["time"].tolist() == times[36:].tolist()
    np.testing.assert_allclose(made["forecast"], whole["y"][36:], atol=0.5)


@pytest.mark.parametrize("step", ["BME", "BMS", "BQE", "SME", "SMS"])
def test_working_days_of_the_month_and_half_months_go_on(step):
    times = pd.date_range("2024-02-22", periods=45, freq=step, unit="us")
    made = forecast(line(times)[:30].drop(9), 15)
    assert made["time"].tolist() == times[30:].tolist()
    np.testing.assert_allclose(made["forecast"], line(times)["y"][30:], atol=0.5)


@pytest.mark.parametrize("end", ["2024-03-30", "2024-04-03", "2024-10-26", "2024-10-30"])
def test_a_daily_peak_keeps_its_hour_across_clock_changes(end):
    times = pd.date_range(end=pd.Timestamp(end) + pd.Timedelta("2D"), periods=600, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"ts": times.tz_convert("UTC").astype(str), "y": 10.0 + 50 * (times.hour == 9)})
    made = forecast(frame[:-48], 48, time_zone="Europe/Berlin")
    assert made["time"].tolist() == times[-48:].tolist()
    np.testing.assert_allclose(made["forecast"], frame["y"][-48:], atol=0.5)


def test_jitter_is_rounded_to_the_step():
    jitter = pd.to_timedelta(np.random.default_rng(0).uniform(-2, 2, 200), "s")
    made = forecast_series(line(pd.date_range("2024-01-01", periods=200, freq="min") + jitter), 2)
    assert made.series[0].history.grid.name == "1 min"
    np.testing.assert_allclose(made.frame["forecast"], [210, 211])


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (range(1990, 2020), 2020),
        (range(202301, 202313), pd.Timestamp("2024-01")),
        (range(20240101, 20240132), pd.Timestamp("2024-02")),
    ],
)
def test_times_that_are_numbers(times, following):
    assert forecast(line(times), 1, time="ts")["time"].tolist() == [following]


@pytest.mark.parametrize("step", ["h", "D", "W", "MS"])
def test_a_time_a_year_ahead_and_unusable_rows_are_counted_and_change_nothing(step):
    good = line(pd.date_range("2020-01-01", periods=40, freq=step)).astype(str)
    ahead = pd.Timestamp(good["ts"].iloc[-1]) + pd.DateOffset(years=1)
    bad = pd.DataFrame({"ts": [str(ahead), "soon", good["ts"][3], good["ts"][4]], "y": ["5", "5", "n/a?", None]})
    with pytest.warns(UserWarning, match="Left out 4 rows: .*1 time far from the rest"):
        pd.testing.assert_frame_equal(forecast(pd.concat([good, bad]), 3), forecast(good, 3))


def test_each_key_has_its_own_step_and_keeps_its_type():
    steps = {7: ("h", 30), 3: ("D", 30), 9: ("D", 1)}
    parts = [
        line(pd.date_range("2024-01-01", periods=size, freq=step)).assign(id=key) for key, (step, size) in steps.items()
    ]
    with pytest.warns(UserWarning, match="1 in a series of fewer than 3 points"):
        made = forecast(pd.concat(parts), 1)
    assert list(made) == ["key", "time", "forecast", "lower", "upper"]
    assert made["key"].tolist() == [7, 3]
    assert made["time"].tolist() == [pd.Timestamp("2024-01-02 06:00"), pd.Timestamp("2024-01-31")]


def test_pandas_series_periods_and_bare_offsets():
    months = pd.Series(np.arange(30.0), pd.period_range("2020-01", periods=30, freq="M"))
    assert forecast(months, 1)["time"].tolist() == [pd.Timestamp("2022-07-01")]
    days = pd.date_range("2024-01-01T00:00+05:30", periods=21)
    assert forecast(line(days[:20]), 1)["time"].astype(str).tolist() == ["2024-01-21 00:00:00+05:30"]


def test_the_latest_step_counts():
    times = pd.date_range("2024-01-01", periods=480, freq="h").append(pd.date_range("2024-01-21", periods=100))
    assert forecast(line(times), 1)["time"].tolist() == [times[-1] + pd.Timedelta("1D")]


def test_uneven_arrivals_get_a_round_grid():
    seconds = np.random.default_rng(0).exponential(60, 500).cumsum()
    made = forecast(line(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")), 3)["time"]
    assert made.tolist() == pd.date_range(made[0].floor("min"), periods=3, freq="min").tolist()


def test_a_column_of_weekdays_is_no_key():
    frame = line(pd.date_range("2024-01-01", periods=70))
    assert len(forecast(frame.assign(weekday=frame["ts"].dt.day_name()), 2)) == 2


def test_the_backtest_never_sees_what_it_forecasts():
    frame = pd.DataFrame({"ts": pd.date_range("2024-01-01", periods=70), "y": [1.0, 2, 3, 4, 5, 9, 9] * 10})
    frame.loc[63:, "y"] += 100
    test = forecast_series(frame, 7).series[0].backtest
    assert (test.error, test.naive_error, test.covered) == (pytest.approx(100), 100, 0)


DAYS = line(pd.date_range("2024-01-01", periods=20))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (DAYS, {"horizon": 0}, "from 1 to 10,000"),
        (DAYS, {"horizon": 10**9}, "from 1 to 10,000"),
        (DAYS, {"horizon": 2.5}, "whole number"),
        (DAYS, {"value": "yy"}, "did you mean 'y'"),
        (DAYS, {"time_zone": "Mars/Base"}, "Mars/Base"),
        (DAYS, {"time": "ts", "value": "ts"}, "one role"),
        (DAYS[:0], {}, "no rows"),
        (DAYS[:2], {}, "fewer than 3 points"),
        (DAYS.assign(z=0.5), {}, "'y', 'z'"),
        (DAYS[["y"]], {}, "no column that plainly holds times"),
        (DAYS.assign(y="x"), {"time": "ts", "value": "y"}, "20 not a number"),
        (DAYS.assign(ts=DAYS["ts"].dt.strftime("%d/%m/%Y"))[:12], {}, "--time-format"),
        (line(pd.date_range("2000", periods=9, freq="YS")), {"horizon": 9000}, "beyond the year"),
    ],
)
def test_refusals_name_their_cause(frame, options, message):
    with pytest.raises(InputError, match=message):
        forecast(frame, **{"horizon": 3} | options)


def test_the_command_shows_a_table_and_a_backtest(cli, tmp_path):
    days = pd.date_range("2024-01-01", periods=70)
    frame = pd.DataFrame({"日期": days.strftime("%d.%m.%Y"), "销量": [10, 20, 30, 40, 50, 90, 90] * 10})
    frame.to_csv(tmp_path / "sales.csv", index=False, encoding="gbk")
    done = cli(
        "forecast", "sales.csv", "--horizon", 2, "--encoding", "gbk", "--time", "日期", "--time-format", "%d.%m.%Y"
    )
    assert done.returncode == 0
    assert done.stdout.splitlines()[1].split()[:2] == ["2024-03-11", "10"]
    assert "for seasonal naive" in done.stdout


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_the_command_writes_a_file_but_never_over_its_input(cli, tmp_path, name):
    pd.concat([DAYS.assign(host="a"), DAYS.assign(host="b")]).to_csv(tmp_path / "in.csv", index=False)
    assert cli("forecast", "in.csv", "--horizon", 3, "--output", name).returncode == 0
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": lambda path: pd.read_excel(path, engine="calamine")}
    written = read[name[4:]](tmp_path / name)
    assert written["key"].tolist() == list("aaabbb")
    np.testing.assert_allclose(written["forecast"], [30, 31, 32] * 2)
    assert cli("forecast", "in.csv", "--horizon", 3, "--output", "in.csv").returncode == 2
