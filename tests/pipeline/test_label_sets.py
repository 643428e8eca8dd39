import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import monitor
from monitor.common.label_sets import label_text, label_texts, parse_labels
from monitor.errors import InputError
from monitor.runtime.configure import load_config

AWKWARD = st.text('a1 ,="\\{}\né', min_size=1, max_size=6)
CONFIG = {"preset": "metrics", "fields": {"time": "time", "key": ["host", "path"], "values": ["used"]}}


@given(st.dictionaries(AWKWARD, AWKWARD | st.none(), min_size=1))
def test_labels_come_back_from_their_text(cells):
    labels = {name: value for name, value in cells.items() if value}
    (text,) = label_texts({name: pa.array([value], pa.string()) for name, value in cells.items()}).to_pylist()
    assert text == (label_text(labels) if labels else None)
    assert parse_labels(text or "") == labels


def test_each_combination_of_key_columns_is_a_series():
    times = pd.date_range("2026-01-01", periods=400, freq="min")
    noise = np.random.default_rng(0)
    disks = {("a", "/"): 20, ("a", "/var"): 80, ("b", None): 50, (None, None): 1}
    frames = [
        pd.DataFrame({"time": times, "host": host, "path": path, "used": noise.normal(level, 0.5, len(times))})
        for (host, path), level in disks.items()
    ]
    frames[0].loc[380:, "used"] = 80
    result = monitor.replay(pd.concat(frames).sort_values("time", kind="stable"), CONFIG)
    firing = [alert for alert in result.alerts if alert["status"] == "firing"]
    assert {alert["key"] for alert in firing} == {'{host="a",path="/"}'}
    assert firing[0]["labels"] == {"host": "a", "path": "/"}
    assert [record["reason"] for record in result.set_aside] == ["missing_key"] * len(times)


def test_a_key_column_plays_one_role():
    with pytest.raises(InputError, match="'host' is named 2 times"):
        load_config(CONFIG | {"fields": {"time": "time", "key": ["host", "host"], "values": ["used"]}})
