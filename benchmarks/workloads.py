"""Generated inputs, their configs, and how a process is timed and its memory read."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

CARDS: dict[str, Any] = {
    "preset": "transactions",
    "fields": {
        "time": "ts",
        "id": "id",
        "key": "card",
        "entities": ["merchant"],
        "values": ["amount"],
        "categories": ["category"],
    },
}
CONFIGS: dict[str, dict[str, Any]] = {
    "transactions": CARDS,
    "labelled": CARDS | {"labels": {"column": "fraud", "delay": "1h"}},
    "rules": CARDS
    | {
        "windows": {"spent": {"by": "card", "over": "1h", "sum": "amount"}},
        "rules": [{"field": "spent", "above": 20_000}],
    },
    "metrics": {"preset": "metrics", "fields": {"time": "ts", "key": "host", "values": ["load"]}},
    "records": {"preset": "records", "fields": {"values": [*"abcdefgh"]}},
}
_BLOCK = 500_000
_START = pd.Timestamp("2025-01-06")


def blocks(workload: str, events: int, keys: int | None = None) -> Iterator[pd.DataFrame]:
    """So that a long stream need not be in memory."""
    make = {"metrics": _points, "records": _records}.get(workload, _charges)
    for first in range(0, events, _BLOCK):
        numbers = np.arange(first, min(first + _BLOCK, events))
        yield make(numbers, keys or max(min(events // 500, 20_000), 1), np.random.default_rng(first))


def _charges(numbers: Any, cards: int, random: np.random.Generator) -> pd.DataFrame:
    card = random.integers(cards, size=len(numbers))
    fraud = random.random(len(numbers)) < 0.0005
    return pd.DataFrame(
        {
            "id": numbers,
            "ts": _START + pd.to_timedelta(numbers * 100 + random.integers(100, size=len(numbers)), unit="ms"),
            "card": np.char.add("c", card.astype(str)),
            "merchant": np.char.add("m", random.zipf(1.3, len(numbers)).clip(max=5000).astype(str)),
            "category": random.choice(["grocery", "fuel", "travel", "dining", "online"], len(numbers)),
            "amount": (random.lognormal(2 + card % 17 / 8, 0.5) * np.where(fraud, 50, 1)).round(2),
            "fraud": fraud.astype(int),
        }
    )


def _points(numbers: Any, series: int, random: np.random.Generator) -> pd.DataFrame:
    minute, host = np.divmod(numbers, series)
    load = (1 + host % 7) * (10 + 3 * np.sin(minute * 2 * np.pi / 1440) + random.normal(size=len(numbers)))
    times = _START + pd.to_timedelta(minute, unit="min")
    return pd.DataFrame({"ts": times, "host": np.char.add("h", host.astype(str)), "load": load.round(3)})


def _records(numbers: Any, _: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(len(numbers), 8)).round(4), columns=[*"abcdefgh"])


def live() -> dict[str, Any]:
    """What a config needs besides its source, to run live. A new dict, which the caller may change."""
    return {
        "alerts": {"to": [{"file": "alerts.jsonl"}]},
        "state": {"dir": "state"},
        "metrics": {"listen": "127.0.0.1:0"},
    }


def json_lines(frame: pd.DataFrame) -> bytes:
    return frame.to_json(orient="records", lines=True, date_format="iso").encode()


def start(folder: Path, config: dict[str, Any] | None, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    if config:
        (folder / "monitor.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "monitor", *arguments, *(["-c", "monitor.yaml"] if config else [])]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)


def timed(folder: Path, config: dict[str, Any] | None, *arguments: str, **options: Any) -> float:
    """The seconds of a whole process."""
    started = time.perf_counter()
    if start(folder, config, *arguments, **options).wait():
        raise RuntimeError(f"monitor {' '.join(arguments)} failed")
    return time.perf_counter() - started


def megabytes(pid: int | None = None, which: str = "VmHWM") -> float:
    """A running process's peak memory, or with `VmRSS` its present one. Linux only."""
    lines = Path(f"/proc/{pid or os.getpid()}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(which)) / 1024


def peak_memory(process: subprocess.Popen[bytes]) -> dict[str, float]:
    """Waits for the process. From /proc, since `getrusage` would count the memory of the process that started it."""
    peak = anonymous = 0.0
    while process.poll() is None:
        with contextlib.suppress(StopIteration):  # it has just ended
            peak = megabytes(process.pid)
            anonymous = max(anonymous, megabytes(process.pid, "RssAnon"))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError("the monitor failed")
    return {"peak_mb": peak, "without_mapped_files_mb": anonymous}
