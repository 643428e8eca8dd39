"""Runs the scenarios with a released checkout, and stores its states beside what it went on to do from them.

    git worktree add ../released COMMIT
    python -m tests.upgrade.make_fixtures ../released tests/fixtures/format-N

The fixtures of a released format never change.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from confluent_kafka.admin import AdminClient

from tests.brokers import MockBroker
from tests.servers import http_server
from tests.upgrade.scenarios import BLOCK_EVENTS, SCENARIOS, scores_by_id

# As release 0.1.0 names it.
_WITH_SMALL_BLOCKS = f"""
from monitor.cli.main import main
from monitor.labels import ledger
ledger.BLOCK = {BLOCK_EVENTS}
main()
"""


def run(released, folder):
    command = [sys.executable, "-c", _WITH_SMALL_BLOCKS, "run", "-c", "monitor.yaml", "--stop-at-end"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(released)}, check=True)
    return [json.loads(line) for line in (folder / "alerts.jsonl").read_text().splitlines()]


def make(scenario, released, folder):
    """Fills `folder / "fixture"`."""
    fixture = folder / "fixture"
    with contextlib.closing(MockBroker()) as broker, http_server() as webhook:
        config = scenario.set_up(broker, webhook.url) | {"metrics": {"listen": "127.0.0.1:0"}}
        (folder / "monitor.yaml").write_text(json.dumps(config))
        webhook.status = 503
        undelivered = run(released, folder)
        shutil.copytree(folder / "state", fixture / "state", ignore=shutil.ignore_patterns(".lock-*"))

        shutil.rmtree(folder / "scores")
        webhook.status = 200
        scenario.produce(broker, scenario.after)
        alerts = run(released, folder)
        cluster = AdminClient({"bootstrap.servers": broker.address}).list_topics(timeout=30).cluster_id
    scores_by_id(folder / "scores").to_frame().to_parquet(fixture / "scores.parquet")
    recorded = {"cluster": cluster, "undelivered": undelivered, "later_alerts": alerts[len(undelivered) :]}
    (fixture / "recorded.json").write_text(json.dumps(recorded))


if __name__ == "__main__":
    checkout, target = (Path(argument).resolve() for argument in sys.argv[1:])
    for name, each in SCENARIOS.items():
        with tempfile.TemporaryDirectory() as scratch, tarfile.open(target / f"{name}.tar.xz", "x:xz") as archive:
            make(each, checkout, Path(scratch))
            archive.add(Path(scratch, "fixture"), ".")
