"""Fixtures that run a live monitor. A test that uses them works in an empty folder."""

import contextlib
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from monitor.runtime.configure import load_config
from monitor.runtime.live.run import run_live
from monitor.runtime.live.worker import RunOptions
from monitor.server.app import serving
from tests.brokers import MockBroker
from tests.servers import free_address, metric, wait_for

LIVE = {"alerts": {"to": [{"file": "alerts.jsonl"}]}, "state": {"dir": "state"}}


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mock_broker():
    with contextlib.closing(MockBroker()) as broker:
        yield broker


@pytest.fixture
def broker(mock_broker):
    """In tests/kafka/ it is Apache Kafka."""
    return mock_broker


class Worker:
    """`monitor run` on a thread."""

    def __init__(self, config, **options):
        self.address = free_address()
        self.status = None
        self.options = RunOptions(threading.Event(), **options)
        settings = load_config(LIVE | {"metrics": {"listen": self.address}} | config)
        self.future = ThreadPoolExecutor(1).submit(run_live, settings, self.options, self._serve)

    def _serve(self, status):
        self.status = status
        return serving(status)

    def metric(self, name, **labels):
        if self.future.done():
            self.future.result()
        return metric(self.address, name, **labels)

    def wait_until_taken(self, records):
        wait_for(lambda: self.metric("monitor_events_total") >= records)

    def stop(self):
        self.options.stop.set()
        return self.future.result(90)


@pytest.fixture
def start(in_an_empty_folder):
    workers = []

    def start_worker(config, **options):
        workers.append(Worker(config, **options))
        return workers[-1]

    yield start_worker
    for worker in workers:
        worker.options.stop.set()
    for worker in workers:
        worker.future.exception(90)


@pytest.fixture
def catch_up(start):
    """Runs until the end of the topic, and gives the tally."""
    return lambda config, **options: start(config, stop_at_end=True, **options).future.result(120)


@pytest.fixture
def pipe(catch_up, tmp_path, monkeypatch):
    """Runs on these lines as standard input, and gives the tally."""

    def run(config, lines, **options):
        (tmp_path / "input").write_bytes(b"\n".join(lines))
        with (tmp_path / "input").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            return catch_up(config, **options)

    return run


@pytest.fixture
def written():
    return lambda name="alerts.jsonl": [json.loads(line) for line in Path(name).read_text().splitlines()]
