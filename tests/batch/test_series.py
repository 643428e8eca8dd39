import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import adfuller

from examples.book import generated
from monitor import InputError, forecast
from monitor.batch import series
from monitor.batch.anomalies import stretches
from monitor.batch.plots import MAX_POINTS, Lines
from monitor.batch.time_series import diagnostics, likelihood


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def quarterly():
    steps = np.arange(68)
    truth = 100 + steps + np.resize([8, -3, 2, -7], 68)
    return pd.DataFrame(
        {"date": pd.date_range("2000-01-01", periods=60, freq="QS"), "y": truth[:60] + noise(60)}
    ), truth[60:]


@pytest.mark.parametrize(("method", "options"), [("sarima", {}), ("decompose", {}), ("smoothing", {"period": 4})])
def test_seasonal_models_follow_the_trend_and_the_season(method, options):
    frame, truth = quarterly()
    result = series(frame, method, horizon=8, **options)
    np.testing.assert_allclose(result["forecast"], truth, atol=2)
    assert (np.array(result["lower"]) < truth).all()
    assert (truth < np.array(result["upper"])).all()
    assert result["times"][:2] == ["2015-01-01T00:00:00", "2015-04-01T00:00:00"]
    assert len(result.rows) == len(result.plots[0].x) == 68


def test_a_seasonal_forecast_and_its_interval_agree_with_the_state_space_model_on_levels():
    frame, _ = quarterly()
    result = series(frame, "sarima", order=(1, 1, 0), seasonal=(0, 1, 1), horizon=9)
    oracle = SARIMAX(frame["y"].to_numpy(), order=(1, 1, 0), seasonal_order=(0, 1, 1, 4), use_exact_diffuse=True)
    ahead = oracle.filter(list(result["parameters"].values())).get_forecast(9)
    np.testing.assert_allclose(np.transpose([result["lower"], result["upper"]]), ahead.conf_int(), atol=1e-3)


@pytest.mark.parametrize(
    ("method", "ma", "ar", "order"), [("ar", [1], [1, -0.5, 0.4], [2, 0, 0]), ("ma", [1, 0.7], [1], [0, 0, 1])]
)
def test_the_order_is_recovered(method, ma, ar, order):
    result = series(pd.DataFrame({"y": lfilter(ma, ar, noise(200))}), method)
    assert result["order"] == order
    assert result["residuals"][0]["verdict"] == "uncorrelated"


@pytest.mark.parametrize(
    ("values", "order", "seasonal"),
    [
        (3 + lfilter([1, 0.4], [1, -0.5, 0.2], noise(400)), (2, 0, 1), (0, 0, 0, 0)),
        (lfilter([1, 0, 0, 0, 0.6], [1, -0.5], noise(400)), (1, 0, 1), (1, 0, 1, 4)),
        (noise(400), (0, 0, 0), (0, 0, 0, 0)),
        (noise(400).cumsum().cumsum() / 1000, (2, 0, 0), (0, 0, 0, 0)),
    ],
    ids=["plain", "seasonal", "a constant alone", "near a unit root"],
)
@pytest.mark.filterwarnings("ignore")
def test_the_likelihood_has_the_maximum_that_the_kalman_filter_finds(values, order, seasonal):
    model = SARIMAX(values, np.ones(len(values)), order, seasonal, concentrate_scale=True)
    expected = model.fit(disp=False, maxiter=200, pgtol=1e-7).params
    np.testing.assert_allclose(likelihood.maximise(model), expected, atol=1e-4)


@pytest.mark.parametrize("count", [10, 11, 40, 3000])
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore")
def test_the_unit_root_test_chooses_the_lags_that_statsmodels_does(count, seed):
    values = lfilter([1, 0.8], [1, -0.2 * seed], noise(count, seed))
    test = diagnostics.unit_roots(values)[0]
    assert [test["statistic"], test["p_value"], test["lags"]] == pytest.approx(adfuller(values)[:3])


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1, 1e12)])
def test_the_units_change_nothing(factor, shift):
    sales = generated.sales_38()
    plain, other = (
        series(each, order=(0, 1, 1)) for each in (sales, sales.assign(sales=sales["sales"] * factor + shift))
    )
    np.testing.assert_allclose((np.array(other["forecast"]) - shift) / factor, plain["forecast"], atol=0.01)


