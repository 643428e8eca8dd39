import numpy as np
import pandas as pd
import pytest

from monitor.common.thinning import thinned
from monitor.report import incident_log
from monitor.report.page import Page, Table
from monitor.report.recording import Recording
from monitor.report.render import document
from monitor.report.stream_page import replay_page
from monitor.report.text import numbers, shown
from monitor.report.trail import Trail
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.sources.tables import TableSource
from tests.report.pages import SHOP, figures, shop, words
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
        sizes.append(trail.size)
    assert max(sizes) <= 4000
    assert trail.all["x"][[0, -1]].tolist() == [0, len(values) - 1]
    kept = trail.all["values"][:, 0]
    assert {*odd} <= {*trail.all["x"][thinned(300, kept, x=trail.all["x"])]}


def test_histories_outlast_the_window_that_they_came_from(monkeypatch):
    def histories():
        recording, replayed = recorded(shop(), SHOP, 100)
        return [each for each in recording.snapshot([replayed.pipeline]).incidents if each.event is not None]

    whole = histories()
    monkeypatch.setattr(incident_log, "_WINDOW_BYTES", 20_000)
    for full, windowed in zip(whole, histories(), strict=True):
        numbers = windowed.history["number"].tolist()
        assert numbers == full.history["number"].tolist()[-len(numbers) :]
        assert windowed.event["number"] in numbers
    assert len(whole) >= 3


def test_of_too_many_incidents_the_strongest_are_kept(monkeypatch):
    frame, config = pd.DataFrame({"value": near(0, 8000)}), RECORDS | {"alerts": {"rate": 0.01}}
    recording, replayed = recorded(frame, config, 500)
    scores = [each.alert["score"] for each in recording.snapshot([]).incidents]
    monkeypatch.setattr("monitor.presets.preset.Preset.max_reported_incidents", 5)
    recording, replayed = recorded(frame, config, 500)
    assert [each.alert["score"] for each in recording.snapshot([]).incidents] == scores[:5]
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
    assert b"500 of 1,000 are shown" in page


@pytest.mark.parametrize("card", ["378282246310005", "378,282,246,310,005", "3.78282246310005e+14"])
def test_a_card_number_is_hidden_when_taken_for_a_quantity_or_cut_short(card):
    assert "8224" not in shown(f"card is {card}", 20).replace(",", "")


def test_chart_numbers_keep_small_differences_but_no_card_number():
    assert numbers(np.array([1e9 + 0.25, 1e9 + 0.5])) == [1e9 + 0.25, 1e9 + 0.5]
    assert numbers(np.array([378282246310005, 378282246310013])) == [3.7828e14] * 2
