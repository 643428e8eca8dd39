import bz2
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from monitor import InputError, batch
from monitor.sources.files.csv_layout import Layout


def csv(table, **options):
    return table.to_csv(index=False, **options)


def records(table):
    return table.assign(ts=table["ts"].astype(str), id=table["id"].map(int)).to_dict("records")


def lines(table):
    return "".join(json.dumps(each) + "\n" for each in records(table))


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Payments")
        archive.writestr("data/payments.csv", content)
    return packed.getvalue()


def workbook(table):
    with pd.ExcelWriter(packed := io.BytesIO(), engine="xlsxwriter") as writer:
        pd.DataFrame({"Notes": ["Exported from the ledger"]}).to_excel(writer, sheet_name="Notes", index=False)
        table.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
    return packed.getvalue()


FORMS = {
    "bom and crlf": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "utf-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "utf-16 big-endian json": lambda t: ("\ufeff" + lines(t)).encode("utf-16-be"),
    "semicolons": lambda t: csv(t, sep=";", decimal=","),
    "thousands": lambda t: csv(t.assign(amount=t["amount"].map("${:,.2f}".format))),
    "title": lambda t: "Payments, January,,\nExported,2024-02-01,,\n,,,\n" + csv(t),
    "group names": lambda t: "Event,,Money,\n" + csv(t),
    "empty rows": lambda t: csv(t[:9]) + ",,,\n\n  \n" + csv(t[9:], header=False) + ",,,\n",
    "delimiter after each row": lambda t: csv(t[:0]) + csv(t, header=False).replace("\n", ",\n"),
    "upper case": lambda t: csv(t.rename(columns=lambda name: f" {name.upper()}")),
    "separate accents": lambda t: unicodedata.normalize("NFD", csv(t)),
    "space before quotes": lambda t: csv(t, quoting=1).replace('","', '", "'),
    "zstandard": lambda t: pa.compress(csv(t).encode(), "zstd", asbytes=True),
    "lz4": lambda t: pa.compress(csv(t).encode(), "lz4", asbytes=True),
    "gzip": lambda t: gzip.compress(csv(t).encode("utf-16")),
    "bzip2": lambda t: bz2.compress(lines(t).encode()),
    "xz": lambda t: lzma.compress(csv(t).encode()),
    "zip": lambda t: zipped(csv(t)),
    "json keys change case": lambda t: lines(t[:30]) + lines(t[30:]).replace('"amount"', '"Amount"'),
    "json array": lambda t: json.dumps(records(t), indent=2),
    "json objects": lambda t: "\n".join(json.dumps(each, indent=2) for each in records(t)),
    "json wrapper": lambda t: json.dumps({"page": 1, "result": {"items": records(t)}}),
    "json columns": lambda t: t.to_json(date_format="iso"),
    "parquet": lambda t: t.to_parquet(),
    "workbook": workbook,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_events(form, table, read, tmp_path):
    content = FORMS[form](table)
    (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
    pd.testing.assert_frame_equal(read(tmp_path / "data"), table)


def test_another_encoding_is_refused_until_it_is_named(table, read, tmp_path):
    table["card"] = "银行卡"
    table.to_csv(tmp_path / "a.csv", encoding="gbk")
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read(tmp_path / "a.csv", encoding="gbk"), table)


def test_a_folder_is_read_in_the_order_of_its_names_without_what_is_no_data(table, read, tmp_path):
    table[:20].to_parquet(tmp_path / "part-9.parquet")
    (tmp_path / "part-10.jsonl").write_text(lines(table[20:]))
    for name in ("README.md", "_SUCCESS", ".hidden.csv"):
        (tmp_path / name).write_text("no data")
    (tmp_path / "part-11.csv").touch()
    pd.testing.assert_frame_equal(read(tmp_path), table)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("value\n1,5\n2,25\n3\n", ["value"]),
        ("Source,ledger\nExported,2024-02-01\nday,sold\n2024-01-01,1\n2024-01-02,2\n", ["day", "sold"]),
        ("t,volts,amps\ns,V,A\n0,1.5,2\n1,1.6,2\n", ["t", "volts", "amps"]),
        ("2024-01-01,1.5\n2024-01-02,2.5\n", ["column_1", "column_2"]),
        ("0,1\n0.5,7\n0.25,8\n", ["0", "1"]),
        ("land,2019,2020\nPeru,5,6\nChad,7,8\n", ["land", "2019", "2020"]),
        ('day,"sold\nin all"\n2024-01-01,1\n', ["day", "sold\nin all"]),
    ],
)
def test_the_header_is_found(text, columns):
    assert Layout.of(text).columns == columns


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[]", "has no rows"),
        (b'amount,note\n1,"open\n2,b\n3,c\n4,d\n5,e\n', "row 0 runs over several rows"),
        (gzip.compress(b"amount\n" + b"1\n" * 9999, mtime=0)[:-20], "cannot read"),
        (b'[{"amount": 1}, {"amount": ', "not valid JSON"),
        (b"PK\x03\x04 and no more", "cannot read"),
        (b"amount,amount\n1,2\n", "2 columns named"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(content, message, read, tmp_path):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "data", {"values": ["amount"]})


def test_a_long_array_that_is_damaged_early_is_refused_with_the_rest_unread(read, tmp_path):
    (tmp_path / "data").write_bytes(b'[{"amount": 1}, {oh}, ' + b'{"amount": 1}, ' * 5_000_000)
    with pytest.raises(InputError, match="not valid JSON"):
        read(tmp_path / "data", {"values": ["amount"]})


def test_a_column_that_changes_type_far_in_loses_nothing(read, tmp_path):
    (tmp_path / "a.csv").write_text("card,amount\n" + "12,5\n" * 1_000_000 + '012x,0.25\n7,"1,234"\n')
    events = read(tmp_path / "a.csv", {"key": "card", "values": ["amount"]})
    assert len(events) == 1_000_002
    assert events[-2:].to_numpy().tolist() == [["012x", 0.25], ["7", 1234]]


def test_batch_notes_a_ragged_row_and_a_total_and_goes_on(tmp_path):
    rows = [f"s{row},{10 + row % 3}" for row in range(40)]
    (tmp_path / "a.csv").write_text("\n".join(["shop,sold", *rows, "a,b,c", "far,90", "Total,529"]))
    result = batch.outliers(tmp_path / "a.csv", method="zscore")
    assert [each["id"] for each in result["outliers"]] == [41]
    assert all(text in " ".join(result.notes) for text in ("row 40: wrong cell count", "a row of totals"))


def test_piped_input_is_called_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"name\nx\n"))))
    assert "standard input has no column of numbers" in cli("init", "-").stderr


@pytest.mark.parametrize(("first", "rows"), [("Shell", [0, 1]), ("Total", [0, 1, 2])])
def test_a_last_row_of_totals_is_set_aside_unless_that_is_a_name(tmp_path, read, first, rows):
    (tmp_path / "costs.csv").write_text(f"shop,cost\n{first},1\nAldi,2\nTotal,3\n,\n")
    assert read(tmp_path / "costs.csv", {"values": ["cost"]}).index.tolist() == rows
