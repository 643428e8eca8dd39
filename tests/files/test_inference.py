import numpy as np
import pandas as pd
import pytest

from monitor.decode.inference.guess import infer
from monitor.runtime.configure import load_config
from monitor.sources.opening import open_source

ROWS = 2000


def inferred(source):
    config = infer(open_source(source)).config
    load_config(config)
    return config


def test_card_data_with_the_holders_details(tmp_path):
    rng = np.random.default_rng(0)
    card = rng.integers(0, 40, ROWS)
    seconds = 1_546_300_800 + np.cumsum(rng.integers(1, 900, ROWS))

    def of_holder(choices):
        return rng.choice(choices, 40)[card]

    words = [f"word{each}" for each in range(30)]
    pd.DataFrame(
        {
            "trans_date_trans_time": pd.to_datetime(seconds, unit="s"),
            "cc_num": 4_000_000_000_000_000_001 + card,
            "merchant": rng.integers(0, 300, ROWS).astype(str).astype(object) + " Ltd",
            "category": rng.choice(["gas", "food", "travel"], ROWS),
            "amt": rng.lognormal(3, 1, ROWS).round(2),
            "first": of_holder(words),
            "last": of_holder(words),
            "gender": of_holder(["F", "M"]),
            "street": of_holder(words),
            "city": of_holder(words),
            "state": of_holder(["NC", "WA", "ID"]),
            "zip": of_holder(range(10_000, 99_999)),
            "lat": 30 + card / 7,
            "long": -80 - card / 7,
            "city_pop": of_holder(range(99_999)),
            "job": of_holder(words),
            "dob": of_holder(["1988-03-09", "1962-01-19"]),
            "trans_num": [rng.bytes(16).hex() for _ in range(ROWS)],
            "unix_time": seconds,
            "merch_lat": rng.uniform(30, 40, ROWS),
            "merch_long": rng.uniform(-90, -80, ROWS),
            "is_fraud": (rng.random(ROWS) < 0.01).astype(int),
        }
    ).to_csv(tmp_path / "cards.csv")
    assert inferred(tmp_path / "cards.csv") == {
        "preset": "transactions",
        "fields": {
            "time": "trans_date_trans_time",
            "id": "trans_num",
            "key": "cc_num",
            "entities": ["merchant"],
            "values": ["amt"],
            "categories": ["category"],
            "latitude": "merch_lat",
            "longitude": "merch_long",
        },
        "labels": {"column": "is_fraud"},
    }


def test_the_handbook_has_its_label_named(public_data):
    config = inferred(public_data / "fraud/handbook.parquet")
    assert (config["labels"], config["fields"]["values"]) == ({"column": "TX_FRAUD"}, ["TX_AMOUNT"])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("customerid", np.arange(ROWS) * 7 % 300),
        ("n", np.arange(ROWS)),
        ("serial", [f"{row * 7 % 999:05}" for row in range(ROWS)]),
        ("token", 10**18 + np.arange(ROWS) * 7919 % 1000),
        ("hash", -(10**18) + np.arange(ROWS) * 7919 % 1000),
        ("Month", np.arange(ROWS) // 200 + 1),
        ("isFraud", np.arange(ROWS) % 50 == 0),
        ("y", (np.arange(ROWS) % 50 == 0).astype(int)),
        ("fraud_score", np.sin(np.arange(ROWS))),
        ("review", np.where(np.arange(ROWS) % 50, "normal", "anomaly")),
    ],
)
def test_no_id_and_no_label_is_an_input(name, cells):
    fields = inferred(pd.DataFrame({name: cells, "load": np.cos(np.arange(ROWS))}))["fields"]
    assert (fields["values"], fields.get("categories")) == (["load"], None)


def test_a_status_a_clock_column_and_the_spellings_go_into_the_config(table):
    frame = table.drop(columns="ts").assign(
        date=table["ts"].dt.strftime("%m/%d/%Y"),
        time=table["ts"].dt.strftime("%H:%M:%S"),
        amount=table["amount"].astype(str).str.replace(".", ","),
        result=["approved", "approved", "declined"] * 20,
    )
    assert inferred(frame)["fields"] == {
        "time": "date",
        "time_of_day": "time",
        "time_format": "month-first",
        "id": "id",
        "key": "card",
        "values": ["amount"],
        "status": "result",
        "decimal": "comma",
    }


def test_a_date_and_a_clock_column_make_one_time(table, read):
    frame = table.assign(ts=table["ts"].dt.normalize(), clock=table["ts"].dt.time)
    assert read(frame, {"time": "ts", "time_of_day": "clock", "values": ["amount"]})["ts"].equals(table["ts"])


def test_series_are_told_apart_even_if_the_first_fills_the_sample():
    times = np.tile(pd.date_range("2024-01-01", periods=25_000, freq="min"), 2)
    frame = pd.DataFrame({"ts": times, "host": np.repeat(["a", "b"], 25_000), "load": np.sin(np.arange(50_000))})
    for name in ("host", "region"):
        config = inferred(frame.rename(columns={"host": name}))
        assert (config["preset"], config["fields"]["key"]) == ("metrics", name)


def test_an_index_of_times_is_the_time_and_rows_that_share_their_times_are_no_series():
    frame = pd.DataFrame({"a": np.sin(np.arange(90)), "b": np.cos(np.arange(90))})
    days = pd.period_range("2024-01-01", periods=90, freq="D")
    assert inferred(frame.set_axis(days)) == {"preset": "metrics", "fields": {"time": "time", "values": ["a", "b"]}}
    assert inferred(frame.set_axis(days[:30].repeat(3)))["preset"] == "records"


def test_a_statement_with_no_header_keeps_its_first_row(tmp_path):
    (tmp_path / "bank.csv").write_text("".join(f"01/{day:02}/2024,-R$ {day}.50,Shop\n" for day in range(1, 29)))
    fields = inferred(tmp_path / "bank.csv")["fields"]
    assert (fields["time"], fields["values"]) == ("column_1", ["column_2"])


def test_a_balance_is_no_amount_and_a_time_that_cannot_be_read_is_named(caplog):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum(rng.integers(1, 9000, ROWS)), "s")
    frame = pd.DataFrame({"date": times, "card": "c", "out": rng.random(ROWS), "Balance": rng.random(ROWS)})
    assert inferred(frame)["fields"]["values"] == ["out"]
    inferred(frame.assign(date=times.strftime("%d/%m/%Y %H:%M EST")))
    assert "'date' cannot be read as times" in caplog.text


@pytest.mark.parametrize(("role", "usual", "other"), [("currency", "EUR", "USD"), ("status", "approved", "declined")])
def test_letter_case_makes_no_second_currency_or_status(role, usual, other):
    rng = np.random.default_rng(0)
    seconds = 1_546_300_800 + np.cumsum(rng.integers(1, 900, ROWS))
    payments = pd.DataFrame({"ts": seconds, "card": rng.integers(0, 40, ROWS), "amount": rng.lognormal(3, 1, ROWS)})

    def with_first(cell):
        return inferred(payments.assign(**{role: [cell] + [usual] * (ROWS - 1)}))

    assert with_first(usual.title()) == with_first(usual)
    assert role not in with_first(usual.title())["fields"]
    assert with_first(other)["fields"][role] == role
