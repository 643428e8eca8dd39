"""The Compose file's services as native programs, with its configs and commands. Only the addresses differ."""

import contextlib
import re
import subprocess
import sys
import time

import pytest
import requests
from ruamel.yaml import YAML

from tests.brokers import MockBroker
from tests.deploy.dashboards import DEPLOY, prometheus, queries
from tests.servers import free_address, metric, program, running, wait_for

# Queries that leave out what is 0, and that the demo's clean stream therefore leaves empty.
QUIET = {("Faults in the input", "timeseries", "set aside: {{outcome}}")}


@pytest.mark.slow
def test_from_the_producer_to_the_pager_and_every_panel(tmp_path, spawn):
    alertmanager, _ = program("prometheus-alertmanager", "alertmanager"), program("prometheus")
    services = YAML(typ="safe", pure=True).load(DEPLOY / "compose.yaml")["services"]
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(contextlib.closing(MockBroker()))
        broker._create("transactions", 8)  # the mock keeps little of each partition
        ports = {"9092": broker.address} | {
            port: free_address() for port in ("9464", "9465", "9090", "9093", "8080", "8000")
        }

        def local(text):
            return re.sub(r"[\w.-]+:(\d{4})\b", lambda match: ports[match[1]], text)

        for path in (*DEPLOY.glob("compose/*.y*ml"), *DEPLOY.glob("prometheus/*.yml")):
            (tmp_path / path.name).write_text(local(path.read_text()))
        pages = stack.enter_context((tmp_path / "pages").open("w"))
        paging = [sys.executable, DEPLOY / "compose" / "pager.py", *map(local, services["pager"]["command"])]
        stack.callback(stack.enter_context(subprocess.Popen(paging, stdout=pages, stderr=subprocess.DEVNULL)).kill)
        flags = f"--config.file={tmp_path}/alertmanager.yml", f"--storage.path={tmp_path}/alertmanager"
        stack.enter_context(
            running(alertmanager, *flags, f"--web.listen-address={ports['9093']}", "--cluster.listen-address=")
        )
        producer = spawn(*map(local, services["producer"]["command"]))
        monitor = spawn("run", "--config", "monitor.yaml")
        server = stack.enter_context(prometheus(tmp_path / "prometheus.yml", tmp_path / "data", ports["9090"]))
        stack.enter_context(running(sys.executable, DEPLOY / "compose" / "shop.py", ports["8000"]))
        shop_monitor = spawn("run", "--config", "shop-monitor.yaml")

        wait_for(lambda: metric(ports["9464"], "monitor_events_total", outcome="scored") > 200_000, 180)
        assert all(requests.get(f"http://{ports['9464']}/{path}", timeout=30).ok for path in ("healthz", "readyz"))
        wait_for(lambda: re.search(r"^firing \w+ Anomaly card ", (tmp_path / "pages").read_text(), re.MULTILINE))

        variables = {"monitor": "demo", "window": "2m", "range": "30m", "series": "all", "value": "events"}
        waiting = [each for name in ("fraud", "series", "health") for each in queries(name, **variables).items()]
        deadline = time.monotonic() + 60
        while waiting := [(key, query) for key, query in waiting if not server.values(query) and key not in QUIET]:
            assert time.monotonic() < deadline, f"no data: {[key for key, _ in waiting]}"
            time.sleep(0.5)

        wait_for(lambda: len(server.values('monitor_series_observed{monitor="shop", zone="b"} > 0')) == 5)

        [rules] = server.get("rules")["groups"]
        assert {rule["health"] for rule in rules["rules"]} == {"ok"}
        assert not [rule["name"] for rule in rules["rules"] if rule["state"] == "firing"]
        exposed = server.get("label/__name__/values")
        assert set(re.findall(r"monitor_\w+", " ".join(rule["query"] for rule in rules["rules"]))) <= set(exposed)
        assert ports["9093"] in server.get("alertmanagers")["activeAlertmanagers"][0]["url"]
        for process in (producer, monitor, shop_monitor):
            process.terminate()
        assert [producer.wait(60), monitor.wait(60), shop_monitor.wait(60)] == [0, 0, 0]
