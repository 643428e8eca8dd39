import csv
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from monitor import InputError
from monitor.outputs.tables import table_writer


def write_table(frame, path, inputs=()):
    with table_writer(path, inputs) as write:
        write(frame)


FORMULAS = ["=1+1", "+A1", "-5+A1", "@SUM(A1)", " =1", "\t=1"]
HARMLESS = ["{=1+1}", "<r><t>x</t></r>", "http://example.com", "-5", "销量", "a\r=1"]


@pytest.fixture
def frame():
    texts = FORMULAS + HARMLESS
    return pd.DataFrame({"=head": texts, "kind": pd.Categorical(texts), "number": -np.arange(len(texts)) / 2})


def test_csv_guards_formulas_and_nothing_else(frame, tmp_path):
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=head", "kind", "number"]
    assert [row[0] for row in rows] == [row[1] for row in rows] == ["'" + text for text in FORMULAS] + HARMLESS
    assert [float(row[2]) for row in rows] == list(frame["number"])


def test_a_workbook_holds_text_as_text(frame, tmp_path):
    write_table(frame, tmp_path / "out.xlsx")
    header, *rows = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()
    assert [header, *rows] == [list(frame.columns), *frame.to_numpy().tolist()]
    assert not re.search(rb"<f\b", zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml"))


def test_a_workbook_loses_no_digit_zone_or_gap(tmp_path):
    time = pd.Timestamp("2024-01-01 09:00")
    row = {"id": 2**60 + 1, "gap": np.nan, "far": np.inf, "zoned": time.tz_localize("UTC"), "time": time, "flag": True}
    write_table(pd.DataFrame([row]), tmp_path / "out.xlsx")
    cells = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()[1]
    assert cells == [str(2**60 + 1), "", "inf", "2024-01-01 09:00:00+00:00", time, True]


def test_parquet_keeps_every_cell(frame, tmp_path):
    write_table(frame, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)


def test_a_refused_write_leaves_the_old_file(frame, tmp_path):
    path = tmp_path / "old.xlsx"
    path.write_text("old")
    with pytest.raises(InputError, match="would be overwritten"):
        write_table(frame, path, [path])
    with pytest.raises(InputError, match="40,000 characters"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), path)
    with pytest.raises(InputError, match="must end in"):
        write_table(frame, tmp_path / "out.xls")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
