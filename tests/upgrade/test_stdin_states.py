"""What any release has stored opens whole in this one."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from detectors.state import sharing_arrays
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import restore_model
from monitor.runtime.configure import load_config
from monitor.state import format
from monitor.state.migrations import upgrade_checkpoint
from monitor.state.outline import take_apart
from tests.streams import cards, firing, json_lines

FIXTURES = sorted(Path(__file__).parent.parent.glob("fixtures/format-*/*.checkpoint"))
each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.stem}")


def config_of(path):
    return json.loads(path.with_suffix(".json").read_text())


def layout(state):
    """Names, and the arrays' types: what a change of format would change."""
    if isinstance(state, dict):
        return {name: layout(part) for name, part in state.items()}
    return state.dtype if isinstance(state, np.ndarray) else None


@each_fixture
def test_nothing_of_it_is_dropped(path):
    """This fails when what is `learned` has changed, until a migration step has been written for it."""
    with path.open("rb") as file:
        model = upgrade_checkpoint(format.read(file, path.name))["model"]
    pipeline = Pipeline(load_config(config_of(path)))
    restore_model(pipeline, model, path.name, keep=lambda: pytest.fail("a part was left behind"))
    np.testing.assert_equal(layout(pipeline.state()), layout(model["learned"]))
    with sharing_arrays():
        _, arrays = take_apart(pipeline.state())
    assert not any(np.may_share_memory(*pair) for pair in itertools.combinations(arrays.values(), 2))
    assert "2999" in {alert["event_id"] for alert in pipeline.incidents.firing()}


@each_fixture
def test_a_monitor_goes_on_from_it(path, pipe, written):
    Path("state").mkdir()
    shutil.copy(path, "state/000000000001.checkpoint")
    frame = cards(3000)[-100:]
    later = frame.assign(id=frame["id"] + 100, time=frame["time"] + (frame["time"].max() - frame["time"].min()))
    later.loc[later.index[60], ["amount", "card"]] = 1e7, "new"
    tally = pipe(config_of(path), json_lines(frame[-1:]) + json_lines(later))
    assert tally.events == {"duplicate": 1, "scored": 100}
    assert tally.score_count > 90
    assert "3060" in {alert["event_id"] for alert in firing(written())}


def test_the_last_checkpoint_of_an_old_format_is_never_deleted(pipe, cli, config_file):
    path, old = FIXTURES[0], Path("state/000000000001.checkpoint")
    old.parent.mkdir()
    shutil.copy(path, old)
    for _ in range(3):
        pipe(config_of(path), json_lines(cards(5)))
    cli("decrypt-state", "-c", config_file(config_of(path) | {"state": {"dir": "state"}}), "plain")
    assert Path("plain", old.name).read_bytes() == path.read_bytes()
    assert len(list(old.parent.glob("*.checkpoint"))) == 3
