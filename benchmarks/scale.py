"""Memory of a live monitor with checkpoints on, and the cost of many series. Linux only.

python -m benchmarks.scale [million_keys] [many_series]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.workloads import CARDS, CONFIGS, blocks, json_lines, megabytes, show, start, timed

_EVENTS, _KEYS = 50_000_000, 1_000_000
_SERIES, _POINTS = 10_000, (400, 1440)  # fits are most frequent while a series is young


def million_keys(folder: Path) -> None:
    live = {
        "alerts": {"to": [{"file": "alerts.jsonl"}]},
        "state": {"dir": "state"},
        "metrics": {"listen": "127.0.0.1:0"},
    }
    process, sent = start(folder, CARDS | live, "run", stdin=subprocess.PIPE), 0
    assert process.stdin
    for frame in blocks("transactions", _EVENTS, _KEYS):
        process.stdin.write(json_lines(frame))
        sent += len(frame)
        if not sent % (_EVENTS // 5):
            show(
                f"{_KEYS:,} keys, {sent:,} events",
                peak_mb=megabytes(process.pid),
                now_mb=megabytes(process.pid, "VmRSS"),
            )
    process.stdin.close()
    process.wait()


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
    for name in sys.argv[1:] or ("million_keys", "many_series"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
