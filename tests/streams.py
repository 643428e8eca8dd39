"""Small generated inputs, and the configs that read them."""

import numpy as np
import pandas as pd

from monitor.demo.cards import CONFIG as CARDS
from monitor.demo.cards import CardStream

SERIES = {"preset": "metrics", "fields": {"time": "ts", "values": ["value"]}}
RECORDS = {"preset": "records", "fields": {"values": ["value"]}}
ONE_CARD = {"preset": "transactions", "fields": SERIES["fields"] | {"key": "card"}}
PER_CARD = CARDS | {"fields": CARDS["fields"] | {"entities": []}, "detectors": ["zscore", "kmeans"]}  # may be sharded


def near(level, rows, deviation=2.0, seed=0):
    return np.random.default_rng(seed).normal(level, deviation, rows).round(6)


def series(*parts):
    values = np.concatenate([np.atleast_1d(part) for part in parts])
    return pd.DataFrame({"ts": pd.date_range("2024-01-01", periods=len(values), freq="min"), "value": values})


def cards(events, seed=0):
    return CardStream(events, seed).take(events).drop(columns=["fraud", "attack"])


def json_lines(frame):
    return frame.to_json(orient="records", lines=True, date_format="iso").encode().splitlines()


def rows_of(result, column):
    return result.scores["row"][result.scores[column]].tolist()


def firing(alerts):
    return [alert for alert in alerts if alert["status"] == "firing"]
