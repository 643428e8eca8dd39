"""A state that passes to a new pipeline within a process, as it does on a reload."""

import numpy as np
import pandas as pd
import pytest

from monitor import Result, replay
from monitor.decode.decoder import Decoder
from monitor.fraud.labels import event_store
from monitor.fraud.labels.reports import filed_reports
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import carry_over
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from tests.messy_streams import FAULTS, STREAMS, spoil, with_reports_file

FIELDS = {"time": "ts", "key": ["zone", "host"], "values": ["value"]}
FLEET = {"preset": "metrics", "fields": FIELDS, "detectors": ["zscore"]}
HOSTS, OUTAGE = 12, slice(400, 408)


def with_reloads(frame, first, later, cuts):
    """At each cut the state passes to a pipeline of the `later` config."""
    decoder, pipeline = Decoder(first.fields, first.labels), Pipeline(first)
    pipeline.scorer.receive(filed_reports(first))
    (batch,) = TableSource(frame).batches(decoder.columns)
    events, results = decoder.decode(batch), []
    for start, end in zip([0, *cuts], [*cuts, len(events)], strict=True):
        if start:
            previous, pipeline = pipeline, Pipeline(later)
            carry_over(previous, pipeline, keep=None)
        results.append(pipeline.process(events[start:end]))
    return Result([*results, pipeline.finish()], later)


@pytest.mark.parametrize("preset", STREAMS)
def test_the_same_config_gives_the_same_answer(preset, tmp_path, monkeypatch):
    monkeypatch.setattr(event_store, "BLOCK", 200)
    stream = spoil(STREAMS[preset](1100, 0), dict(enumerate(FAULTS, 700)))
    config = load_config(with_reports_file(stream, tmp_path / "reports.csv"))
    whole = replay(stream.events, config, order="file")
    pieces = with_reloads(stream.events, config, config, [300, *range(701, 700 + len(FAULTS), 3)])
    pd.testing.assert_frame_equal(pieces.scores, whole.scores, check_exact=True)
    assert (pieces.alerts, pieces.set_aside) == (whole.alerts, whole.set_aside)


def fleet():
    values = np.random.default_rng(0).normal(100, 2, (520, HOSTS))
    values[OUTAGE, : HOSTS // 2] *= 3
    times = pd.date_range("2024-01-01", periods=len(values), freq="min")
    hosts = {"zone": np.repeat(["a", "b"], HOSTS // 2), "host": [f"h{each}" for each in range(HOSTS)]}
    labels = {name: np.tile(each, len(values)) for name, each in hosts.items()}
    return pd.DataFrame({"ts": times.repeat(HOSTS), "value": values.ravel()} | labels)


@pytest.mark.parametrize(
    "change",
    [
        {"alerts": {"group": "off"}},
        {"alerts": {"rate": 1e-6, "for": "3m", "direction": "down"}},
        {"overrides": [{"match": {"zone": "a"}, "alerts": {"min_change": "500%"}}]},
        {"calendar": {"holidays": "ES", "quiet": [{"from": "2024-01-01 06:00", "to": "2024-01-01 07:10"}]}},
        {"limits": {"keys": 5000}, "forecasts": {"horizon": 5}},
        {"detectors": [{"kind": "zscore", "window": 32}]},
    ],
    ids=lambda change: " ".join(change),
)
def test_a_group_that_is_open_at_a_reload_still_ends(change):
    result = with_reloads(fleet(), load_config(FLEET), load_config(FLEET | change), [(OUTAGE.start + 5) * HOSTS])
    last = {alert["incident"]: alert for alert in result.alerts}
    assert [alert["labels"] for alert in last.values() if alert["kind"] == "group"] == [{"zone": "a"}]
    assert {alert["status"] for alert in last.values()} == {"resolved"}
