import json
from pathlib import Path

import pandas as pd
import pytest

from monitor.common.masking import mask
from monitor.outputs.masked_export import MaskedExport

CARDS = ["4111111111111111", "4000000000061111"]
ORDERS = [str(5000000000000000 + at) for at in range(60)]


@pytest.fixture
def payments(cli):
    amounts = [9000, 8000, *(at % 5 for at in range(58))]
    days = pd.date_range("2026-01-01", periods=30).repeat(2)
    pd.DataFrame({"day": days, "order": ORDERS, "card": CARDS * 30, "amount": amounts}).to_csv("in.csv", index=False)


@pytest.mark.parametrize(
    "call",
    [
        "batch outliers in.csv --id card --columns amount --json",
        "batch cluster in.csv --id card --columns amount --k 2 --json",
        "batch classify in.csv --target card --columns amount --method cart --json",
        "batch regress in.csv --target amount --columns card --categories card --json",
        "batch rules in.csv --support 0.05 --confidence 0.3 --json",
        "forecast in.csv --horizon 2 --time day --value amount --key card",
    ],
)
def test_cards_are_masked_and_stay_distinct_unless_they_are_asked_for(cli, payments, call):
    exported = cli(*call.split(), "--output", "out.csv").stdout + Path("out.csv").read_text()
    assert not any(card in exported for card in CARDS)
    assert all(name in exported for name in ("****1111#1", "****1111#2"))
    cli(*call.split(), "--output", "out.csv", "--keep-cards")
    assert all(card in Path("out.csv").read_text() for card in CARDS)


def test_serial_numbers_stay_whole_though_some_pass_for_cards(cli, payments):
    assert any(mask(order) != order for order in ORDERS)
    call = "batch cluster in.csv --id order --columns amount --k 2 --json --output out.csv"
    rows = json.loads(cli(*call.split()).stdout)["rows"]
    assert [str(row["id"]) for row in rows] == list(pd.read_csv("out.csv", dtype=str)["order"]) == ORDERS


def test_cards_are_found_in_columns_of_any_type_and_gaps_stay_gaps():
    card = int(CARDS[0])
    table = pd.DataFrame(
        {
            "whole": pd.array([card, None], "int64[pyarrow]"),
            "real": [float(card), 0.5],
            CARDS[0]: ["paid by 4111 1111 1111 1111", None],
        }
    )
    masked = MaskedExport(table).table()
    assert masked.iloc[0].to_dict() == {"whole": "****1111#1", "real": 4.11111e15, "****1111#1": "paid by ****1111#1"}
    assert masked.iloc[1].isna().tolist() == [True, False, True]
