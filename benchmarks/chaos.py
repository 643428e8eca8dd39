"""Three workers on Apache Kafka, through kills, pauses and rebalances. Run `make kafka` first.

python -m benchmarks.chaos [FAULTS [SEED]]

Half of the faults strike an owner and its two standbys, and half three sharded workers. It fails unless every event
was scored exactly once and every alert that is still firing is open in the state, which will therefore end it.
"""

import contextlib
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import requests
from confluent_kafka import Producer

from benchmarks.kafka_runs import on_kafka
from benchmarks.workloads import timed
from monitor.cli import main as command_line
from monitor.demo.cards import CardStream
from monitor.runtime.configure import load_config
from monitor.runtime.live.recovery import recover
from monitor.sources.source import Assignment
from tests.kafka.cluster import Cluster
from tests.servers import free_address, metric, wait_for
from tests.streams import PER_CARD, json_lines

_PARTITIONS = 6
_TICK_SECONDS, _EVENTS_A_TICK = 0.1, 30
_LATE_TICKS = 15  # of partition 0, so that after a crash the events come in another order
_SESSION_SECONDS = 3
_PATIENCE_SECONDS = 300

# Forked from a process that has imported everything, a worker starts in a fraction of the time.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["__main__", "monitor.runtime.live.run", "monitor.server.app", "sklearn.cluster"])


class Survived(NamedTuple):
    config: dict[str, Any]
    events: int
    struck: Counter[str]


