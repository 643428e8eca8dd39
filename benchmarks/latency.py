"""How long a user waits: for one event in Python, and for the command.

python -m benchmarks.latency [one_event] [start_up] [first_run]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.printing import show
from benchmarks.workloads import CONFIGS, blocks, timed
from monitor import Monitor


def one_event(folder: Path) -> None:
    for workload, config in CONFIGS.items():
        frame, live = next(blocks(workload, 122_000)), Monitor(config)
        live.process(frame[:120_000])
        singles = {
            "frame": [frame[at : at + 1] for at in range(120_000, 121_000)],
            "dict": frame[121_000:].to_dict("records"),
        }
        for form, events in singles.items():
            stamps = [time.perf_counter()]
            for event in events:
                live.process(event)
                stamps.append(time.perf_counter())
            median, high = np.quantile(np.diff(stamps) * 1000, [0.5, 0.99])
            show(f"one event, {workload}, {form}", median_ms=median, p99_ms=high)


def start_up(folder: Path) -> None:
    show("--help", seconds=min(timed(folder, None, "--help") for _ in range(3)))
    for workload in ("transactions", "metrics", "records"):
        next(blocks(workload, 1000)).to_csv(folder / "rows.csv", index=False)
        seconds = min(timed(folder, CONFIGS[workload], "replay", "rows.csv") for _ in range(3))
        show(f"1,000 rows, {workload}", seconds=seconds)


def first_run(folder: Path) -> None:
    for workload in ("transactions", "labelled", "metrics", "records"):
        next(blocks(workload, 30_000)).to_csv(folder / "rows.csv", index=False)
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / workload)}
        show(f"first run, {workload}", seconds=timed(folder, CONFIGS[workload], "replay", "rows.csv", env=empty_cache))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("one_event", "start_up", "first_run"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
