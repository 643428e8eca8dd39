"""What metrics tools export is read as one series for each set of labels."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import monitor
from monitor.decode.cells import numbers
from monitor.decode.inference.guess import infer
from monitor.sources.opening import open_source

TIMES = 1_767_225_600 + 60 * np.arange(300)
DISKS = [("db", "/", 20), ("db", "/var", 80), ("web", "/", 50)]


def disks(times=TIMES):
    """The first one jumps to the second one's level at the last step."""
    noise = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"time": times, "host": host, "path": path, "used": noise.normal(level, 0.5, len(times))})
        for host, path, level in DISKS
    ]
    frames[0].loc[len(times) - 1, "used"] = 80
    return pd.concat(frames, ignore_index=True)


def firing(result):
    return [alert["labels"] for alert in result.alerts if alert["status"] == "firing"]


def test_grafanas_undefined_is_a_gap(tmp_path):
    wide = disks()[:-1].pivot(index="time", columns=["host", "path"], values="used")[:-1].round(1)
    wide.columns = [f'{{host="{host}", path="{path}"}}' for host, path in wide.columns]
    wide.iloc[:120, 1] = np.nan
    wide.to_csv(tmp_path / "export.csv", index_label="Time", na_rep="undefined")
    result = monitor.replay(tmp_path / "export.csv")
    assert (result.config.fields.key, result.config.fields.values) == (None, tuple(wide.columns))
    assert (len(result.scores), result.alerts) == (len(wide), [])


@pytest.mark.parametrize("rows", [1, 300])
def test_a_unit_may_follow_a_no_break_space(rows):
    assert numbers(pa.array(["900\xa0ms", "2\u202fKiB"] * rows))[0].tolist() == pytest.approx([0.9, 2048] * rows)


def test_grafanas_units_are_read_on_one_scale(tmp_path):
    cells = ["900 ms", "1.20 s", "2 mins", "1.5 KiB", "3 MB/s", "1.10K req/s", "4 Mil"]
    expected = [0.9, 1.2, 120, 1536, 3e6, 1100, 4e6]
    assert numbers(pa.array(cells * 50))[0][:7].tolist() == pytest.approx(expected)
    assert [numbers(pa.array([cell]))[0][0] for cell in cells] == pytest.approx(expected)

    latency = [f"{each:.0f} ms" for each in np.random.default_rng(0).uniform(110, 130, len(TIMES) - 1)] + ["1.20 s"]
    pd.DataFrame({"Time": TIMES, "latency": latency}).to_csv(tmp_path / "export.csv", index=False)
    assert [alert["reasons"][0]["observed"] for alert in monitor.replay(tmp_path / "export.csv").alerts] == [1.2]


def test_a_saved_reply_of_prometheus(tmp_path):
    series = [
        {"metric": {"host": host, "path": path, "value": "1"}, "values": [[t, str(v)] for t, _, _, v in rows.values]}
        for (host, path), rows in disks().groupby(["host", "path"])
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": series}}
    (tmp_path / "reply.json").write_text(json.dumps(reply))
    assert firing(monitor.replay(tmp_path / "reply.json")) == [{"host": "db", "path": "/", "value": "1"}]
    forecasts = monitor.forecast(tmp_path / "reply.json", horizon=30).groupby("key")["forecast"].last()
    assert forecasts.tolist()[1:] == pytest.approx([80, 50], abs=2)


@pytest.mark.parametrize("batched", [False, True])
def test_telegrafs_json(tmp_path, batched):
    records = [
        {"fields": {"used": used, "fs": "ext4"}, "name": "disk", "tags": {"host": host, "path": path}, "timestamp": at}
        for at, host, path, used in disks().sort_values("time").values
    ]
    text = json.dumps({"metrics": records}) if batched else "\n".join(map(json.dumps, records))
    (tmp_path / "metrics.json").write_text(text)
    assert firing(monitor.replay(tmp_path / "metrics.json")) == [{"name": "disk", "tags.host": "db", "tags.path": "/"}]


def test_columns_that_name_a_series_only_together():
    frame = disks().assign(zone="a", owner=lambda frame: frame["host"] + " team")
    result = monitor.replay(frame)
    assert (result.config.preset, firing(result)) == ("metrics", [{"host": "db", "path": "/"}])


def test_a_number_among_them_and_a_first_series_longer_than_the_sample():
    numbered = disks().assign(path=lambda frame: frame["path"].str.len()).rename(columns={"path": "disk"})
    assert infer(open_source(numbered)).config["fields"] == {
        "time": "time",
        "key": ["host", "disk"],
        "values": ["used"],
    }
    long = disks(TIMES[0] + 60 * np.arange(21_000))
    assert infer(open_source(long)).config["fields"]["key"] == ["host", "path"]
