"""Default `outliers` on a million rows of 10 columns, beside scikit-learn's IsolationForest fit and score."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

from monitor.batch import outliers

ROWS, COLUMNS, PLANTED, REPEATS = 1_000_000, 10, 1000, 3


def measure(name: str, strangest: Callable[[], np.ndarray]) -> float:
    """Prints the best times of a call that ranks rows, and how many of the planted ones lead its ranking."""
    times = []
    for _ in range(REPEATS):
        started = np.array([time.perf_counter(), time.process_time()])
        ranked = strangest()
        times.append([time.perf_counter(), time.process_time()] - started)
    wall, cpu = np.min(times, axis=0)
    print(f"{name:<34}{wall:6.2f} s {cpu:6.2f} CPU s   {np.sum(ranked[:PLANTED] < PLANTED)} of {PLANTED} planted")
    return cpu


def main() -> None:
    random = np.random.default_rng(0)
    values = random.normal(size=(ROWS, COLUMNS))
    values[:PLANTED] = random.uniform(-6, 6, (PLANTED, COLUMNS))
    frame = pd.DataFrame(values).add_prefix("f")

    def ours(source: pd.DataFrame | Path) -> np.ndarray:
        return outliers(source).tables["Outliers"]["id"].to_numpy()

    forest = IsolationForest(random_state=0)
    theirs = measure("scikit-learn, from an array", lambda: np.argsort(forest.fit(values).score_samples(values)))
    ratio = theirs / measure("outliers, from a frame", lambda: ours(frame))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        frame.to_parquet(path)
        measure("outliers, from a Parquet file", lambda: ours(path))
    print(f"From memory, outliers takes {ratio:.1f} times less CPU.")


if __name__ == "__main__":
    main()
