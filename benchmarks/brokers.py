"""Throughput, and the time from produce to alert, on Apache Kafka beside librdkafka's mock. Run `make kafka` first.

python -m benchmarks.brokers [EVENTS [SECONDS]]
"""

import contextlib
import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

from benchmarks.kafka_runs import on_kafka, timed_on_kafka
from benchmarks.printing import show
from benchmarks.workloads import CARDS, blocks, json_lines, start
from tests.brokers import Broker, MockBroker
from tests.kafka.cluster import Cluster

_EVENTS, _WARM_EVENTS = 1_000_000, 20_000
_RATE, _TICK_SECONDS, _WARM_SECONDS, _SECONDS = 20_000, 0.002, 10, 20


def throughput(broker: Broker, events: int, client: str) -> float:
    """Events a second of a whole process, start-up and refits included."""
    with tempfile.TemporaryDirectory() as folder:
        return events / timed_on_kafka(broker, Path(folder), CARDS, blocks("transactions", events), events, client)


def alert_waits_ms(broker: Broker, folder: Path, seconds: int) -> list[float]:
    """From handing an event to the producer until its alert is in the file."""
    frames = blocks("transactions", _RATE * (_WARM_SECONDS + seconds))
    lines = [line for frame in frames for line in json_lines(frame).splitlines()]
    topic = broker.topic(4)
    seen_at: dict[int, float] = {}
    done = threading.Event()
    (folder / "alerts.jsonl").touch()
    with start(folder, CARDS | on_kafka(broker, topic), "run") as process, contextlib.ExitStack() as stack:
        stack.callback(process.terminate)
        stack.callback(done.set)
        threading.Thread(target=_follow, args=(folder / "alerts.jsonl", seen_at, done)).start()
        sent_at = _produce_at_the_rate(broker, topic, lines)
        time.sleep(1)
    return [(at - sent_at[event]) * 1000 for event, at in seen_at.items() if event >= _RATE * _WARM_SECONDS]


def _produce_at_the_rate(broker: Broker, topic: str, lines: list[bytes]) -> np.ndarray:
    producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 2, "compression.type": "lz4"})
    sent_at = np.zeros(len(lines))
    started = time.perf_counter()
    step = int(_RATE * _TICK_SECONDS)
    for first in range(0, len(lines), step):
        time.sleep(max(started + first / _RATE - time.perf_counter(), 0))
        sent_at[first : first + step] = time.perf_counter()
        for line in lines[first : first + step]:
            producer.produce(topic, line)
        producer.poll(0)
    producer.flush()
    return sent_at


def _follow(path: Path, seen_at: dict[int, float], done: threading.Event) -> None:
    with path.open() as file:
        unfinished = ""
        while not done.wait(0.001):
            *finished, unfinished = (unfinished + file.read()).split("\n")
            for alert in map(json.loads, finished):
                if alert["status"] == "firing" and alert["event_id"]:
                    seen_at[int(alert["event_id"])] = time.perf_counter()


def measure(name: str, broker: Broker, events: int, seconds: int) -> None:
    throughput(broker, _WARM_EVENTS, "confluent")  # fills the compile cache
    for client in ("confluent", "kafka-python"):
        show(f"{name}, {client}", events_a_second=throughput(broker, events, client))
    with tempfile.TemporaryDirectory() as folder:
        waits = alert_waits_ms(broker, Path(folder), seconds)
    median, high, most = np.quantile(waits, [0.5, 0.99, 1])
    show(f"{name}, alert at {_RATE:,}/s", alerts=len(waits), median_ms=median, p99_ms=high, max_ms=most)


def main(events: int = _EVENTS, seconds: int = _SECONDS) -> None:
    with contextlib.closing(MockBroker()) as mock:
        measure("mock", mock, events, seconds)
    with contextlib.closing(Cluster(jvm=["-Xmx1g"])) as cluster:
        measure("Apache Kafka", cluster, events, seconds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
