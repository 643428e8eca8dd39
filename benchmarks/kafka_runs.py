"""A monitor on a topic, as the benchmarks set it up."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.workloads import json_lines, live, timed
from tests.brokers import Broker

_EVENTS_A_PARTITION = 40_000  # the mock keeps about 5 MiB of each


def on_kafka(broker: Broker, topic: str, client: str = "confluent", **more: Any) -> dict[str, Any]:
    """What a config needs besides, to run live."""
    return live() | {"source": broker.source(topic, client, **more)}


def timed_on_kafka(
    broker: Broker, folder: Path, config: dict[str, Any], frames: Iterable[pd.DataFrame], events: int, client: str
) -> float:
    """The seconds of a whole process that reads a topic of these `events` to its end."""
    partitions = 1 + events // _EVENTS_A_PARTITION
    topic = broker.topic(partitions)
    for frame in frames:
        keys = frame[config["fields"].get("key") or frame.columns[0]].astype(str)
        broker.produce(topic, json_lines(frame).splitlines(), keys.tolist())
    assert broker.retained(topic, partitions) == events, "the broker has dropped the start of the stream"
    return timed(folder, config | on_kafka(broker, topic, client), "run", "--stop-at-end")
