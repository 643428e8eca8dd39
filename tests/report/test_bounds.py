import numpy as np
import pandas as pd
import pytest

from monitor.common.thinning import thinned
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.report import event_window
from monitor.report.page import Page, Table
from monitor.report.recording import Recording
from monitor.report.render import content, document
from monitor.report.stream_page import replay_page, stream_page
from monitor.report.text import numbers, shown
from monitor.report.trail import Trail, with_outages
from monitor.runtime.configure import load_config
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import run_replay
from monitor.sources.tables import TableSource
from tests.report.pages import SHOP, figures, shop, table, words
from tests.streams import RECORDS, SERIES, near, series


def recorded(frame, config, batch_size=None):
    recording = Recording(load_config(config))
    return recording, run_replay(TableSource(frame), recording.config, [recording], "file", batch_size)


def test_a_trail_stays_small_and_keeps_every_spike_and_dip():
    values = near(0, 1_000_000)
    odd = np.arange(12_345, len(values), 50_001)
    values[odd] = np.resize([50, -50], len(odd))
    trail, sizes = Trail(1, 2000), []
    for x in np.split(np.arange(len(values)), 500):
        trail.add(x=x, score=np.nan, values=values[x, None], series=x % 3)
        if trail.is_full:
            trail.thin(columns=[0])
        sizes.append(trail.size)
    assert max(sizes) <= 4000
    assert trail.all["x"][[0, -1]].tolist() == [0, len(values) - 1]
    kept = trail.all["values"][:, 0]
    assert {*odd} <= {*trail.all["x"][thinned(300, kept, x=trail.all["x"])]}


def test_an_outage_outlasts_thinning_and_thinning_makes_none():
    trail = Trail(1, 500)
    for x in np.split(np.delete(np.arange(100_020), np.s_[50_000:50_020]), 100):
        trail.add(x=x, score=np.nan, values=near(0, len(x))[:, None], series=0 * x)
        trail.thin(columns=[0])
    points = with_outages(trail.all)
    (empty,) = np.flatnonzero(np.isnan(points["values"][:, 0]))
    assert points["x"][empty + 1] == 50_020


def test_thinning_keeps_neighbouring_spikes_and_a_point_between_two_gaps():
    line = near(0, 100_000)
    line[[500, 503, 506]] = 30, 40, 50
    line[7000:7003] = np.nan, 0, np.nan
    assert {500, 503, 506, 7000, 7001, 7002} <= {*thinned(1000, line)}


def test_a_live_view_keeps_open_incidents_before_ended_ones(monkeypatch):
    monkeypatch.setattr("monitor.report.recording._MAX_LIVE_INCIDENTS", 3)
    values = near(100, 1500)
    values[600::100] = 300
    dead = series(near(100, 500, seed=1)).assign(host="dead")
    frame = pd.concat([series(values).assign(host="spiky"), dead]).sort_values("ts", kind="stable")
    config = load_config(SERIES | {"fields": SERIES["fields"] | {"key": "host"}})
    recording = Recording(config, live=True)
    run_replay(TableSource(frame), config, [recording], "file", 100)
    first, latest, earlier = recording.snapshot([]).incidents
    assert (first.title, first.ending) == ("host dead", None)
    assert latest.began > earlier.began > first.began


