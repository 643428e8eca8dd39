"""Warming up from the real Prometheus: the speed and the peak memory of `monitor run --stop-at-end`. Linux only.

python -m benchmarks.prometheus [--series 1000] [--days 2] [--keep FOLDER]

The full size is --series 10000 --days 7. With --keep, the server's data is made once and used again.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.printing import show
from benchmarks.workloads import start
from tests.real_prometheus import backfill, real_prometheus

_DAY = 86_400
_BLOCK = 6 * 3600  # as Prometheus aligns its own


def make_history(data: Path, series: int, days: int, end: int) -> None:
    """Loads with a daily cycle and noise, at one point a minute."""
    rng = np.random.default_rng(0)
    names = [f'load{{job="job{each % 20}",zone="z{each % 3}",instance="host-{each}:9100"}}' for each in range(series)]
    levels = rng.lognormal(4, 1, (series, 1))
    phases = rng.uniform(0, 2 * np.pi, (series, 1))
    for first in range(end - days * _DAY, end, _BLOCK):
        seconds = np.arange(first, first + _BLOCK, 60)
        cycle = 1 + 0.3 * np.sin(2 * np.pi * seconds / _DAY + phases)
        backfill(data, names, seconds, levels * cycle * rng.normal(1, 0.03, cycle.shape))


def warm_up(folder: Path, url: str, series: int, days: int, end: int) -> None:
    # So much delay that the history ends with the data.
    delay = int(time.time()) - end + 60
    queries = [{"name": "load", "expr": "load"}]
    config = {
        "source": {"prometheus": {"url": url, "history": f"{days}d", "delay": f"{delay}s", "queries": queries}},
        "state": {"dir": "state"},
        "metrics": {"listen": "127.0.0.1:0"},
    }
    started = time.perf_counter()
    _, status, usage = os.wait4(start(folder, config, "run", "--stop-at-end").pid, 0)
    seconds, points = time.perf_counter() - started, series * days * 1440
    if status:
        raise RuntimeError("monitor run failed")
    show(
        f"{series:,} series of {days} days",
        seconds=seconds,
        points_a_second=points / seconds,
        points_a_cpu_second=points / (usage.ru_utime + usage.ru_stime),
        peak_mb=usage.ru_maxrss / 1024,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    end = 1_767_225_600  # the start of 2026
    with tempfile.TemporaryDirectory() as scratch:
        data = (given.keep or Path(scratch)) / f"{given.series}-series-{given.days}-days"
        if not data.exists():
            data.parent.mkdir(parents=True, exist_ok=True)
            started = time.perf_counter()
            make_history(data.with_name("unfinished"), given.series, given.days, end)
            data.with_name("unfinished").rename(data)
            show("setting up", seconds=time.perf_counter() - started)
        with real_prometheus(data) as url:
            warm_up(Path(scratch), url, given.series, given.days, end)


if __name__ == "__main__":
    main()
