"""How long a user waits: for one event in Python, for the command, and from produce to alert.

python -m benchmarks.latency [one_event] [start_up] [first_run] [kafka]
"""

import contextlib
import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

from benchmarks.workloads import CARDS, CONFIGS, blocks, json_lines, show, start, timed
from monitor import Monitor
from tests.brokers import MockBroker

_RATE, _TICK_SECONDS, _WARM_SECONDS, _SECONDS = 20_000, 0.002, 12, 60


def one_event(folder: Path) -> None:
    for workload, config in CONFIGS.items():
        frame, live = next(blocks(workload, 122_000)), Monitor(config)
        live.process(frame[:120_000])
        singles = {
            "frame": [frame[at : at + 1] for at in range(120_000, 121_000)],
            "dict": frame[121_000:].to_dict("records"),
        }
        for form, events in singles.items():
            stamps = [time.perf_counter()] + [(live.process(event), time.perf_counter())[1] for event in events]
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


def kafka(folder: Path) -> None:
    """The time from handing an event to the producer until its alert is in the file."""
    frames = list(blocks("transactions", _RATE * (_WARM_SECONDS + _SECONDS)))
    lines = [line for frame in frames for line in json_lines(frame).splitlines()]
    sent_at, seen_at, done = np.zeros(len(lines)), {}, threading.Event()
    (folder / "alerts.jsonl").touch()

    def follow() -> None:
        with (folder / "alerts.jsonl").open() as file:
            unfinished = ""
            while not done.wait(0.001):
                *finished, unfinished = (unfinished + file.read()).split("\n")
                for alert in map(json.loads, finished):
                    if alert["status"] == "firing" and alert["event_id"]:
                        seen_at[int(alert["event_id"])] = time.perf_counter()

    with contextlib.closing(MockBroker()) as broker:
        topic = broker.topic(4)
        live = {"source": broker.source(topic), "alerts": {"to": [{"file": "alerts.jsonl"}]}}
        process = start(folder, CARDS | live | {"metrics": {"listen": "127.0.0.1:0"}}, "run")
        producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 2, "compression.type": "lz4"})
        threading.Thread(target=follow).start()
        started, step = time.perf_counter(), int(_RATE * _TICK_SECONDS)
        for first in range(0, len(lines), step):
            time.sleep(max(started + first / _RATE - time.perf_counter(), 0))
            sent_at[first : first + step] = time.perf_counter()
            for line in lines[first : first + step]:
                producer.produce(topic, line)
            producer.poll(0)
        producer.flush()
        time.sleep(1)
        done.set()
        process.terminate()
        process.wait()
    waits = [(at - sent_at[event]) * 1000 for event, at in seen_at.items() if event >= _RATE * _WARM_SECONDS]
    median, high, most = np.quantile(waits, [0.5, 0.99, 1])
    show(f"produce to alert at {_RATE:,}/s", alerts=len(waits), median_ms=median, p99_ms=high, max_ms=most)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("one_event", "start_up", "first_run", "kafka"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
