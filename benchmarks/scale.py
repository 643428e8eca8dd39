"""Memory over a long file, and the cost of many series and of half a year's labels. Linux only.

MONITOR_DATA=FOLDER python -m benchmarks.scale [long_file] [many_series] [handbook]
"""

import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.datasets import DATA, HANDBOOK, LABELS
from benchmarks.peer import peer_rate
from benchmarks.printing import show
from benchmarks.workloads import CARDS, CONFIGS, blocks, json_lines, peak_memory, start, timed

_SERIES, _POINTS = 10_000, (400, 1440)  # fits are most frequent while a series is young


def long_file(folder: Path) -> None:
    """Each block is newest first, so that the file needs sorting."""
    for events in (2_000_000, 20_000_000):
        with (folder / "events.csv").open("w") as file:
            for frame in blocks("transactions", events, 4000):
                frame[::-1].to_csv(file, header=not file.tell(), index=False)
        started = time.perf_counter()
        peaks = peak_memory(start(folder, CARDS, "replay", "events.csv"))
        show(f"unsorted CSV of {events:,}", seconds=time.perf_counter() - started, **peaks)


def handbook(folder: Path) -> None:
    path = (DATA / "fraud/handbook.parquet").resolve()
    seconds = min(timed(folder, HANDBOOK | {"labels": LABELS}, "replay", str(path)) for _ in range(2))
    show("labelled handbook", seconds=seconds, peer_seconds=pq.read_metadata(path).num_rows / peer_rate())


def many_series(folder: Path) -> None:
    limited = CONFIGS["metrics"] | {"forecasts": {"limits": [{"value": "load", "above": 1000}]}}
    for points in _POINTS:
        with (folder / "points.jsonl").open("wb") as file:
            file.writelines(map(json_lines, blocks("metrics", _SERIES * points, _SERIES)))
        for kind, config in (("series", CONFIGS["metrics"]), ("limited series", limited)):
            name = f"{_SERIES:,} {kind} of {points:,}"
            seconds = timed(folder, config, "replay", "points.jsonl", "--state", name)
            size = sum(path.stat().st_size for path in (folder / name).glob("*.checkpoint"))
            show(name, points_a_second=_SERIES * points / seconds, kb_a_series=size / _SERIES / 1000)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("long_file", "many_series", "handbook"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
