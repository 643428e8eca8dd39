import json

import pytest
import xlsxwriter

from monitor import InputError, Monitor, replay
from monitor.sources import limits
from monitor.sources.lines import LineSplitter

CONFIG = {"preset": "records", "fields": {"key": "k", "values": ["v"]}, "detectors": ["zscore"]}


def test_a_record_past_a_limit_is_set_aside_and_one_at_it_is_scored(tmp_path):
    lines = [
        json.dumps({"k": "k" * limits.TEXT_BYTES, "v": 1}),
        json.dumps({"k": "k" * (limits.TEXT_BYTES + 1), "v": 1}),
        json.dumps({"k": "a", "v": 1, "pad": " " * (limits.RECORD_BYTES - 100)}),
        json.dumps({"k": "a", "v": 1, "pad": " " * limits.RECORD_BYTES}),
        '{"k": "a", "v": 1, "deep": ' + "[" * 100_000 + "]" * 100_000 + "}",
        "[" * 100_000,
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    result = replay(tmp_path / "a.jsonl", CONFIG)
    assert result.scores["row"].tolist() == [0, 2, 4]
    assert [each["reason"] for each in result.set_aside] == ["text_too_long", "too_large", "invalid_json"]
    assert len(result.set_aside[1]["content"]) == limits.TEXT_BYTES


def test_a_line_without_end_is_not_kept_whole():
    splitter = LineSplitter()
    chunk = b"x" * (4 * limits.MIB)
    for _ in range(100):
        splitter.split(chunk)
    lines, numbers = splitter.split(b"\nnext\n")
    assert limits.RECORD_BYTES < len(lines[0].as_py()) < 2 * limits.RECORD_BYTES
    assert (lines[1].as_py(), numbers[1]) == (b"next\n", 2)


def test_a_dict_that_holds_itself_is_scored():
    event = {"k": "a", "v": 1.0}
    event["self"] = event
    assert len(Monitor(CONFIG).process(event).scores) == 1


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: ",".join(f"c{each}" for each in range(limits.COLUMNS + 1)), "20,001 columns, and the limit is 20,000"),
        (lambda: "k,v\na,1\n" + "a" * 3 * limits.ROW_BYTES + ",1\n", "over 4 MiB"),
        (lambda: "k" * 2 * limits.HEAD_BYTES, "no line end in its first 1 MiB"),
        (lambda: '{"a":' * 100_000, "nested too deeply"),
    ],
)
def test_a_file_past_a_limit_is_refused(write, message, tmp_path):
    (tmp_path / "data").write_text(write())
    with pytest.raises(InputError, match=message):
        replay(tmp_path / "data", CONFIG)


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_before_the_sheet_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "v")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="reaches to XFD1048576"):
        replay(tmp_path / "a.xlsx", CONFIG)
