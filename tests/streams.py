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


def shop_config(labels=None, **fields):
    named = {"time": "ts", "id": "id", "key": "card", "entities": ["merchant"], "values": ["amount"]} | fields
    return {"preset": "transactions", "fields": named, "labels": labels}


def planted(frame, when, count=1, every="1s", name="x", **cells):
    """With more events, whose ids are `name` and a number. What `cells` leaves out is as in the first row."""
    ids, times = [f"{name}{each}" for each in range(count)], pd.date_range(when, periods=count, freq=every)
    added = frame.iloc[[0] * count].assign(id=ids, ts=times, **cells)
    return pd.concat([frame, added]).sort_values("ts", kind="stable", ignore_index=True)


def alerts_on(result, name="x"):
    return [alert for alert in firing(result.alerts) if (alert["event_id"] or "").startswith(name)]


def scores_of(result, frame, name="x"):
    return result.scores["score"][frame["id"].str.startswith(name)].to_numpy()
