"""The demo's stream as time goes by: to a live monitor, or to a Kafka topic."""

import itertools
import threading
import time
from collections.abc import Iterator

import pandas as pd

from monitor.config.connections import Kafka
from monitor.demo.cards import CardStream
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.live.run import run_warm
from monitor.sources.kafka.port import client
from monitor.sources.tables import TableSource

_EVENTS_A_SECOND, _TICK_SECONDS = 200, 0.1
_EVENTS_A_SEND = 20_000
_SEND_SECONDS = 60


def watch(stream: CardStream, pipeline: Pipeline, stop: threading.Event) -> None:
    columns = pipeline.fields.columns
    run_warm(pipeline, (list(TableSource(frame).batches(columns)) for frame in _paced(stream, stop)), stop)


def produce(past: pd.DataFrame, stream: CardStream, broker: str, topic: str, stop: threading.Event | None) -> int:
    """Send the past at once; then, given a `stop`, what follows until it is set. Returns the count."""
    kafka = Kafka(bootstrap_servers=broker, topic=topic, group="demo")
    writer, sent = client(kafka).writer(kafka), 0
    blocks = (past[start : start + _EVENTS_A_SEND] for start in range(0, len(past), _EVENTS_A_SEND))
    for frame in itertools.chain(blocks, _paced(stream, stop) if stop else ()):
        lines = frame.drop(columns=["fraud", "attack"]).to_json(orient="records", lines=True, date_format="iso")
        writer.send(topic, zip(map(str.encode, frame["card"]), lines.encode().splitlines(), strict=True), _SEND_SECONDS)
        sent += len(frame)
    return sent


def _paced(stream: CardStream, stop: threading.Event) -> Iterator[pd.DataFrame]:
    due = time.monotonic()
    while not stop.wait(due - time.monotonic()):
        yield stream.take(int(_EVENTS_A_SECOND * _TICK_SECONDS))
        due += _TICK_SECONDS