def _work(folder: Path, config_file: str) -> None:
    os.chdir(folder)
    os.dup2(os.open("workers.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT), sys.stderr.fileno())
    sys.argv = ["monitor", "run", "-c", config_file]
    command_line.main()


class Worker:
    def __init__(self, folder: Path, config: dict[str, Any], name: str) -> None:
        self.folder = folder
        self._config = config
        self._name = name
        self.start()

    def start(self) -> None:
        self._address = free_address()
        (self.folder / self._name).write_text(json.dumps(self._config | {"metrics": {"listen": self._address}}))
        self.process = _PROCESSES.Process(target=_work, args=(self.folder, self._name), daemon=True)
        self.process.start()

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(_PATIENCE_SECONDS)
        self._expect(self.process.exitcode == 0)

    def metric(self, name: str) -> float:
        self._expect(self.process.is_alive())
        with contextlib.suppress(requests.ConnectionError):
            return float(metric(self._address, name))
        return 0

    def _expect(self, is_well: bool) -> None:
        assert is_well, f"exit code {self.process.exitcode}\n{(self.folder / 'workers.log').read_text()[-5000:]}"


def kill(worker: Worker, chance: random.Random) -> None:
    worker.process.kill()
    worker.process.join()
    worker.start()


def pause(worker: Worker, chance: random.Random) -> None:
    """Mostly for longer than its session, so that it wakes as the owner of a state that another has taken."""
    assert worker.process.pid
    os.kill(worker.process.pid, signal.SIGSTOP)
    time.sleep(chance.uniform(0.5, 2) * _SESSION_SECONDS)
    os.kill(worker.process.pid, signal.SIGCONT)


def rebalance(worker: Worker, chance: random.Random) -> None:
    worker.stop()
    worker.start()


def produce(cluster: Cluster, topic: str, stop: threading.Event) -> int:
    """Until it is stopped. Gives the count."""
    stream = CardStream(100_000, 0)
    producer = Producer({"bootstrap.servers": cluster.address, "enable.idempotence": True, "log_level": 3})
    late: deque[list[bytes]] = deque()
    count = 0
    while not stop.wait(_TICK_SECONDS) or late:
        if not stop.is_set():
            frame = stream.take(_EVENTS_A_TICK).drop(columns=["fraud", "attack"])
            count += len(frame)
            late.append([])
            for card, line in zip(frame["card"], json_lines(frame), strict=True):
                if partition := zlib.crc32(card.encode()) % _PARTITIONS:
                    producer.produce(topic, line, partition=partition)
                else:
                    late[-1].append(line)
        if stop.is_set() or len(late) > _LATE_TICKS:
            for line in late.popleft():
                producer.produce(topic, line, partition=0)
        producer.poll(0)
    assert producer.flush(_PATIENCE_SECONDS) == 0
    return count


def strike(workers: list[Worker], faults: int, chance: random.Random) -> Counter[str]:
    struck: Counter[str] = Counter()
    for _ in range(faults):
        victims = workers
        if chance.random() < 0.8:  # or else it may strike in the middle of the last one's recovery
            victims = _wait_for_work(workers)
        time.sleep(chance.uniform(0, 1.5))
        fault = chance.choice([kill, pause, rebalance])
        victim = chance.choice(victims)
        if fault is rebalance:
            wait_for(lambda victim=victim: victim.metric("monitor_info"), _PATIENCE_SECONDS)  # it heeds signals
        fault(victim, chance)
        struck[f"{fault.__name__}s"] += 1
        if struck.total() % 10 == 0:
            print(f"{time.strftime('%X')} {victim.folder.name}: {struck.total()} of {faults} faults", flush=True)
    return struck


def _wait_for_work(workers: list[Worker]) -> list[Worker]:
    """Those that are scoring."""
    before = {worker: worker.metric("monitor_events_total") for worker in workers}

    def busy() -> list[Worker]:
        time.sleep(0.3)
        return [worker for worker in workers if worker.metric("monitor_events_total") > before[worker]]

    return wait_for(busy, _PATIENCE_SECONDS)


def audit(config: dict[str, Any], events: int) -> tuple[dict[str, int], dict[str, int]]:
    """What was found in the working folder, and the counts that must be zero."""
    scored = pd.read_parquet("scores")["event_id"]
    alerts = [json.loads(line) for line in Path("alerts.jsonl").read_text().splitlines()]
    last_statuses = {alert["incident"]: alert["status"] for alert in alerts}
    firing = {incident for incident, status in last_statuses.items() if status == "firing"}
    settings = load_config(config)
    shards = range(_PARTITIONS) if settings.source.is_sharded else [None]
    states = [recover(settings, shard, False, [], Assignment([])) for shard in shards]
    still_open = {alert["incident"] for state in states for alert in state.pipeline.incidents.firing()}
    found = {
        "events": events,
        "alerts": len(alerts),
        "orphans_ended": sum("after a restart" in alert["summary"] for alert in alerts),
        "fenced": Path("workers.log").read_text().count("Dropping what was scored"),
    }
    wrong = {
        "missed": events - scored.nunique(),
        "repeated": int(scored.duplicated().sum()) + len(Path("state/set-aside.jsonl").read_text().splitlines()),
        "alerts_repeated": len(alerts) - len({alert["id"] for alert in alerts}),
        "left_firing": len(firing - still_open),
    }
    return found, wrong


def survive(cluster: Cluster, folder: Path, sharded: bool, faults: int, seed: int) -> Survived:
    chance = random.Random(f"{seed} {sharded}")
    topic = cluster.topic(_PARTITIONS)
    options = {"session.timeout.ms": 1000 * _SESSION_SECONDS, "heartbeat.interval.ms": 200}
    config = PER_CARD | on_kafka(cluster, topic, sharded=sharded, options=options)
    config["alerts"]["rate"] = 0.02
    config["state"] |= {"every": "3s", "secret": "of a benchmark, which keeps nothing"}
    config["scores"] = {"parquet": "scores"}
    workers = [Worker(folder, config, f"worker-{number}.yaml") for number in range(3)]
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as stack:
        stack.callback(stop.set)
        sent = pool.submit(produce, cluster, topic, stop)
        struck = strike(workers, faults, chance)
    wait_for(lambda: cluster.committed(topic, _PARTITIONS) == sent.result(), _PATIENCE_SECONDS)
    for worker in workers:
        wait_for(lambda worker=worker: worker.metric("monitor_info"), _PATIENCE_SECONDS)
        worker.stop()
    timed(folder, config, "run", "--stop-at-end")  # for what the last pause left
    return Survived(config, sent.result(), struck)


def main(faults: int = 200, seed: int = 0) -> None:
    folders = {name: Path(tempfile.mkdtemp(prefix=f"chaos-{name}-")) for name in ("standby", "sharded")}
    with contextlib.closing(Cluster()) as cluster, ThreadPoolExecutor() as pool:
        runs = {
            name: pool.submit(survive, cluster, folder, name == "sharded", faults // 2, seed)
            for name, folder in folders.items()
        }
    for name, folder in folders.items():
        survived = runs[name].result()
        with contextlib.chdir(folder):
            found, wrong = audit(survived.config, survived.events)
        print(name, ", ".join(f"{what} {count:,}" for what, count in {**survived.struck, **found, **wrong}.items()))
        if any(wrong.values()):
            print(f"That is wrong. The workers' files and log are in {folder}")
        else:
            shutil.rmtree(folder)
    sys.exit(any(folder.exists() for folder in folders.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
