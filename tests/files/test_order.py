import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from monitor import replay
from monitor.runtime.replay import external_sort, sorting
from tests.streams import CARDS, cards

CONFIG = CARDS | {"detectors": ["zscore"]}


@pytest.fixture(scope="module")
def history():
    frame = cards(1500)
    frame = frame[~frame["time"].duplicated()].reset_index(drop=True)
    frame.loc[1400, "amount"] = 1e6
    return frame, replay(frame, CONFIG)


@pytest.mark.parametrize(
    "split",
    [
        pytest.param(lambda frame: [frame[::-1]], id="newest first"),
        pytest.param(lambda frame: [frame[::2], frame[1::2]], id="interleaved"),
        pytest.param(lambda frame: [frame[50:], frame[:50]], id="a small early file last"),
        pytest.param(lambda frame: [frame.drop(frame.index[-40::2]), frame[-40::2]], id="a small overlap"),
    ],
)
def test_files_merge_by_time(split, history, tmp_path):
    frame, whole = history
    parts = split(frame)
    for number, part in enumerate(parts):
        part.to_csv(tmp_path / f"{number}.csv", index=False)
    merged = replay(tmp_path, CONFIG)
    assert merged.sorted_by_time
    assert merged.alerts == whole.alerts != []
    assert merged.scores["score"].equals(whole.scores["score"][pd.concat(parts).index].reset_index(drop=True))


def test_a_log_with_late_rows_replays_as_it_stands_wherever_it_is_cut(history, tmp_path):
    frame = history[0].iloc[[row ^ 1 for row in range(1000)]]
    frame[:501].to_csv(tmp_path / "1.csv", index=False)
    frame[501:].to_csv(tmp_path / "2.csv", index=False)
    result = replay(tmp_path, CONFIG)
    assert not result.sorted_by_time
    assert result.scores.equals(replay(frame, CONFIG).scores)


def test_sorting_keeps_what_is_set_aside(history):
    frame = history[0][::-1].astype({"amount": object})
    frame.loc[7, "amount"] = "lots"
    (record,) = replay(frame, CONFIG).set_aside
    assert (record["row"], record["reason"], "lots" in record["content"]) == (len(frame) - 8, "not_a_number", True)


def test_years_of_monthly_statements_are_sorted(history):
    frame = history[0].assign(time=pd.date_range("2022-01-01", periods=len(history[0]), freq="16h"))
    statements = frame.assign(month=frame["time"].dt.to_period("M")).sort_values(["month", "card"])
    assert replay(statements.drop(columns="month"), CONFIG).sorted_by_time


@pytest.mark.parametrize("times", [1, 7, 10**9])
def test_rows_beyond_memory_are_merged_in_order(times, monkeypatch):
    monkeypatch.setattr(external_sort, "_RUN_BYTES", 4000)
    monkeypatch.setattr(external_sort, "_PAGES_A_RUN", 4)
    rng = np.random.default_rng(0)
    table = pa.table({"time": rng.integers(0, times, 3000), "row": rng.permutation(3000)})
    parts = (table.slice(start, 70) for start in range(0, len(table), 70))
    merged = pa.Table.from_batches(external_sort.sorted_rows(parts, ["time", "row"], 50))
    assert merged == table.sort_by([("time", "ascending"), ("row", "ascending")])


def test_a_sorted_file_gives_the_same_in_small_blocks(history, monkeypatch):
    frame, whole = history
    monkeypatch.setattr(sorting, "block_rows", lambda columns: 333)
    assert replay(frame[::-1], CONFIG).alerts == whole.alerts
