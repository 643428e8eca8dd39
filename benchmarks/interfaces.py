"""Every preset and feature through the command line, Python and Kafka.

python -m benchmarks.interfaces [EVENTS...]
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import monitor
from benchmarks.kafka_runs import timed_on_kafka
from benchmarks.peer import peer_rate
from benchmarks.printing import show
from benchmarks.workloads import CONFIGS, blocks, json_lines, timed
from tests.brokers import MockBroker


def by_command(workload: str, events: int, folder: Path, *more: str) -> float:
    with (folder / "events.jsonl").open("wb") as file:
        file.writelines(map(json_lines, blocks(workload, events)))
    return timed(folder, CONFIGS[workload], "replay", "events.jsonl", "--alerts", "alerts.jsonl", *more)


def by_report(workload: str, events: int, folder: Path) -> float:
    seconds = by_command(workload, events, folder, "--report", "report.html")
    show(f"{workload} report {events:,}", megabytes=(folder / "report.html").stat().st_size / 1e6)
    return seconds


def by_python(workload: str, events: int, folder: Path) -> float:
    frame = pd.concat(blocks(workload, events), ignore_index=True)
    started = time.perf_counter()
    assert len(monitor.replay(frame, CONFIGS[workload]).scores) == events
    return time.perf_counter() - started


def by_kafka(workload: str, events: int, folder: Path, client: str = "confluent") -> float:
    with contextlib.closing(MockBroker()) as broker:
        return timed_on_kafka(broker, folder, CONFIGS[workload], blocks(workload, events), events, client)


def by_kafka_python(workload: str, events: int, folder: Path) -> float:
    return by_kafka(workload, events, folder, "kafka-python")


def main(sizes: list[int]) -> None:
    peer = peer_rate()
    show("river and scikit-learn", events_a_second=peer)
    for workload in CONFIGS:
        interfaces: list[Callable[[str, int, Path], float]] = [by_command, by_python, by_kafka]
        with tempfile.TemporaryDirectory() as folder:
            by_python(workload, 120_000 if workload == "labelled" else 5000, Path(folder))  # fills the compile cache
        for events in sizes:
            more = [by_kafka_python, by_report] if workload == "transactions" else []
            for interface in interfaces + more:
                with tempfile.TemporaryDirectory() as folder:
                    seconds = interface(workload, events, Path(folder))
                name = f"{workload} {interface.__name__[3:]} {events:,}"
                show(name, seconds=seconds, events_a_second=events / seconds, times_the_peer=events / seconds / peer)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [1000, 1_000_000, 10_000_000])
