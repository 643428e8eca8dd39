"""`forecast` and each batch task's default method, through the command line and Python, on a Parquet file.

python -m benchmarks.tables [ROWS...]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import monitor
from benchmarks.printing import show
from benchmarks.workloads import blocks, timed
from monitor import batch


def records(rows: int) -> pd.DataFrame:
    frame = pd.concat(blocks("records", rows))
    return frame.assign(a=(frame.a + frame.b + frame.c).round(4), h=(frame.h + frame.g > 0).astype(int))


def points(rows: int, series: int | None = None) -> pd.DataFrame:
    return pd.concat(blocks("metrics", rows, series or max(rows // 1000, 1)))


def baskets(rows: int) -> pd.DataFrame:
    items = np.random.default_rng(0).zipf(1.5, (rows, 4)).clip(max=200)
    return pd.DataFrame(np.char.add("item", items.astype(str)), columns=["item1", "item2", "item3", "item4"])


SERIES = {"time": "ts", "value": "load", "horizon": 48}
TASKS: dict[str, tuple[Callable[[int], pd.DataFrame], dict[str, Any]]] = {
    "forecast": (points, SERIES | {"key": "host"}),
    "batch outliers": (records, {}),
    "batch cluster": (records, {}),
    "batch series": (lambda rows: points(rows, 1), SERIES),
    "batch rules": (baskets, {}),
    "batch classify": (records, {"target": "h"}),
    "batch regress": (records, {"target": "a"}),
}


def measure(task: str, rows: int, folder: Path) -> dict[str, float]:
    make, options = TASKS[task]
    path = folder / "table.parquet"
    make(rows).to_parquet(path, index=False)
    flags = [f"--{name}={value}" for name, value in options.items()]
    by_command = timed(folder, None, *task.split(), path.name, *flags)
    function = getattr(batch if task.startswith("batch") else monitor, task.split()[-1])
    started = time.perf_counter()
    function(path, **options)
    return {"command_s": by_command, "python_s": time.perf_counter() - started}


if __name__ == "__main__":
    for task in TASKS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(task, 1000, Path(scratch))  # fills the compile cache
            for rows in [int(each) for each in sys.argv[1:]] or [1000, 1_000_000, 10_000_000]:
                show(f"{task} {rows:,}", **measure(task, rows, Path(scratch)))
