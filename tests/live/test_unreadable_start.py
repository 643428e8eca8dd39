"""A start on which nothing can be read stops, with nothing committed."""

import base64
import json
from pathlib import Path

import pytest

from monitor import InputError
from monitor.runtime.live import probation
from tests.streams import RECORDS, SERIES, json_lines, near, series


def test_avro_without_a_registry_is_not_committed(mock_broker, start, monkeypatch):
    monkeypatch.setattr(probation, "_PATIENCE_SECONDS", 0.0)
    topic = mock_broker.topic()
    mock_broker.produce(topic, [b"\0\0\0\0\x01\x02\x04", None] * 1000, keys=["k"] * 2000)
    with pytest.raises(InputError, match=r"unknown_schema.*source\.kafka\.schema_registry"):
        start(RECORDS | {"source": mock_broker.source(topic)}).future.result(60)
    assert mock_broker.committed(topic) == 0


def test_base64_decimals_without_a_scale_are_refused_though_one_looks_like_a_number(pipe):
    amounts = [base64.b64encode(cents.to_bytes(3)).decode() for cents in range(1000, 3000)]
    lines = [json.dumps({"op": "c", "after": {"value": each}}).encode() for each in [*amounts, "1234"]]
    with pytest.raises(InputError, match=r"2,000 of the first 2,001.*decimal\.handling\.mode"):
        pipe(RECORDS | {"fields": {"values": ["after.value"]}}, lines)
    assert Path("state/set-aside.jsonl").read_text() == ""


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_wrong_time_format_is_named(pipe, has_run_before):
    if has_run_before:
        pipe(SERIES, json_lines(series(near(100, 5))))
    config = SERIES | {"fields": SERIES["fields"] | {"time_format": "%d/%m/%Y"}}
    with pytest.raises(InputError, match=r"bad_time in 'ts'\. Check fields\.time and fields\.time_format"):
        pipe(config, json_lines(series(near(100, 5))))


def test_junk_before_good_records_or_after_a_restart_is_only_set_aside(pipe, written):
    junk = [b'{"value": "none"}'] * 50
    assert pipe(RECORDS, [*junk, *json_lines(series(near(100, 5)))]).events == {"not_a_number": 50, "scored": 5}
    assert pipe(RECORDS, junk).events["not_a_number"] == 50
