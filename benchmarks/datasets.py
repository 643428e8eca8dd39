"""The public data sets under MONITOR_DATA, and their configs.

It imports nothing of the product, so that a rival's environment can read the data too.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("MONITOR_DATA", "data"))

SERIES = {"preset": "metrics", "fields": {"time": "timestamp", "values": ["value"]}}
NOT_VALUES = {"series", "timestamp", "label", "counted"}

_CARD_FIELDS = {"time": "TX_DATETIME", "id": "TRANSACTION_ID", "key": "CUSTOMER_ID"}
HANDBOOK = {"preset": "transactions", "fields": _CARD_FIELDS | {"entities": ["TERMINAL_ID"], "values": ["TX_AMOUNT"]}}
LABELS = {"column": "TX_FRAUD", "delay": "7d"}
PAYMENT_FIELDS = {"time": "ts", "values": ["amount"]}
SPARKOV = PAYMENT_FIELDS | {"key": "card", "entities": ["merchant"], "categories": ["category"]}
CLOUDWALK = PAYMENT_FIELDS | {"key": "user", "entities": ["card", "merchant", "device"]}
PAYMENTS = ("sparkov", SPARKOV, 0.5), ("cloudwalk", CLOUDWALK, 0.3)
"""Each stream's name, its fields, and the last share of it, which is measured."""


def frames_of(family: str) -> list[pd.DataFrame]:
    """Each series, with `counted` marking the rows after its warm-up."""
    if family == "kpi":
        paths = sorted((DATA / "kpi").glob("*.parquet"))
        frames = [pd.read_parquet(path)[["timestamp", "value", "label"]] for path in paths]
        return [frame.assign(counted=np.arange(len(frame)) >= 1440) for frame in frames]
    table = pd.read_parquet(DATA / f"series/{family}.parquet")
    return [rows.reset_index(drop=True) for _, rows in table.groupby("series", sort=False)]


def read_nab() -> Iterator[tuple[pd.DataFrame, list[list[str]]]]:
    """Each series, and the first and last time of each of its anomalous windows."""
    for name, windows in json.loads((DATA / "nab/combined_windows.json").read_text()).items():
        yield pd.read_csv(DATA / "nab" / name, parse_dates=["timestamp"]), windows


def read_tables(family: str) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_parquet(path) for path in sorted((DATA / family).glob("*.parquet"))}


def read_m4(part: str) -> pd.DataFrame:
    """The `train` or `test` part of the hourly series, one a row."""
    return pd.read_csv(DATA / f"m4/Hourly-{part}.csv", index_col=0)
