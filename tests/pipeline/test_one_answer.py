"""The same events in the same order give the same scores and alerts."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from monitor import Monitor, replay
from tests.streams import CARDS, cards, json_lines

EVENTS = 1200
FIELDS = {"time": "time", "values": ["amount"]}
CONFIGS = {
    "transactions": CARDS | {"limits": {"keys": 15}, "buckets": {"every": "1h"}},
    "metrics": {"preset": "metrics", "fields": FIELDS | {"key": "category"}},
    "records": {"preset": "records", "fields": FIELDS | {"categories": ["category"]}},
}


@pytest.fixture(scope="module")
def events():
    frame = cards(EVENTS)
    frame.loc[[500, 900, 901], "amount"] *= 300
    frame.loc[[3, 700], "amount"] = np.nan
    return pd.concat([frame[:800], frame[795:796], frame[800:]], ignore_index=True)


@pytest.fixture(scope="module", params=CONFIGS)
def config(request):
    return CONFIGS[request.param] | {"alerts": {"rate": 0.02}}


@pytest.fixture(scope="module")
def whole(events, config):
    result = replay(events, config, batch_size=10_000)
    assert {alert["status"] for alert in result.alerts} == {"firing", "resolved"}
    return result


def assert_same(result, expected):
    pd.testing.assert_frame_equal(result.scores, expected.scores, check_exact=True)
    assert result.alerts == expected.alerts


@pytest.mark.parametrize("size", [1, 7])
def test_at_any_batch_size(events, config, whole, size):
    assert_same(replay(events, config, batch_size=size), whole)


def test_when_later_events_are_removed(events, config, whole):
    start = replay(events[:1000], config)
    pd.testing.assert_frame_equal(start.scores, whole.scores[: len(start.scores)], check_exact=True)
    assert start.alerts == whole.alerts[: len(start.alerts)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_from_any_format(events, config, whole, tmp_path, suffix):
    path = tmp_path / f"events.{suffix}"
    if suffix == "jsonl":
        path.write_bytes(b"\n".join(json_lines(events)))
    else:
        getattr(events, f"to_{suffix}")(path, index=False)
    assert_same(replay(path, config), whole)


def test_through_the_live_interface(events, config, whole):
    live = Monitor(config)
    results = [
        live.process(part) for part in (events[:400], pa.table(events[400:900]), events[900:].to_dict("records"))
    ]
    scores = pd.concat([result.scores for result in results], ignore_index=True)
    pd.testing.assert_frame_equal(scores, whole.scores, check_exact=True)
    assert [alert for result in results for alert in result.alerts] == whole.alerts


def test_scores_start_within_250_events(events, config):
    one_series = events.assign(category="grocery")
    assert replay(one_series, config).scores["score"][250:].notna().all()
