"""The demo's stream as time goes by: to a live monitor, or to a Kafka topic."""

import itertools
import os
import secrets
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import pandas as pd

from monitor.demo.cards import CardStream
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import carry_over
from monitor.runtime.live.run import Serve, run_warm
from monitor.runtime.live.worker import RunOptions
from monitor.sources.batch import Batch
from monitor.sources.kafka.clients import client
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.source import Progress, Source, SourceContext
from monitor.sources.tables import TableSource

_EVENTS_A_SECOND = 200
_TICK_SECONDS = 0.1
_EVENTS_A_SEND = 20_000
_SEND_SECONDS = 60
_PATIENT = {"resolve_after": 100, "expire_after": timedelta(days=30)}


class _DemoSource(Source):
    rereadable = False

    def __init__(self, stream: CardStream, settings: Any, context: SourceContext) -> None:
        super().__init__(settings, context)
        self._stream = stream

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        for frame in _paced(self._stream, self.context.stop):
            yield list(TableSource(frame).batches(self.context.fields))


def addresses(metrics: str, view: str, api: str) -> dict[str, Any]:
    """The config of a live demo's servers. It leaves no file behind."""
    return {
        "metrics": {"listen": metrics},
        "view": {"listen": view},
        "api": {"listen": api, "token": secrets.token_urlsafe()},
        "audit": {"file": os.devnull},
    }


def watch(stream: CardStream, pipeline: Pipeline, stop: threading.Event, serve: Serve) -> None:
    """A day passes in half a minute, so from here on incidents last longer, for a person to get to them."""
    config = pipeline.config
    patient = Pipeline(config.model_copy(update={"alerts": config.alerts.model_copy(update=_PATIENT)}))
    carry_over(pipeline, patient, keep=None)
    run_warm(patient, partial(_DemoSource, stream), RunOptions(stop), serve)


def produce(past: pd.DataFrame, stream: CardStream, broker: str, topic: str, stop: threading.Event | None) -> int:
    """Send the past at once; then, given a `stop`, what follows until it is set. Returns the count."""
    kafka = KafkaSettings(bootstrap_servers=broker, topic=topic, group="demo")
    writer = client(kafka).writer(kafka)
    sent = 0
    blocks = (past[start : start + _EVENTS_A_SEND] for start in range(0, len(past), _EVENTS_A_SEND))
    for frame in itertools.chain(blocks, _paced(stream, stop) if stop else ()):
        lines = frame.drop(columns=["fraud", "attack"]).to_json(orient="records", lines=True, date_format="iso")
        messages = list(zip(map(str.encode, frame["card"]), lines.encode().splitlines(), strict=True))
        writer.send(topic, messages, _SEND_SECONDS)
        sent += len(frame)
    return sent


def _paced(stream: CardStream, stop: threading.Event) -> Iterator[pd.DataFrame]:
    due = time.monotonic()
    while not stop.wait(due - time.monotonic()):
        yield stream.take(int(_EVENTS_A_SECOND * _TICK_SECONDS))
        due += _TICK_SECONDS
