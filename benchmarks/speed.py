"""The `transactions` preset as a whole process, start-up and refits included, beside the peer loop.

python -m benchmarks.speed [file] [kafka] [kafka_python]
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.peer import card_stream, peer_rate
from benchmarks.workloads import CARDS, json_lines, show, timed
from tests.brokers import MockBroker

_WARM_EVENTS, _FILE_EVENTS, _KAFKA_EVENTS, _PARTITIONS = 20_000, 4_000_000, 3_000_000, 64


def file(folder: Path, events: int = _FILE_EVENTS) -> float:
    (folder / "events.jsonl").write_bytes(json_lines(card_stream(events)))
    return events / timed(folder, CARDS, "replay", "events.jsonl", "--alerts", "alerts.jsonl")


def kafka(folder: Path, events: int = _KAFKA_EVENTS, client: str = "confluent") -> float:
    frame = card_stream(events)
    with contextlib.closing(MockBroker()) as broker:
        topic = broker.topic(_PARTITIONS)
        broker.produce(topic, json_lines(frame).splitlines(), frame["card"].tolist())
        live = {
            "source": broker.source(topic, client),
            "alerts": {"to": [{"file": "alerts.jsonl"}]},
            "state": {"dir": "state"},
            "metrics": {"listen": "127.0.0.1:0"},
        }
        seconds = timed(folder, CARDS | live, "run", "--stop-at-end")
    first = pd.read_json(folder / "alerts.jsonl", lines=True)["event_id"].dropna().astype(int).min()
    assert first < max(events / 10, _WARM_EVENTS), "the mock has dropped the start of the stream"
    return events / seconds


def kafka_python(folder: Path, events: int = _KAFKA_EVENTS) -> float:
    return kafka(folder, events, "kafka-python")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("file", "kafka", "kafka_python"):
        with tempfile.TemporaryDirectory() as warm, tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(warm), _WARM_EVENTS)  # fills the compile cache
            rate, peer = globals()[name](Path(scratch)), peer_rate()
        show(name, events_a_second=rate, peer=peer, times_the_peer=rate / peer)
