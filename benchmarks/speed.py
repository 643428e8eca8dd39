"""The `transactions` preset as a whole process, start-up and refits included, beside the peer loop.

python -m benchmarks.speed [file] [kafka] [kafka_python]
"""

import contextlib
import sys
import tempfile
from pathlib import Path

from benchmarks.kafka_runs import timed_on_kafka
from benchmarks.peer import card_stream, peer_rate
from benchmarks.printing import show
from benchmarks.workloads import CARDS, json_lines, timed
from tests.brokers import MockBroker

_WARM_EVENTS, _FILE_EVENTS, _KAFKA_EVENTS = 20_000, 4_000_000, 3_000_000


def file(folder: Path, events: int = _FILE_EVENTS) -> float:
    (folder / "events.jsonl").write_bytes(json_lines(card_stream(events)))
    return events / timed(folder, CARDS, "replay", "events.jsonl", "--alerts", "alerts.jsonl")


def kafka(folder: Path, events: int = _KAFKA_EVENTS, client: str = "confluent") -> float:
    with contextlib.closing(MockBroker()) as broker:
        return events / timed_on_kafka(broker, folder, CARDS, [card_stream(events)], events, client)


def kafka_python(folder: Path, events: int = _KAFKA_EVENTS) -> float:
    return kafka(folder, events, "kafka-python")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("file", "kafka", "kafka_python"):
        with tempfile.TemporaryDirectory() as warm, tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(warm), _WARM_EVENTS)  # fills the compile cache
            rate, peer = globals()[name](Path(scratch)), peer_rate()
        show(name, events_a_second=rate, peer=peer, times_the_peer=rate / peer)
