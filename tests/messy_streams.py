"""For each preset, a seeded stream with all that real ones have: labels, late reports, bad records and odd times.

The golden results and the stored states were made from these streams, so a seed's stream must never change.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

START = pd.Timestamp("2025-03-03")
MINUTE, HOUR, DAY = 60, 3600, 86_400


class Stream(NamedTuple):
    config: dict
    events: pd.DataFrame
    reports: pd.DataFrame | None = None


def payments(count, seed=0):
    """Forty cards over a month. Every payment at the merchant m3 is fraud, and so is each planted spike."""
    random = np.random.default_rng(seed)
    card = random.integers(40, size=count)
    merchant = (card + random.integers(6, size=count)) % 12
    amount = random.lognormal(2.5 + card / 20, 0.3).round(2)
    spike = random.random(count) < 0.006
    events = pd.DataFrame(
        {
            "id": [f"t{number}" for number in range(count)],
            "ts": _times(np.sort(random.integers(30 * DAY, size=count))),
            "card": [f"c{each}" for each in card],
            "merchant": [f"m{each}" for each in merchant],
            "category": np.array(["food", "fuel", "travel"])[merchant % 3],
            "result": np.where(random.random(count) < 0.05, "declined", "approved"),
            "amount": np.where(spike, 60 * amount, amount).round(2),
        }
    )
    is_fraud = spike | (merchant == 3)
    reported = is_fraud | (random.random(count) < 0.02)
    delays = pd.to_timedelta(random.integers(HOUR, 6 * DAY, size=count), unit="s")
    reports = pd.DataFrame({"id": events["id"], "fraud": is_fraud.astype(int), "at": events["ts"] + delays})[reported]
    config = {
        "preset": "transactions",
        "fields": {
            "time": "ts",
            "id": "id",
            "key": "card",
            "entities": ["merchant"],
            "categories": ["category"],
            "status": "result",
            "values": ["amount"],
        },
        "labels": {"reports": {"verdict": "fraud", "time": "at"}, "delay": "2d"},
        "windows": {
            "spent": {"by": "card", "over": "6h", "sum": "amount"},
            "cards": {"by": "merchant", "over": "1d", "distinct": "card"},
        },
        "rules": [{"field": "spent", "above": 3000, "name": "big spender"}],
        "buckets": {"every": "2h"},
        "alerts": {"rate": 0.005},
    }
    return Stream(config, events, reports.sort_values("at", ignore_index=True))


def servers(count, seed=0):
    """Three hosts, each with a point every five minutes: one has spikes, one fills its disk, and one falls silent."""
    random = np.random.default_rng(seed)
    step, host = np.divmod(np.arange(count), 3)
    progress = step / step.max()
    load = 100 * (host + 1) + 20 * np.sin(step * 2 * np.pi / 288) + random.normal(0, 2, count)
    load[(host == 0) & (random.random(count) < 0.01)] += 80
    disk = 40 + random.normal(0, 0.2, count) + np.where(host == 1, 55 * progress, 0)
    events = pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(count)],
            "ts": _times(5 * MINUTE * step),
            "host": np.array(["web", "db", "cache"])[host],
            "load": load.round(3),
            "disk": disk.round(3),
        }
    )
    config = {
        "preset": "metrics",
        "fields": {"time": "ts", "id": "id", "key": "host", "values": ["load", "disk"]},
        "buckets": {"every": "30m"},
        "forecasts": {"limits": [{"value": "disk", "above": 80}]},
    }
    is_silent = (host == 2) & (progress > 0.7) & (progress < 0.85)
    return Stream(config, events[~is_silent].reset_index(drop=True))


def orders(count, seed=0):
    """Independent rows, with odd values, odd combinations and a rare category."""
    random = np.random.default_rng(seed)
    weight = random.normal(20, 3, count)
    price = 5 * weight + random.normal(0, 4, count)
    is_odd = random.random(count) < 0.01
    events = pd.DataFrame(
        {
            "id": [f"o{number}" for number in range(count)],
            "ts": _times(MINUTE * np.arange(count)),
            "channel": random.choice(["web", "shop", "fax"], count, p=[0.7, 0.298, 0.002]),
            "weight": weight.round(2),
            "price": np.where(is_odd, price * random.uniform(1.5, 4, count), price).round(2),
            "returned": is_odd.astype(int),
        }
    )
    config = {
        "preset": "records",
        "fields": {"time": "ts", "id": "id", "categories": ["channel"], "values": ["weight", "price"]},
        "labels": {"column": "returned"},
        "alerts": {"rate": 0.005},
    }
    return Stream(config, events)


STREAMS = {"transactions": payments, "metrics": servers, "records": orders}

TIME_FAULTS = {
    "late": pd.Timedelta(hours=-3),
    "decades_late": pd.Timedelta(days=-15_000),
    "hours_ahead": pd.Timedelta(hours=7),
    "months_ahead": pd.Timedelta(days=60),
    "a_year_ahead": pd.Timedelta(days=365),
}
PAUSES = {"short_pause": pd.Timedelta(days=3), "long_pause": pd.Timedelta(days=400)}
FAULTS = [*TIME_FAULTS, *PAUSES, "no_time", "no_values", "one_bad_value", "redelivery"]


def spoil(stream, faults):
    """`faults` has the name of a fault for some of the rows."""
    events, values = stream.events.copy(), stream.config["fields"]["values"]
    for row, fault in sorted(faults.items()):
        if fault in TIME_FAULTS:
            events.loc[row, "ts"] += TIME_FAULTS[fault]
        elif fault in PAUSES:
            events.loc[row:, "ts"] += PAUSES[fault]
        elif fault == "no_time":
            events.loc[row, "ts"] = pd.NaT
        elif fault == "no_values":
            events.loc[row, values] = np.nan
        elif fault == "one_bad_value":
            events.loc[row, values[0]] = np.inf
        else:
            events.loc[row] = events.loc[row - 1]
    return stream._replace(events=events)


def with_reports_file(stream, path):
    """The stream's config, with its reports in a file."""
    if stream.reports is None:
        return stream.config
    stream.reports.to_csv(path, index=False)
    labels = stream.config["labels"]
    return stream.config | {"labels": labels | {"reports": labels["reports"] | {"file": str(path)}}}


def _times(seconds):
    return START + pd.to_timedelta(seconds, unit="s")
