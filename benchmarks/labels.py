"""Learning from labels, on public payments, with default settings.

MONITOR_DATA=FOLDER python -m benchmarks.labels week_late chargebacks verdicts
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.datasets import DATA, PAYMENTS, SPARKOV
from benchmarks.printing import show
from benchmarks.replays import run
from monitor import Monitor, replay

RATE = 0.001
STRETCH = 25_000  # genuine events
ANALYSTS = {  # which alerts each judges
    "none": lambda alerts: alerts["chance"] < 0,
    "all": lambda alerts: alerts["chance"] < 1,
    "a_third": lambda alerts: alerts["chance"] < 1 / 3,
    "top_third": lambda alerts: alerts["score"].rank(pct=True) > 2 / 3,
    "mostly_frauds": lambda alerts: alerts["chance"] < np.where(alerts["fraud"], 0.5, 0.05),
}


def week_late():
    """Average precision over each stream's last part, with labels that are known after seven days."""
    figures = {}
    for name, fields, last_share in PAYMENTS:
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


def verdicts():
    """The only labels are verdicts on some of each week's alerts. `false` is the false flags over the rate."""
    frame = pd.read_parquet(DATA / "fraud/sparkov.parquet").rename_axis("id").reset_index()
    figures = {}
    for name, judges in ANALYSTS.items():
        scores = judged(frame, SPARKOV, judges)[len(frame) // 2 :]
        is_fraud = frame["fraud"][len(frame) // 2 :] == 1
        figures[f"{name}_ap"] = average_precision_score(is_fraud, scores["score"].fillna(0))
        figures[f"{name}_recall"] = scores["flagged"][is_fraud].mean()
        figures[f"{name}_false"] = scores["flagged"][~is_fraud].mean() / RATE
    return figures


def judged(frame, fields, judges):
    """The scores of a monitor whose alerts are judged at the end of each week."""
    labels = {"reports": {"verdict": "fraud"}}
    monitor = Monitor(
        {"preset": "transactions", "fields": fields | {"id": "id"}, "labels": labels, "alerts": {"rate": RATE}}
    )
    random = np.random.default_rng(0)
    weeks = []
    for _, week in frame.groupby(pd.Grouper(key=fields["time"], freq="W")):
        scores = monitor.process(week.drop(columns="fraud")).scores.set_index("row")
        alerts = week.join(scores).query("flagged").assign(chance=lambda rows: random.random(len(rows)))
        monitor.report(alerts[judges(alerts)][["id", "fraud"]])
        weeks.append(scores)
    return pd.concat(weeks)


if __name__ == "__main__":
    for yardstick in sys.argv[1:] or sys.exit(__doc__):
        show(yardstick, **globals()[yardstick]())
