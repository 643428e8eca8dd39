"""Online payments whose fraud shows in the merchant's own risk columns."""

import numpy as np
import pandas as pd

FEATURES = ["cvv_result", "three_ds", "email_domain", "account_age_days", "V1"]
FIELDS = {"time": "ts", "id": "id", "key": "card", "values": ["amount"], "features": FEATURES}


def online_payments(count, days, fraud_share, seed=0):
    random = np.random.default_rng(seed)
    fraud = random.random(count) < fraud_share

    def by_class(if_fraud, if_genuine):
        return np.where(fraud, if_fraud, if_genuine)

    def choice(values, if_fraud, if_genuine):
        return by_class(random.choice(values, count, p=if_fraud), random.choice(values, count, p=if_genuine))

    domain = np.char.add("d", (random.zipf(1.3, count) % 500).astype(str))
    is_new_account = random.random(count) < by_class(0.7, 0.03)
    age = np.where(is_new_account, random.uniform(0, 2, count), random.exponential(400, count)).round(1)
    seconds = np.sort(random.integers(days * 86_400, size=count))
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2026-01-01") + pd.to_timedelta(seconds, "s"),
            "id": np.char.add("t", np.arange(count).astype(str)),
            "card": np.char.add("c", random.integers(count // 2, size=count).astype(str)),
            "amount": random.lognormal(by_class(4.3, 3.9), 1).round(2),
            "cvv_result": choice(["M", "N", "U"], [0.4, 0.5, 0.1], [0.95, 0.01, 0.04]),
            "three_ds": choice(["authenticated", "none"], [0.05, 0.95], [0.6, 0.4]),
            "email_domain": np.where(random.random(count) < by_class(0.5, 0.003), "throwaway", domain),
            "account_age_days": np.where(random.random(count) < 0.1, np.nan, age),
            "V1": random.normal(by_class(-2, 0), 1).round(3),
            "is_fraud": fraud.astype(int),
        }
    )


def config_with(labels, **fields):
    return {"preset": "transactions", "fields": FIELDS | fields, "labels": labels, "detectors": ["zscore", "kmeans"]}


def chargebacks(payments, min_days, max_days):
    frauds = payments[payments["is_fraud"] == 1]
    waits = np.random.default_rng(0).uniform(min_days, max_days, len(frauds))
    return pd.DataFrame({"id": frauds["id"], "at": (frauds["ts"] + pd.to_timedelta(waits, "D")).dt.floor("s")})
