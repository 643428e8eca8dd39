"""A `records` state of format 1 has no nearest neighbours, which are now among the preset's defaults."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import restore_model
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.state import format
from monitor.state.migrations import upgrade_checkpoint
from tests.streams import cards, firing, json_lines

pytestmark = pytest.mark.slow

CHECKPOINT = Path(__file__).parent.parent / "fixtures/format-1/records.checkpoint"
CONFIG = json.loads(CHECKPOINT.with_suffix(".json").read_text())
OLD_DEFAULTS = ["zscore", "kmeans", "half_space_trees", "isolation_forest"]


def upgraded(config):
    with CHECKPOINT.open("rb") as file:
        model = upgrade_checkpoint(format.read(file, CHECKPOINT.name))["model"]
    pipeline = Pipeline(load_config(config))
    restore_model(pipeline, model, CHECKPOINT.name, keep=lambda: pytest.fail("a part was left behind"))
    return pipeline


def scores(pipeline, frame):
    decoder = Decoder(pipeline.config.fields, pipeline.config.labels)
    (batch,) = TableSource(frame).batches(decoder.columns)
    return pipeline.process(decoder.decode(batch)).scores


def later_events():
    """The events that the state has seen, again and afterwards, with their amounts shuffled."""
    frame = cards(3000)
    amounts = np.random.default_rng(0).permutation(frame["amount"])
    span = frame["time"].max() - frame["time"].min()
    return frame.assign(id=frame["id"] + 3000, time=frame["time"] + span, amount=amounts)


def test_the_new_detector_scores_from_the_first_event_as_if_it_had_always_been_there():
    always = Pipeline(load_config(CONFIG))
    earlier = cards(3000)
    earlier.loc[2999, "amount"] = 1e6  # as when the fixture was made
    scores(always, earlier)
    expected = scores(always, later_events())
    found = scores(upgraded(CONFIG), later_events())
    assert np.isfinite(found["score_nearest_neighbours"]).all()
    for column in ("score_nearest_neighbours", "score"):
        np.testing.assert_allclose(found[column], expected[column], atol=1e-4)


def test_the_first_outlier_alerts_with_no_warning_and_no_storm(pipe, written, caplog):
    old_flags = scores(upgraded(CONFIG | {"detectors": OLD_DEFAULTS}), later_events())["flagged"].sum()
    Path("state").mkdir()
    shutil.copy(CHECKPOINT, "state/000000000001.checkpoint")
    later = later_events()
    later.loc[10, "amount"] = 1e7  # the state's last event opened an incident, which has to end first
    counters = pipe(CONFIG, json_lines(later))
    assert "3010" in {alert["event_id"] for alert in firing(written())}
    assert counters.score_count == 3000
    assert counters.flagged <= old_flags + 5
    assert "config has changed" not in caplog.text


def test_labels_that_served_only_backtests_start_a_classifier_with_no_warning(caplog):
    found = scores(upgraded(CONFIG | {"labels": {"column": "fraud"}}), later_events().assign(fraud=0))
    assert "score_classifier" in found
    assert not caplog.records


def test_a_config_that_names_its_detectors_keeps_just_those(caplog):
    pipeline = upgraded(CONFIG | {"detectors": OLD_DEFAULTS})
    found = scores(pipeline, later_events())
    assert [name for name in found if name.startswith("score_")] == [f"score_{kind}" for kind in OLD_DEFAULTS]
    assert np.isfinite(found["score"]).all()
    assert not caplog.records
