import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import InputError, batch, forecast
from monitor.decode import cells
from monitor.sources.json_records import JsonParser

TIMED = {"time": "ts", "values": ["amount"]}


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S",
        "%Y/%m/%d %H:%M:%S",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y%m%d%H%M%S",
        "%Y年%m月%d日 %H:%M:%S",
    ],
)
def test_written_times_are_read_with_no_flag(form, table, read):
    assert read(table.assign(ts=table["ts"].dt.strftime(form)))["ts"].equals(table["ts"])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_epoch_numbers_show_their_unit(unit, table, read):
    counts = table["ts"].dt.as_unit(unit).astype("int64")
    assert all(read(table.assign(ts=each))["ts"].equals(table["ts"]) for each in (counts, counts.astype(str)))


def test_a_zone_applies_only_to_times_that_name_none():
    written = [
        "31.01.2024 13:00",
        "31.01.2024 12:00 UTC",
        "31/01/2024 2:00 PM +02:00",
        "2024-01-31T12:00Z",
        "1706702400",
    ]
    assert set(cells.times(pa.array(written), "day-first", "Europe/Berlin")[0]) == {1706702400_000000}


def test_spreadsheet_days_are_read_under_the_name_of_a_date_and_else_refused(table, read):
    days = (table["ts"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    assert read(table.assign(date=days), TIMED | {"time": "date"})["date"].equals(table["ts"])
    with pytest.raises(InputError, match="excel or epoch"):
        read(table.assign(ts=days))


def test_one_date_far_down_settles_the_whole_column(read):
    frame = pd.DataFrame({"ts": ["01/02/2024"] * 70_000 + ["01/13/2024"], "amount": 1})
    assert read(frame, TIMED)["ts"].iloc[0] == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2024", "03/02/2024"], "no date shows whether '01/02/2024'"),
        (["13/02/2024", "02/14/2024"], "has the day first, and '02/14/2024' the month"),
        (["24/01/05", "24/01/06"], "with its day or with its year"),
    ],
)
def test_dates_that_stay_ambiguous_are_refused_with_the_flag(dates, cause, read):
    with pytest.raises(InputError, match=rf"{cause}.*--time-format.*fields\.time_format"):
        read(pd.DataFrame({"ts": dates, "amount": 1}), TIMED)


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("n;amount\n1;1.234\n2;12,5\n", [1234, 12.5]),
        ("n;amount\n1;1.234\n2;12.5\n", [1.234, 12.5]),
        ("n;amount\n0,5;1,234\n2;2,345\n", [1.234, 2.345]),
        ("n,amount\n1,1.234\n2,900\n", [1.234, 900]),
        ('n,amount\n1,"1,234"\n2,900\n', [1234, 900]),
        ("n;amount\n1;1\u202f234,5 €\n2;(7)\n", [1234.5, -7]),
    ],
)
def test_the_decimal_mark_is_what_the_file_shows(text, amounts, read, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read(tmp_path / "a.csv", {"values": ["amount"]})["amount"].tolist() == amounts


@pytest.mark.parametrize(("cell", "decimal", "amount"), [("1.234", "comma", 1234), ("1,234", "comma", 1.234)])
def test_a_mark_that_the_file_does_not_show_is_asked_for(cell, decimal, amount, read, tmp_path):
    (tmp_path / "a.csv").write_text(f"n;amount\n1;{cell}\n2;900\n")
    with pytest.raises(InputError, match=rf"'{cell}' can be read in two ways.*--decimal.*fields\.decimal"):
        read(tmp_path / "a.csv", {"values": ["amount"]})
    assert read(tmp_path / "a.csv", {"values": ["amount"]}, decimal=decimal)["amount"][0] == amount


def test_forecast_and_batch_read_as_replay_does(cli, tmp_path):
    plain = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=12), "sold": 1.001 + np.arange(12) % 5})
    plain.assign(day=plain["day"].dt.strftime("%d/%m/%Y")).to_csv("a.csv", sep=";", decimal=",", index=False)
    given = {"time_format": "day-first", "decimal": "comma"}
    pd.testing.assert_frame_equal(forecast("a.csv", 2, **given), forecast(plain, 2))
    trend = batch.series("a.csv", method="trend", **given)
    assert list(trend["forecast"]) == list(batch.series(plain, method="trend")["forecast"])
    for command in (["init"], ["replay"], ["forecast", "--horizon", 2], ["batch", "series"]):
        refused = cli(*command, "a.csv", "--decimal", "comma")
        assert (refused.returncode, "--time-format" in refused.stderr) == (2, True)


CELLS = st.sampled_from(
    [
        None,
        "",
        " 7 ",
        "\xa07",
        "1,234",
        "1.234",
        "1,5",
        "1.234,5",
        "$3",
        "1e3",
        "nan",
        "true",
        "x",
        "e\u0301",
        ".",
        "-",
        "2024-01-31",
        "2024-01-31T09:30:00+01:00",
        "2024-01-31 09:30:00.123456789",
        "01/02/2024",
        "3 Feb 2024",
        "20240131",
        "1706702400",
        "now",
        "2024-02-30",
        "9999-12-31",
    ]
)


@given(st.lists(CELLS, min_size=1, max_size=14), st.sampled_from([(None, None), ("comma", "day-first")]))
def test_what_a_cell_becomes_never_depends_on_its_neighbours(written, given):
    def decoded(part):
        column = pa.array(part, pa.string())
        numbers, faults = cells.numbers(column, given[0])
        times, time_faults = cells.times(column, given[1])
        times = np.where(time_faults, 0, times)
        return list(zip(cells.text(column).to_pylist(), map(str, numbers), faults, times, time_faults, strict=True))

    assert decoded(written) == [decoded([cell])[0] for cell in written]


def test_each_message_may_have_its_keys_in_another_case():
    raw = [b'{"a":{"b":1}}', b'{"A":{"B" :2}}', b'{"A.B":3}', b'{"c":"B"}', b"\xff", b'{"A":{"b":0},"a":{"b":4}}']
    records = JsonParser(["a.b"]).parse(pa.array(raw, pa.large_binary()), np.arange(6))
    assert records.table["a.b"].to_pylist() == ["1", "2", "3", None, None, "4"]
