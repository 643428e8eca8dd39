import json
import re
import subprocess

import pandas as pd
import pytest

from deploy.grafana.generate import FOLDER, files
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.server.backfill.history import openmetrics_file
from monitor.sources.tables import TableSource
from tests.deploy.dashboards import board, filled, prometheus, queries
from tests.servers import free_address, program
from tests.streams import SERIES, near, series


def test_the_committed_dashboards_are_current():
    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == files(), "run `python -m deploy.grafana.generate`"


def test_workers_add_up_and_other_monitors_stay_out(tmp_path):
    inputs = []
    for instance, monitor, speed in (("a", "cards", 60), ("b", "cards", 120), ("c", "other", 6000)):
        values = {
            f'monitor_info{{monitor="{monitor}",': "1x10",
            'monitor_events_total{outcome="scored",': f"0+{speed}x10",
            "monitor_score_count{": f"0+{speed}x10",
            "monitor_flagged_total{": "0+9x10",
            "monitor_consumer_lag_messages{": f"{speed}x10",
            "monitor_checkpoint_age_seconds{": f"{speed}x10",
            f'monitor_series_observed{{monitor="{monitor}",series="db",value="load",': f"{speed}x10",
        }
        inputs += [
            {"series": f'{name}job="j",instance="{instance}"}}', "values": each} for name, each in values.items()
        ]
    variables = {"monitor": "cards", "window": "2m", "range": "4m", "series": "db", "value": "load"}
    asked = {key: query for name in ("fraud", "series", "health") for key, query in queries(name, **variables).items()}
    answers = {
        ("Events", "stat", None): 720,
        ("Events", "timeseries", "scored"): 3,
        ("Share flagged", "stat", None): 0.1,
        ("Workers", "stat", None): 2,
        ("Lag", "stat", None): 180,
        ("Checkpoint age", "stat", None): 120,
        ("Observed and expected", "timeseries", "observed"): 120,
    }
    checks = [
        {"expr": asked[key], "eval_time": "10m", "exp_samples": [{"labels": "{}", "value": value}]}
        for key, value in answers.items()
    ]
    tests = {"tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": checks}]}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "tests.yml"], check=True)


def test_history_shows_in_the_same_dashboards(tmp_path):
    frame, config = series(near(50, 400), 500, near(50, 40, seed=1)), load_config(SERIES | {"name": "disk"})
    with openmetrics_file(tmp_path / "history.txt", config, []) as recorder:
        run_replay(TableSource(frame), config, [recorder])
    importing = program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h"
    subprocess.run([*importing, "history.txt", "data"], cwd=tmp_path, check=True)
    (tmp_path / "empty.yml").touch()
    start = pd.Timestamp("2024-01-01").timestamp()
    span = {"start": start, "end": start + 441 * 60}
    variables = {"monitor": "disk (replay)", "window": "2m", "range": "8h", "series": "all", "value": "value"}
    with prometheus(tmp_path / "empty.yml", tmp_path / "data", free_address()) as server:
        assert server.get("label/monitor/values", **span) == [variables["monitor"]]
        asked = queries("fraud", **variables) | queries("series", **variables)
        assert not [key for key, query in asked.items() if not server.values(query, step=60, **span)]
        assert server.values(asked["Events", "stat", None], time=span["end"]) == [pytest.approx(441, abs=1)]
        assert max(server.values(asked["Observed and expected", "timeseries", "observed"], step=60, **span)) == 500
        annotation = filled(board("series")["annotations"]["list"][0]["expr"], **variables)
        assert [bool(server.values(annotation, time=start + 60 * minute)) for minute in (400, 401)] == [False, True]
        for variable in board("series")["templating"]["list"][-2:]:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            match = {"match[]": filled(selector, **variables)}
            assert server.get(f"label/{label}/values", **match, **span) == [variables[label]]
        for labels, count in (('series=~"a.*"', 1), ('zone="a"', 0)):
            strangest = queries("series", labels=labels, **variables)["Strangest series", "timeseries", "{{series}}"]
            assert len(server.values(strangest, time=span["end"])) == count