def test_a_live_view_shows_a_restored_states_open_incidents_until_they_end_or_are_handed_over():
    config = load_config(SERIES | {"fields": SERIES["fields"] | {"key": "host"}})
    alive, dead = series(near(100, 700)).assign(host="alive"), series(near(100, 700, seed=1)).assign(host="dead")
    frame = pd.concat([alive, dead.drop(range(500, 650))]).sort_values("ts", kind="stable")
    restart = frame["ts"].searchsorted(alive["ts"][600])
    pipeline = run_replay(TableSource(frame[:restart]), config, []).pipeline
    kept, left = Recording(config, live=True), Recording(config, live=True)
    kept.take_up(pipeline)
    page = content(stream_page(config, kept.snapshot([pipeline]), Counters(4), "", live=True)).decode()
    assert [(row["About"], row["Status"]) for row in table(page, "Incidents")] == [("host dead", "open")]

    left.take_up(pipeline)
    left.hand_over(pipeline)
    assert left.snapshot([]).incidents == []

    decoder = Decoder(config.fields, config.labels)
    for batch in TableSource(frame[restart:]).batches(decoder.columns):
        kept.record(pipeline.process(decoder.decode(batch)))
    snapshot = kept.snapshot([pipeline])
    (silence,) = snapshot.incidents
    assert silence.ending["ended_by"] == "recovered"
    assert (snapshot.series[0].id, snapshot.series[0].name) == (silence.series, "dead")


@pytest.mark.parametrize(
    "config", [RECORDS, SHOP | {"buckets": {"by": "merchant"}}, SHOP | {"buckets": {"measures": ["count"]}}]
)
def test_series_that_a_reloaded_pipeline_does_not_know_are_left_out(config):
    recording, replayed = recorded(shop()[:300], SHOP)
    assert recording.snapshot([replayed.pipeline]).series
    assert recording.snapshot([Pipeline(load_config(config))]).series == []


def test_histories_outlast_the_window_that_they_came_from(monkeypatch):
    def histories():
        recording, replayed = recorded(shop(), SHOP, 100)
        return [each for each in recording.snapshot([replayed.pipeline]).incidents if each.history]

    whole = histories()
    monkeypatch.setattr(event_window, "_MAX_BYTES", 40_000)
    for full, windowed in zip(whole, histories(), strict=True):
        numbers = windowed.history.events["number"].tolist()
        assert numbers == full.history.events["number"].tolist()[-len(numbers) :]
        assert windowed.history.texts == full.history.texts[-len(numbers) :]
        assert windowed.peak.number in numbers
    assert len(whole) >= 3


def test_of_too_many_incidents_the_strongest_are_kept(monkeypatch):
    frame, config = pd.DataFrame({"value": near(0, 8000)}), RECORDS | {"alerts": {"rate": 0.01}}
    recording, replayed = recorded(frame, config, 500)
    scores = [each.peak.score for each in recording.snapshot([]).incidents]
    monkeypatch.setattr("monitor.presets.preset.Preset.max_reported_incidents", 5)
    recording, replayed = recorded(frame, config, 500)
    assert [each.peak.score for each in recording.snapshot([]).incidents] == scores[:5]
    assert f"5 of {len(scores)} are shown" in words(document(replay_page(recording, replayed, "")).decode())


def test_a_stray_time_does_not_squeeze_the_timeline():
    frame = series(near(100, 600))
    frame.loc[300, "ts"] = pd.Timestamp("1970-01-02")
    page = document(replay_page(*recorded(frame, {**SERIES, "preset": "records"}), "")).decode()
    assert figures(page, "Timeline")[0]["layout"]["xaxis"]["range"][0].startswith("2024-01-01")


def test_long_cells_cost_rows_and_not_size():
    table = Table.of("Wide", pd.DataFrame({f"c{each}": ["<" * 400] * 1000 for each in range(5)}))
    page = document(Page("Batch analysis", "Wide", sections=[table]))
    assert len(page) < 8_000_000
    assert b" of 1,000 are shown" in page


@pytest.mark.parametrize("card", ["378282246310005", "378,282,246,310,005", "3.78282246310005e+14"])
def test_a_card_number_is_hidden_when_taken_for_a_quantity_or_cut_short(card):
    assert "8224" not in shown(f"card is {card}", 20).replace(",", "")


def test_chart_numbers_keep_small_differences_but_no_card_number():
    assert numbers(np.array([1e9 + 0.25, 1e9 + 0.5])) == [1e9 + 0.25, 1e9 + 0.5]
    assert numbers(np.array([378282246310005, 378282246310013])) == [3.7828e14] * 2
