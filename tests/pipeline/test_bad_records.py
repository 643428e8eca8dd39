import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from monitor import InputError, Monitor, replay
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.sources.tables import TableSource
from tests.streams import CARDS, ONE_CARD, SERIES, cards, json_lines, near, series


def test_each_unusable_row_is_set_aside_by_reason_and_changes_no_other_score(tmp_path):
    frame = series(near(100, 600))
    lines, time = json_lines(frame), '"ts": "2024-01-01T05:00:00"'
    bad = {
        f'{{{time}, "value": NaN}}': "nan",
        f'{{{time}, "value": Infinity}}': "infinite",
        f'{{{time}, "value": null}}': "missing",
        f'{{{time}, "value": "many"}}': "not_a_number",
        f"{{{time}}}": "missing",
        '{"ts": "soon", "value": 1}': "bad_time",
        '{"value": 1}': "missing_time",
        '{"ts":': "invalid_json",
        "[1, 2]": "not_an_object",
    }
    (tmp_path / "clean.jsonl").write_bytes(b"\n".join(lines))
    (tmp_path / "dirty.jsonl").write_bytes(b"\n".join([*lines[:300], *map(str.encode, bad), *lines[300:]]))
    clean, dirty = (replay(tmp_path / name, SERIES) for name in ("clean.jsonl", "dirty.jsonl"))
    assert {record["content"].strip(): record["reason"] for record in dirty.set_aside} == bad
    assert [record["position"]["line"] for record in dirty.set_aside] == list(range(301, 310))
    assert dirty.scores["row"].tolist() == [*range(300), *range(309, 609)]
    np.testing.assert_array_equal(dirty.scores["score"], clean.scores["score"])


def test_a_row_with_one_unusable_value_is_scored_on_the_others_and_counted():
    frame = pd.DataFrame({"a": near(0, 400), "b": near(0, 400, seed=1).astype(object)})
    frame.loc[[350, 360], "b"] = ["n/a", np.inf]
    config = load_config({"preset": "records", "fields": {"values": ["a", "b"]}})
    tally = run_replay(TableSource(frame), config, []).counters
    assert tally.events == Counter(scored=400)
    assert tally.bad_values == Counter(not_a_number=1, infinite=1)


def test_a_csv_row_with_too_many_cells_keeps_its_place(tmp_path):
    (tmp_path / "rows.csv").write_text("ts,value\n2024-01-01,1\n\n2024-01-02,2,3\n2024-01-03,4\n")
    result = replay(tmp_path / "rows.csv", SERIES)
    assert result.scores["row"].tolist() == [0, 2]
    assert [(each["row"], each["reason"], each["content"]) for each in result.set_aside] == [
        (1, "wrong_cell_count", "2024-01-02,2,3")
    ]


def test_a_repeated_id_counts_once_and_a_bad_record_does_not_use_up_its_id():
    frame = cards(4).assign(id=["A", "B", "A", "B"], card="c", amount=[1.0, np.nan, 1.0, 2.0])
    result = replay(frame, CARDS)
    assert result.scores["row"].tolist() == [0, 3]
    assert [record["reason"] for record in result.set_aside] == ["missing", "duplicate"]


def test_a_field_that_the_data_lacks_is_refused_with_the_nearest_name():
    frame = cards(10).rename(columns={"amount": "amounts"})
    for start in (lambda: replay(frame, CARDS), lambda: Monitor(CARDS).process(frame)):
        with pytest.raises(InputError, match="no field 'amount'; did you mean 'amounts'"):
            start()


def test_a_million_one_off_keys_stay_within_the_cap():
    config = load_config(ONE_CARD | {"detectors": ["zscore"], "limits": {"keys": 10_000}})

    def state_after(keys):
        frame = pd.DataFrame({"ts": 1.7e9 + np.arange(keys), "card": np.arange(keys), "value": near(50, keys)})
        pipeline = run_replay(TableSource(frame), config, []).pipeline
        sizes = []
        text = json.dumps(pipeline.state(), default=lambda array: sizes.append(array.nbytes))
        return sum(sizes) + len(text), pipeline.statistics()

    (early, _), (late, statistics) = state_after(100_000), state_after(1_000_000)
    assert late < 1.1 * early
    assert (statistics.keys["card"], statistics.evictions["card"]) == (10_000, 990_000)
