"""Follows each walk-through as its reader would, in a shell. The package is already installed."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from tests.real_prometheus import backfill, real_prometheus
from tests.servers import free_address, metric, program, running, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
METRICS = "127.0.0.1:9464"


def as_pattern(line):
    """Any number stands for any other, and three dots for any text."""
    pattern = re.escape(" ".join(line.split())).replace(re.escape("..."), ".*")
    return re.sub(r"\d(?:\d|,\d|\\\.\d)*", r"[\\d,.]+", pattern)


class Reader:
    """Saves a page's configs, runs its commands, and looks for the output that it shows."""

    def __init__(self, folder, spawn):
        self.folder = folder
        self.spawn = spawn
        self.output = folder / "output.txt"
        self.metrics = free_address()
        self.monitor = None

    def follow(self, page, addresses):
        text = (ROOT / "docs" / page).read_text()
        addresses = addresses | {METRICS: self.metrics}
        text = re.sub(r"127\.0\.0\.1:\d+", lambda shown: addresses[shown[0]], text)
        steps = {"yaml": self.save, "sh": self.run, "text": self.expect}
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            steps[language](block)

    def save(self, config):
        self.stop()
        name = config.splitlines()[0].removeprefix("# ")
        (self.folder / name).write_text(config)

    def run(self, commands):
        with self.output.open("w") as output:
            if commands.startswith("monitor run"):
                self.monitor = self.spawn(*commands.split()[1:], stdout=output)
                wait_for(lambda: requests.get(f"http://{self.metrics}/readyz", timeout=30).ok, 300)
            else:
                script = f'monitor() {{ "{sys.executable}" -m monitor "$@"; }}\n{commands}'
                environment = os.environ | {"PYTHONPATH": str(ROOT)}
                subprocess.run(["bash", "-ec", script], cwd=self.folder, env=environment, stdout=output, check=True)

    def expect(self, shown):
        for line in shown.splitlines():
            if self.monitor:
                wait_for(lambda line=line: re.search(as_pattern(line), self.printed()), 240)
            assert re.search(as_pattern(line), self.printed())

    def printed(self):
        return re.sub(" +", " ", self.output.read_text())

    def stop(self):
        if self.monitor:
            self.monitor.terminate()
            assert self.monitor.wait(60) == 0
            self.monitor = None


@pytest.fixture
def reader(tmp_path, spawn):
    return Reader(tmp_path, spawn)


def test_an_analyst_with_a_file(reader, tmp_path):
    reader.follow("start-file.md", {})
    scores, payments = pd.read_csv(tmp_path / "scores.csv"), pd.read_csv(tmp_path / "payments.csv")
    assert len(scores) == len(payments)
    assert payments["is_fraud"][scores["score"].idxmax()] == 1


def test_a_risk_team_with_the_api_and_kafka(reader, mock_broker, tmp_path):
    program("curl")
    program("jq")
    mock_broker.topic(name="transactions")
    reader.follow("start-payments.md", {"127.0.0.1:9466": free_address(), "127.0.0.1:9092": mock_broker.address})
    assert "The cardholder denies it." in (tmp_path / "state/audit.jsonl").read_text()


def test_an_sre_with_prometheus(reader, tmp_path):
    """Zone b lost half its traffic for ten minutes, five hours ago. The samples reach past the test's end."""
    seconds = (int(time.time()) // 60 + np.arange(-900, 30)) * 60
    labels = [(job, zone) for job in ("api", "web", "auth", "cart") for zone in "abc"]
    rates = np.random.default_rng(0).normal(400, 8, (len(labels), len(seconds)))
    rates[[zone == "b" for _, zone in labels], 600:610] /= 2
    names = [f'http_requests_total{{job="{job}",zone="{zone}"}}' for job, zone in labels]
    backfill(tmp_path / "data", names, seconds, np.cumsum(rates * 60, axis=1))

    pager = free_address()
    (tmp_path / "pager.yml").write_text("{route: {receiver: none}, receivers: [{name: none}]}")
    flags = f"--config.file={tmp_path}/pager.yml", f"--storage.path={tmp_path}/pager", f"--web.listen-address={pager}"
    with (
        running(program("prometheus-alertmanager", "alertmanager"), *flags, "--cluster.listen-address="),
        real_prometheus(tmp_path / "data") as url,
    ):
        reader.follow("start-prometheus.md", {"127.0.0.1:9090": url.removeprefix("http://"), "127.0.0.1:9093": pager})
        (page,) = wait_for(lambda: requests.get(f"http://{pager}/api/v2/alerts", timeout=30).json())
        assert page["labels"].items() >= {"alertname": "Anomaly", "job": "api", "zone": "a"}.items()
        wait_for(lambda: "monitor_forecast_upper{" in requests.get(f"http://{reader.metrics}/metrics", timeout=30).text)

        config = tmp_path / "monitor.yaml"
        config.write_text(re.sub(r"rules:\n.*\n", "", config.read_text()))
        wait_for(lambda: metric(reader.metrics, "monitor_config_reloads_total", outcome="applied"))
        reader.stop()