def test_garch_recovers_its_parameters_and_explains_the_changing_variance():
    variance = 1.0
    returns = []
    for shock in noise(8000):
        returns.append(shock * variance**0.5)
        variance = 0.1 + 0.2 * returns[-1] ** 2 + 0.7 * variance
    frame = pd.DataFrame({"y": np.array(returns) / 100})
    garch = series(frame, "garch")
    arch = series(frame, "arch")
    assert [garch["parameters"][name] for name in ("alpha[1]", "beta[1]")] == pytest.approx([0.2, 0.7], abs=0.07)
    assert garch["parameters"]["omega"] == pytest.approx(1e-5, rel=0.5)
    assert garch["bic"] < arch["bic"]
    assert [each["residuals"][2]["verdict"] for each in (garch, arch)] == ["of steady variance", "of changing variance"]


def test_trend_and_moving_average():
    steps = np.arange(50)
    rising = 5 + 0.2 * steps**2 + noise(50, seed=1)
    curve = series(pd.DataFrame({"y": rising}), "trend", horizon=1)
    expected = np.polyval(np.polyfit(steps, rising, 2), 50)
    assert (curve["model"], curve["forecast"]) == ("a trend of degree 2", [pytest.approx(expected)])
    line = pd.DataFrame({"year": 1970 + steps, "y": 3.0 * steps + 2})
    assert series(line, "trend", time="year", horizon=1).rows.iloc[-1][["time", "forecast"]].tolist() == pytest.approx(
        [2020, 152]
    )
    assert series(line, "moving_average", value="y", window=3)["forecast"] == [146] * 10


def test_order_gaps_and_repeats_are_mended_and_noted():
    sales = generated.sales_38()
    messy = pd.concat([sales.drop(index=20), sales[:1]])[::-1]
    result = series(messy, order=(0, 1, 0), horizon=1)
    assert [note.split()[0] for note in result.notes] == ["The", "1", "Filled"]
    assert result["times"] == ["2015-02-08T00:00:00"]
    assert result["forecast"] == pytest.approx([4817 + (4817 - 3023) / 37])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ({"y": [5.0] * 30}, {}, "is 5 throughout"),
        ({"y": noise(5)}, {}, "needs 10"),
        ({"a": noise(30), "b": noise(30)}, {}, "--value"),
        ({"y": noise(60)}, {"method": "decompose"}, "--period"),
        ({"y": noise(900)}, {"method": "sarima", "period": 365}, "looks back too far"),
        ({"y": noise(30), "day": ["someday"] * 30}, {"time": "day"}, "holds no times"),
    ],
)
def test_a_series_that_cannot_be_modelled_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        series(pd.DataFrame(frame), **options)


def test_a_long_line_keeps_its_peaks_and_dips():
    values = np.zeros(50_000)
    values[[12_347, 40_001]] = 9, -9
    plot = Lines("", "", "", np.arange(len(values)), {"value": values})
    assert len(plot.x) <= MAX_POINTS + 2
    assert {0, 12_347, 40_001, 49_999} <= set(plot.x)


def test_columns_have_the_roles_that_a_forecast_gives_them():
    days = pd.date_range("2024-01-01", periods=40)
    frame = pd.DataFrame({"opened": days[0], "date": days, "countdown": np.arange(40, 0, -1), "sold": noise(40)})
    result = series(frame, "trend", horizon=1)
    assert result.title.startswith("sold in")
    assert result["times"] == [forecast(frame, 1)["time"][0].isoformat()] == ["2024-02-10T00:00:00"]


@pytest.mark.parametrize("dates", ["%Y-%m-%d", "%d/%m/%Y"])
def test_a_date_and_a_clock_time_in_two_columns_are_one_time(dates):
    times = pd.date_range("2024-01-11", periods=96, freq="h")
    apart = pd.DataFrame({"date": times.strftime(dates), "time": times.strftime("%H:%M"), "y": noise(96)})
    together = pd.DataFrame({"date": times, "y": noise(96)})
    pd.testing.assert_frame_equal(series(apart, "moving_average").rows, series(together, "moving_average").rows)


def test_a_long_series_is_scored_as_a_whole_though_in_batches(monkeypatch):
    values = noise(3000)
    values[[30, 2500]] = 40
    whole = stretches.stretches(values, "load")
    monkeypatch.setattr(stretches, "_BATCH", 700)
    pd.testing.assert_frame_equal(stretches.stretches(values, "load"), whole)
    assert {30, 2500} <= {*whole["start"]}
