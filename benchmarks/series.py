"""Series detection on several families of real metrics, with default settings, beside a rolling z-score.

MONITOR_DATA=FOLDER python -m benchmarks.series [kpi] [wsd] [nek] [smd] [skab] [nab] [median] [outages] [rates]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import scoring
from benchmarks.datasets import DATA, NOT_VALUES, SERIES, frames_of, read_nab
from benchmarks.printing import show
from benchmarks.replays import run

_SINGLE = "kpi", "wsd", "nek"  # the families of one value a series
FAMILIES = *_SINGLE, "smd", "skab"
_RATES = 1e-3, 3e-4, 1e-4, 1e-5
_Z_LIMITS = 3, 4, 5, 6, 8, 10, 14, 20, 30, 50


def watch(frame, **config):
    values = [name for name in frame if name not in NOT_VALUES]
    fields = {"time": "timestamp", "values": values}
    return run(frame[["timestamp", *values]], {"preset": "metrics", "fields": fields} | config)


def measure(frames):
    """`f1` is of the alerts as they are sent. `event_f1`, `auc` and `point_ap` judge the ranking alone."""
    scores, alerts = zip(*map(watch, frames), strict=True)
    return _incident_f1(frames, alerts) | _ranking(frames, scores)


def baseline(frames):
    """The z-score is given the family's best threshold, with hindsight."""
    scores = [_z_scores(frame) for frame in frames]
    best = max(_incident_f1(frames, [_openings(z > limit) for z in scores])["f1"] for limit in _Z_LIMITS)
    return {"f1": best} | _ranking(frames, scores)


def median_baseline():
    """The event F1 of a point's distance from the median of the 16 before it."""
    figures = {}
    for family in _SINGLE:
        frames = frames_of(family)
        distances = [_distances_from_median(frame["value"]) for frame in frames]
        figures[family] = _ranking(frames, distances)["event_f1"]
    return figures | {"mean": np.mean(list(figures.values()))}


def nab():
    tallies = []
    window_count = 0
    for frame, windows in read_nab():
        tallies.append(scoring.nab_tally(frame.timestamp.to_numpy(), windows, run(frame, SERIES)[1]))
        window_count += len(windows)
    return scoring.nab_scores(tallies, window_count)


def outages(tries=8):
    """The share of three-hour falls to zero that alert, in real series averaged by the hour.

    Each is put at a time when three weeks had never been under a third of their median.
    """
    frames = frames_of("wsd") + frames_of("nek")
    frames += [pd.read_csv(path, parse_dates=["timestamp"]) for path in sorted((DATA / "nab").glob("real*/*.csv"))]
    random, caught = np.random.default_rng(0), []
    for frame in frames:
        hourly = frame.resample("h", on="timestamp")["value"].mean().ffill()
        weeks = hourly.shift().rolling(504)
        steady = np.flatnonzero(weeks.min() > weeks.median().clip(lower=1e-9) / 3)
        for start in random.permutation(steady)[:tries]:
            broken = np.r_[hourly.iloc[max(start - 3000, 0) : start], 0, 0, 0]
            clock = pd.date_range("2024-01-01", periods=len(broken), freq="h")
            caught.append(watch(pd.DataFrame({"timestamp": clock, "value": broken}))[1][-3:].any())
    return {"tried": len(caught), "caught": np.mean(caught)}


def at_rate(frames, rate):
    """The alerts that match no label, and the flags, for each normal point and over the rate. 1 is in proportion."""
    normal_points = false_alerts = false_flags = 0
    for frame in frames:
        score, alerted = watch(frame, alerts={"rate": rate})
        is_near_a_label = np.convolve(frame["label"] == 1, np.ones(21), "same") > 0
        is_normal = frame["counted"].to_numpy() & ~is_near_a_label
        normal_points += is_normal.sum()
        false_alerts += alerted[is_normal].sum()
        false_flags += (score[is_normal] > -np.log10(rate)).sum()
    return {"alerts": false_alerts / normal_points / rate, "flags": false_flags / normal_points / rate}


def _incident_f1(frames, alerts):
    tallies = [
        scoring.incident_tally(frame["label"].to_numpy(), alerted, int(frame["counted"].argmax()))
        for frame, alerted in zip(frames, alerts, strict=True)
    ]
    return scoring.incident_f1(tallies)


def _ranking(frames, scores):
    counted = [
        (frame["label"][frame["counted"]].to_numpy(), score[frame["counted"]])
        for frame, score in zip(frames, scores, strict=True)
    ]
    labelled = [pair for pair in counted if 0 < pair[0].mean() < 1]
    return {
        "event_f1": np.mean([scoring.event_f1(*pair) for pair in labelled]),
        "auc": np.mean([roc_auc_score(*pair) for pair in labelled]),
        "point_ap": np.mean([average_precision_score(*pair) for pair in labelled]),
    }


def _z_scores(frame):
    values = frame.drop(columns=list(NOT_VALUES), errors="ignore").astype(float)
    past = values.shift().rolling(1440, min_periods=50)
    spread = past.std() + 1e-3 * values.shift().expanding().std() + 1e-12
    return ((values - past.mean()).abs() / spread).max(axis=1).fillna(0).to_numpy()


def _distances_from_median(values):
    median = values.shift().rolling(16, min_periods=1).median()  # so that a gap does not blind it
    return (values - median).abs().fillna(0).to_numpy()


def _openings(flags, calm=20):
    rows, alerts = np.flatnonzero(flags), np.zeros(len(flags), bool)
    alerts[rows[np.diff(rows, prepend=-calm - 1) > calm]] = True
    return alerts


if __name__ == "__main__":
    for name in sys.argv[1:] or (*FAMILIES, "nab", "median", "outages"):
        if name == "nab":
            show(name, **nab())
        elif name == "median":
            show("median of 16, event F1", **median_baseline())
        elif name == "outages":
            show(name, **outages())
        elif name == "rates":
            real = [frame for family in _SINGLE for frame in frames_of(family)]
            for rate in _RATES:
                show(f"rate {rate:g}", **at_rate(real, rate))
        else:
            show(name, **measure(frames_of(name)))
            show(f"{name}, z-score", **baseline(frames_of(name)))
