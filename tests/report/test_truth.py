"""Each page's data against the run's own, on generated inputs with awkward names, scales and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from monitor import batch, replay
from monitor.common.digits import column, with_interval
from monitor.forecasting.api import forecast_series
from monitor.report.batch_page import batch_page
from monitor.report.forecast_page import forecast_page
from monitor.report.incident_words import ENDINGS
from monitor.report.recording import Recording
from monitor.report.render import content
from monitor.report.stream_page import replay_page
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.sources.tables import TableSource
from tests.report.pages import MARKUP, choices, facts, figures, incidents, number, points, table, traces
from tests.streams import cards, firing, planted, shop_config

NAMES = st.lists(
    st.sampled_from(["Pump #1", "Pump #2", "c1", "c10", "a: b", "数据库", "007", "7", "x" * 70, "&amp;", MARKUP]),
    min_size=2,
    max_size=4,
    unique=True,
)
SCALES = st.sampled_from([(100, 2), (1013.2, 0.01), (3e-7, 1e-8), (-40, 0.5), (5e9, 3), (2.8, 0.1), (5e12, 1e9)])
SEEDS = st.integers(0, 1000)
STEP = pd.Timedelta("5min")


def examples(count):
    """Each is a whole run, so a failure is not shrunk."""
    return settings(max_examples=count, phases=[Phase.generate])


def fleet(names, scales, seed, rows):
    """Each series has a scale of its own, spikes, an outage, and a value between two empty cells."""
    random, parts = np.random.default_rng(seed), []
    for name, (level, spread) in zip(names, scales, strict=False):
        values = random.normal(level, spread, rows)
        values[random.integers(rows * 3 // 4, rows, 3)] += spread * random.uniform(15, 60, 3)
        values[[10, 12]] = np.nan
        part = pd.DataFrame({"ts": pd.date_range("2024-05-01", periods=rows, freq=STEP), "name": name, "value": values})
        outage = random.integers(20, rows // 2)
        parts.append(part.drop(range(outage, outage + rows // 12)))
    return pd.concat(parts).sort_values("ts", kind="stable", ignore_index=True)


def replayed(frame, config, batch_size):
    recording = Recording(load_config(config))
    run = run_replay(TableSource(frame), recording.config, [recording], "file", batch_size)
    return content(replay_page(recording, run, "")).decode(), replay(frame, config)


def assert_draws(figure, name, times, values, spread):
    """Every value is there, and the line joins no two that have a gap between them."""
    known = ~np.isnan(values)
    drawn = dict(points(figure, name))
    assert [*drawn] == [*times[known]]
    assert np.abs(np.array([*drawn.values()]) - values[known]).max() < spread / 20
    line, *dots = traces(figure, name)
    x, y = np.array(line["x"]), np.array(line["y"], float)
    is_joined = ~np.isnan(np.diff(y))
    assert np.diff(x)[is_joined].max() < 2 * STEP / pd.Timedelta("1ms")
    is_lone = ~np.isnan(y) & ~np.append(is_joined, False) & ~np.append(False, is_joined)
    assert [time for each in dots for time in each["x"]] == [*x[is_lone]] != []


def assert_lists(page, frame, run, key, zone):
    """Each incident has its subject, its start, its peak, its count and its end."""
    rows = {each["id"]: each for title in ("Incidents", "Members of groups") for each in table(page, title)}
    alerts = pd.DataFrame(run.alerts)
    assert {*rows} == {*alerts["incident"]}
    scores = run.scores.join(frame, on="row")

    def local(stamp):
        return pd.Timestamp(stamp).tz_convert(zone).tz_localize(None)

    for incident, own in alerts.groupby("incident"):
        row, first, last = rows[incident], own.iloc[0], own.iloc[-1]
        assert pd.Timestamp(row["Began"]) == local(first["time"]).floor("s")
        assert row["Status"] == (ENDINGS[last["ended_by"]] if last["status"] == "resolved" else "open")
        if first["kind"] == "event" and key in first["labels"]:
            is_within = scores["ts"] >= local(first["time"])
            if last["status"] == "resolved":
                is_within &= scores["ts"] < local(last["time"])
            flags = scores[is_within & scores["flagged"] & (scores[key] == first["labels"][key])]
            assert row["About"] == f"{key} {first['labels'][key]}"
            assert (row["Peak score"], row["Flagged events"]) == (f"{flags['score'].max():.1f}", str(len(flags)))
    peaks = [number(each["Peak score"]) for each in table(page, "Incidents")]
    assert peaks == sorted(peaks, reverse=True)


@examples(8)
@given(NAMES, st.lists(SCALES, min_size=4, max_size=4), SEEDS, st.sampled_from(["UTC", "Asia/Kolkata"]))
def test_a_replay_of_series(names, scales, seed, zone):
    frame = fleet(names, scales, seed, 400)
    config = {"preset": "metrics", "fields": {"time": "ts", "key": "name", "values": ["value"], "time_zone": zone}}
    page, run = replayed(frame, config, 100 + seed)
    assert_lists(page, frame, run, "name", zone)
    assert sorted(choices(page)) == sorted(names)
    for name, figure in zip(choices(page), figures(page, "Series"), strict=True):
        own = frame[frame["name"] == name]
        assert_draws(figure, "observed", own["ts"], own["value"].to_numpy(), scales[names.index(name)][1])
        assert max(y for _, y in points(figure, "score")) == pytest.approx(
            run.scores["score"][run.scores["row"].isin(own.index)].max(), rel=1e-4
        )
        marked = {each for trace in figure["data"] for each in trace.get("customdata", ())}
        assert marked == {each["incident"] for each in firing(run.alerts) if each["key"] == name} != set()


@examples(3)
@given(NAMES, SEEDS)
def test_a_replay_of_payments(names, seed):
    frame = cards(4000, seed).rename(columns={"time": "ts"}).astype({"id": str})
    frame["card"] = frame["card"].replace({f"c{place + 2}": f"{name}." for place, name in enumerate(names)})
    for place, name in enumerate(names):
        amounts = [900.5, 13887.96 + place, 700]
        frame = planted(
            frame, frame["ts"].iloc[-200 * (place + 1)], 3, name=f"x{place}", card=f"{name}.", amount=amounts
        )
    page, run = replayed(frame, shop_config(entities=[]), 500 + seed)
    assert_lists(page, frame, run, "card", "UTC")
    events = run.scores.join(frame, on="row").set_index("id")
    for incident in filter(lambda each: each["table"], incidents(page)):
        for time, flagged, score, amount, event_id in incident["table"]["rows"]:
            event = events.loc[event_id]
            assert incident["name"] == f"card {event['card']}"
            assert (pd.Timestamp(time), bool(flagged)) == (event["ts"].floor("s"), event["flagged"])
            assert (score or "nan", number(amount)) == (f"{event['score']:.1f}", event["amount"])
        peak = events["score"][facts(incident)["Event at the peak"]]
        assert facts(incident)["Peak"].startswith(f"score {peak:.1f}")


def assert_tells_apart(rows, frame):
    shown = np.array([[number(each[name]) for name in ("lower", "forecast", "upper")] for each in rows])
    true = frame[["lower", "forecast", "upper"]].to_numpy()
    assert (np.abs(shown - true).max(axis=1) < np.ptp(true, axis=1) / 20).all()


@examples(6)
@given(NAMES, st.lists(SCALES, min_size=4, max_size=4), SEEDS, st.sampled_from([1, 7, 40]))
def test_a_forecast(names, scales, seed, horizon):
    frame = fleet(names, scales, seed, 120)
    forecasts = forecast_series(frame, horizon, time="ts", value="value", key="name")
    page, made = content(forecast_page(forecasts, "")).decode(), forecasts.frame
    rows = table(page, "Forecasts")
    assert [(each["name"], pd.Timestamp(each["ts"])) for each in rows] == [*zip(made["key"], made["time"], strict=True)]
    assert_tells_apart(rows, made)
    for name, figure in zip(choices(page), figures(page, "History and forecast"), strict=True):
        past, ahead, spread = frame[frame["name"] == name], made[made["key"] == name], scales[names.index(name)][1]
        assert_draws(figure, "history", past["ts"], past["value"].to_numpy(), spread)
        assert [y for _, y in points(figure, "forecast")] == pytest.approx([*ahead["forecast"]], abs=spread / 20)
        edges = sorted(y for _, y in points(figure, "95% interval"))
        assert edges == pytest.approx(sorted([*ahead["lower"], *ahead["upper"]]), abs=spread / 20)


@examples(3)
@given(SCALES, SEEDS)
def test_batch_tasks_on_more_rows_than_a_plot_holds(scale, seed):
    frame = fleet(["a"], [scale], seed, 3000).drop(columns="name")
    result = batch.series(frame, "trend", horizon=10)
    page = content(batch_page(result, Path("table"))).decode()
    (figure,) = figures(page, result.plots[0].title)
    assert [y for _, y in points(figure, "forecast")] == pytest.approx(result["forecast"], abs=scale[1] / 20)
    assert {*frame["ts"][frame["value"].nlargest(3).index]} <= {x for x, _ in points(figure, "value")}
    assert_tells_apart(
        table(page, "Forecast, with 95% intervals"), pd.DataFrame(result.tables["Forecast, with 95% intervals"])
    )

    result = batch.outliers(frame[["value"]], "zscore")
    page = content(batch_page(result, Path("table"))).decode()
    (drawn,) = traces(figures(page, "Scores")[0], "outlier")
    found = {f"row {each['id']}": each["score"] for each in result["outliers"]}
    assert dict(zip(drawn["hovertext"], drawn["y"], strict=True)) == pytest.approx(found, rel=1e-4)


@given(st.floats(-1e11, 1e11), st.floats(1e-10, 10))
def test_a_forecast_is_written_within_its_interval(point, share):
    half_width = max(abs(point), 1e-200) * share
    texts = with_interval(*np.array([[point], [point - half_width], [point + half_width]]))
    shown, lower, upper = (number(text) for (text,) in texts)
    assert lower < shown < upper


@given(st.lists(st.floats(-1e300, 1e300), min_size=1))
def test_any_column_is_written_to_about_four_digits(values):
    shown = np.array([*map(number, column(np.array(values)))])
    assert np.isclose(shown, values, rtol=1e-3, atol=1e-3 * np.median(np.abs(values) / 2)).all()
