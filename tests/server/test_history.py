import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from monitor.errors import InputError
from monitor.runtime.configure import load_config
from monitor.runtime.replay.runner import run_replay
from monitor.server.backfill import openmetrics
from monitor.server.backfill.history import openmetrics_file
from monitor.sources.tables import TableSource
from tests.streams import CARDS, RECORDS, SERIES, cards, near, series

START = int(pd.Timestamp("2024-01-01").timestamp())
QUICK = SERIES | {"detectors": ["zscore"]}


@pytest.fixture
def export(tmp_path):
    def run(frame, config, **options):
        config, path = load_config(config), tmp_path / "history.txt"
        with openmetrics_file(path, config, []) as recorder:
            replayed = run_replay(TableSource(frame), config, [recorder], **options)
        return path.read_text(), replayed

    return run


def samples_of(text):
    """The parser is strict about the order of families, series and times. It cannot read a histogram at two times."""
    text = re.sub(r"(?m)^monitor_score_(bucket|count|sum)\{.*\n", "", text)
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def rounded(text):
    """The last digits of the scores' sum depend on how it was added up."""
    return re.sub(r"(monitor_score_sum\S+) (\S+)", lambda match: f"{match[1]} {float(match[2]):.6f}", text).splitlines()


def by_minute(samples, name, **labels):
    own = (each for each in samples if each.name == name and labels.items() <= each.labels.items())
    return {(each.timestamp.sec - START) // 60: each.value for each in own}


def test_everything_shows_at_the_end_of_its_minute(export, monkeypatch):
    monkeypatch.setattr(openmetrics, "_MAX_WAITING", 1000)
    frame = series(near(50, 100), np.nan, near(50, 49, seed=1), 500, near(50, 30, seed=2))
    samples = samples_of(export(frame, QUICK)[0])
    observed = by_minute(samples, "monitor_series_observed")
    assert observed == {row + 1: value for row, value in frame["value"].dropna().items()}
    scored = by_minute(samples, "monitor_events_total", outcome="scored")
    assert (scored[0], scored[100], scored[181]) == (0, 100, 180)
    assert by_minute(samples, "monitor_events_total", outcome="missing")[102] == 1
    alerts = by_minute(samples, "monitor_alerts_total", status="firing", severity="critical")
    assert list(alerts.items())[:2] == [(150, 0), (151, 1)]
    incidents = by_minute(samples, "monitor_open_incidents", severity="critical")
    assert [minute for minute, count in incidents.items() if count] == list(range(151, 171))
    assert by_minute(samples, "monitor_forecast_ahead")[150] == pytest.approx(50, abs=3)


def test_points_that_are_far_apart_show_at_their_own_times(export):
    frame = series([1.0, 2.0, 3.0]).assign(ts=pd.date_range("2024-01-01", periods=3, freq="h"))
    samples = samples_of(export(frame, QUICK, batch_size=1)[0])
    assert by_minute(samples, "monitor_series_observed") == {1: 1, 61: 2, 121: 3}


def test_the_batch_size_and_a_fresh_start_change_nothing(export):
    frame, config = cards(20_000)[:300], CARDS | {"buckets": {"every": "10m", "by": "category"}}
    frame = frame.drop_duplicates("time")
    text, replayed = export(frame, config)
    assert f"}} {replayed.counters.events['scored']} " in text
    assert 'series="grocery"' in text
    assert rounded(export(frame, config, batch_size=7)[0]) == rounded(text)
    assert export(frame[::-1], config)[0].splitlines() == text.splitlines()


def test_names_stay_text_and_evicted_series_end(export):
    names = ['网关 "a"\\\n} 1', "b"]
    frame = series([1.0, 2.0, 3.0, 4.0]).assign(host=np.repeat(names, 2))
    config = QUICK | {"fields": SERIES["fields"] | {"key": "host"}, "limits": {"keys": 1}}
    samples = samples_of(export(frame, config)[0])
    assert [by_minute(samples, "monitor_series_observed", series=name) for name in names] == [
        {1: 1, 2: 2},
        {3: 3, 4: 4},
    ]


def test_memory_does_not_grow_with_the_history(tmp_path, monkeypatch):
    monkeypatch.setattr(openmetrics, "_MAX_WAITING", 500)
    spool, held = openmetrics.Spool(tmp_path, {}), []
    tracemalloc.start()
    for second in range(10_020):
        family = GaugeMetricFamily("level", "A level.", labels=["series"])
        family.add_metric([str(second // 50)], second)
        spool.add([family], second)
        if second in (1001, 10_019):
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 100_000


def test_it_needs_times_and_overwrites_no_input(tmp_path):
    path = tmp_path / "input.csv"
    for config, complaint in ((RECORDS, "fields.time"), (SERIES, "named twice")):
        with pytest.raises(InputError, match=complaint), openmetrics_file(path, load_config(config), [path]):
            pass
    assert not list(tmp_path.iterdir())
