"""The loop that a user would write with river and scikit-learn, and the card stream that it is timed on."""

import json
import time
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from river import anomaly, cluster, preprocessing, stats
from sklearn.ensemble import IsolationForest

from benchmarks.workloads import json_lines

_TIMED_EVENTS, _FOREST_BATCH = 100_000, 5000


def card_stream(size: int, cards: int = 50_000) -> pd.DataFrame:
    random = np.random.default_rng(0)
    card = random.integers(0, cards, size)
    amount = random.lognormal(random.normal(3, 0.8, cards)[card], 0.5) * np.where(random.random(size) < 0.001, 40, 1)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "ts": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum(random.integers(1, 500, size)), unit="ms"),
            "card": np.char.add("c", card.astype(str)),
            "merchant": np.char.add("m", random.integers(0, 2000, size).astype(str)),
            "category": random.choice(["grocery", "fuel", "travel", "dining", "online"], size),
            "amount": amount.round(2),
        }
    )


def peer_rate() -> float:
    """Events a second. It is spared its start-up, refits, calibration, reasons and checkpoints."""
    lines = json_lines(card_stream(_TIMED_EVENTS)).splitlines()
    cards: Any = defaultdict(lambda: anomaly.GaussianScorer(window_size=64, grace_period=3))
    merchants: Any = defaultdict(stats.Mean)
    scaler = preprocessing.MinMaxScaler()
    trees = anomaly.HalfSpaceTrees(seed=0)
    centres = cluster.KMeans(n_clusters=8, seed=0)
    forest = IsolationForest(random_state=0).fit(np.random.default_rng(0).random((256, 5)))
    last_seen = {}
    pending = []
    started = time.perf_counter()
    for event in map(json.loads, lines):
        now = pd.Timestamp(event["ts"]).timestamp()
        amount = event["amount"]
        card, merchant = cards[event["card"]], merchants[event["merchant"]]
        features = {
            "amount": amount,
            "own": card.score_one(None, amount),
            "merchant": amount - merchant.get(),
            "hour": now % 86_400,
            "gap": now - last_seen.get(event["card"], now),
        }
        card.learn_one(None, amount)
        merchant.update(amount)
        last_seen[event["card"]] = now
        scaler.learn_one(features)
        scaled = scaler.transform_one(features)
        trees.score_one(scaled)
        trees.learn_one(scaled)
        centres.learn_predict_one(scaled)
        pending.append(list(scaled.values()))
        if len(pending) == _FOREST_BATCH:
            forest.score_samples(np.nan_to_num(pending))
            pending.clear()
    return len(lines) / (time.perf_counter() - started)
