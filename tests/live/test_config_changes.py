"""What a restart keeps when the config, or a detector, has changed."""

import inspect

import pandas as pd
import pytest

from detectors import ZScore
from detectors.registry import DETECTORS
from monitor import replay
from tests.messy_streams import payments
from tests.streams import SERIES, firing, json_lines, near, series

SHORT, LONG = {"kind": "zscore", "window": 8}, {"kind": "zscore", "window": 64}


@pytest.mark.parametrize(
    "detectors", [["zscore", "kmeans", "half_space_trees"], [SHORT, "kmeans", LONG]], ids=["kinds", "two of a kind"]
)
@pytest.mark.slow
def test_the_order_of_windows_and_detectors_changes_no_score(pipe, detectors, caplog):
    stream = payments(2500)
    events = stream.events.assign(fraud=(stream.events["merchant"] == "m3").astype(int))
    config = stream.config | {"labels": {"column": "fraud", "delay": "1d"}, "detectors": detectors}
    swapped = config | {"detectors": detectors[::-1], "windows": dict(reversed(config["windows"].items()))}
    pipe(config, json_lines(events[:2000]))
    pipe(swapped | {"scores": {"parquet": "scores"}}, json_lines(events[2000:]))

    columns = ["score", "score_classifier"]
    expected = replay(events, config).scores[columns][2000:].reset_index(drop=True)
    assert expected.notna().all(axis=None)
    pd.testing.assert_frame_equal(pd.read_parquet("scores")[columns], expected, check_exact=True)
    assert "has changed" not in caplog.text


@pytest.mark.parametrize(
    ("change", "options", "why"),
    [
        ({"overrides": [{"match": {"host": "a"}, "alerts": "off"}]}, {}, "now mutes it"),
        ({"fields": SERIES["fields"]}, {"reset_state": True}, "learned anew"),
    ],
    ids=["muted", "reset"],
)
def test_an_incident_that_a_restart_does_not_keep_is_ended(pipe, written, change, options, why):
    config = SERIES | {"fields": SERIES["fields"] | {"key": "host"}}
    pipe(config, json_lines(series(near(100, 200), near(900, 3)).assign(host="a")))
    pipe(config | change, [], **options)
    assert [alert["ended_by"] for alert in written()] == [None, "retired"]
    assert why in written()[-1]["summary"]


def test_an_option_that_a_later_release_adds_resets_nothing(pipe, written, monkeypatch, caplog):
    class WithNewOption(ZScore):
        def __init__(self, *, gain=1.0, **options):
            super().__init__(**options)

    gain = inspect.Parameter("gain", inspect.Parameter.KEYWORD_ONLY, default=1.0, annotation=float)
    WithNewOption.__signature__ = inspect.Signature([*inspect.signature(ZScore).parameters.values(), gain])

    lines, config = json_lines(series(near(100, 600), 900)), SERIES | {"detectors": ["zscore"]}
    pipe(config, lines[:600])
    monkeypatch.setitem(DETECTORS, "zscore", WithNewOption)
    pipe(config, lines[600:])
    assert "has changed" not in caplog.text
    assert firing(written())[-1]["time"] == "2024-01-01T10:00:00Z"
    pipe(SERIES | {"detectors": [{"kind": "zscore", "gain": 2}]}, [])
    assert "has changed for zscore" in caplog.text
