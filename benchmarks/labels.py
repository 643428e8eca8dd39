"""Learning from labels, on public payments, with default settings.

MONITOR_DATA=FOLDER python -m benchmarks.labels week_late chargebacks
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.quality import DATA, run, show
from monitor import replay

_COMMON = {"time": "ts", "values": ["amount"]}
SPARKOV = _COMMON | {"key": "card", "entities": ["merchant"], "categories": ["category"]}
CLOUDWALK = _COMMON | {"key": "user", "entities": ["card", "merchant", "device"]}
RATE = 0.001
STRETCH = 25_000  # genuine events


def week_late():
    """Average precision over each stream's last part, with labels that are known after seven days."""
    figures = {}
    for name, fields, last_share in (("sparkov", SPARKOV, 0.5), ("cloudwalk", CLOUDWALK, 0.3)):
        frame = pd.read_parquet(DATA / f"fraud/{name}.parquet")
        score, _ = run(frame, {"preset": "transactions", "fields": fields, "labels": {"column": "fraud"}})
        start = int(len(frame) * (1 - last_share))
        figures[name] = average_precision_score(frame["fraud"][start:], score[start:])
    return figures


def chargebacks():
    """Only frauds are reported, 20 to 90 days late. `false` is the worst stretch's false flags over the rate."""
    frame = pd.read_parquet(DATA / "fraud/sparkov.parquet").rename_axis("id").reset_index()
    is_fraud = frame.pop("fraud") == 1
    waits = pd.to_timedelta(np.random.default_rng(0).integers(20, 91, is_fraud.sum()), "D")
    reports = pd.DataFrame({"id": frame["id"][is_fraud], "at": frame["ts"][is_fraud] + waits})
    second_half = frame.index >= len(frame) // 2
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reports.csv")
        reports.to_csv(path, index=False)
        for delay in ("7d", "90d"):
            labels = {"reports": {"file": path, "time": "at"}, "delay": delay}
            config = {"preset": "transactions", "fields": SPARKOV | {"id": "id"}, "labels": labels}
            flagged = replay(frame, config | {"alerts": {"rate": RATE}}).scores["flagged"]
            false_flags = flagged[second_half & ~is_fraud]
            figures[f"{delay}_recall"] = flagged[second_half & is_fraud].mean()
            figures[f"{delay}_false"] = false_flags.groupby(np.arange(len(false_flags)) // STRETCH).mean().max() / RATE
    return figures


if __name__ == "__main__":
    for yardstick in sys.argv[1:] or sys.exit(__doc__):
        show(yardstick, globals()[yardstick]())
