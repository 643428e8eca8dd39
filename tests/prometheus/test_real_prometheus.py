import json
import re
import time

import numpy as np
import pandas as pd
import pytest
import requests
from prometheus_client import CollectorRegistry, Gauge, start_http_server

import monitor
from tests.deploy.dashboards import Prometheus, queries
from tests.real_prometheus import backfill, real_prometheus
from tests.servers import free_address, metric, program, running, wait_for

pytestmark = pytest.mark.slow


def test_a_run_that_is_killed_and_restarted_alerts_as_the_replay_of_its_span(tmp_path, spawn, config_file):
    noise, levels, registry = np.random.default_rng(0), dict.fromkeys("abc", 100), CollectorRegistry()
    load = Gauge("load", "Of a host.", ["host"], registry=registry)
    for host in levels:
        load.labels(host).set_function(lambda host=host: noise.normal(levels[host], 2))
    exporter, _ = start_http_server(0, "127.0.0.1", registry)
    past = int(time.time()) - np.arange(600)[::-1]
    backfill(tmp_path / "data", [f'past{{host="{host}"}}' for host in levels], past, noise.normal(100, 2, (3, 600)))

    def sent():
        lines = (tmp_path / "alerts.jsonl").read_text().splitlines() if (tmp_path / "alerts.jsonl").exists() else []
        return [json.loads(line) for line in lines]

    def has_paged(host):
        return any(alert["labels"].get("host") == host and alert["score"] > 6 for alert in sent())

    with exporter, real_prometheus(tmp_path / "data", f"127.0.0.1:{exporter.server_port}") as url:
        query = {"name": "load", "expr": "sum by (host) (load) or sum by (host) (past)"}
        config = {
            "source": {"prometheus": {"url": url, "step": "1s", "history": "9m", "delay": "2s", "queries": [query]}},
            "alerts": {"to": [{"file": "alerts.jsonl"}]},
            "scores": {"parquet": "scores"},
            "state": {"dir": "state", "every": "2s"},
            "metrics": {"listen": free_address()},
        }
        with (tmp_path / "log").open("w") as log:
            first = spawn("run", "-c", config_file(config), stderr=log)
        wait_for(lambda: metric(config["metrics"]["listen"], "monitor_state_records") > 1600, 180)
        levels["a"] = 300
        wait_for(lambda: has_paged("a"))
        first.kill()
        first.wait()
        levels["b"] = 0
        second = spawn("run", "-c", "monitor.yaml")
        wait_for(lambda: has_paged("b"))
        second.terminate()
        assert second.wait(60) == 0
        exporter.shutdown()

        scores = pd.read_parquet(tmp_path / "scores").sort_values("row")
        start = re.search(r"history .* to (\S+Z)", (tmp_path / "log").read_text())[1]
        live = scores[scores["time"] > start]
        replayed = monitor.replay(config=config, start=live["time"].min(), end=live["time"].max())
    assert sent() == replayed.alerts
    assert len(scores) == 3 * (540 + len(live) // 3) == len(scores.drop_duplicates(["time", "key"]))
    np.testing.assert_array_equal(live["score"], replayed.scores["score"])


def test_from_init_to_one_page_that_names_the_zone_and_a_band(tmp_path, cli, spawn):
    """Of 400 series, the 200 in one zone tripled ten minutes ago."""
    past = (int(time.time()) // 60 - np.arange(400)[::-1]) * 60
    labels = [(job, zone, host) for job in range(4) for zone in "ab" for host in range(50)]
    values = np.random.default_rng(0).normal(100, 3, (400, len(past)))
    values[[zone == "a" for _, zone, _ in labels], -10:] *= 3
    names = [f'queue_{job}{{job="app{job}",zone="{zone}",instance="{zone}{host}"}}' for job, zone, host in labels]
    backfill(tmp_path / "data", names, past, values)

    own, pager = free_address(), free_address()
    (tmp_path / "pager.yml").write_text(json.dumps({"route": {"receiver": "none"}, "receivers": [{"name": "none"}]}))
    flags = f"--config.file={tmp_path}/pager.yml", f"--storage.path={tmp_path}/pager", f"--web.listen-address={pager}"
    with (
        running(program("prometheus-alertmanager", "alertmanager"), *flags, "--cluster.listen-address="),
        real_prometheus(tmp_path / "data", scrape=own) as url,
    ):
        drafted = cli("init", url).stdout.replace("127.0.0.1:9464", own)
        drafted = drafted.replace("# - alertmanager: http://127.0.0.1:9093", f"- alertmanager: http://{pager}")
        # The first start was half an hour ago.
        (tmp_path / "then.yaml").write_text(drafted.replace("step: 1m", "step: 1m\n    delay: 30m"))
        assert "0 alerts" in cli("run", "-c", "then.yaml", "--stop-at-end").stderr
        (tmp_path / "monitor.yaml").write_text(drafted)
        spawn("run", "-c", "monitor.yaml")

        def pages():
            return requests.get(f"http://{pager}/api/v2/alerts", timeout=30).json()

        wait_for(pages)
        server, labels = Prometheus(url.removeprefix("http://")), 'query="queue_3", zone="a", instance="a49"'
        wait_for(lambda: server.values(f"monitor_series_observed{{{labels}}} > 200"))
        [page] = [each for each in pages() if each["labels"]["severity"] == "critical"]
        assert (page["labels"]["kind"], page["labels"]["zone"]) == ("group", "a")
        assert page["annotations"]["summary"].count("200") >= 1

        assert server.values(f"queue_3 - on (job, zone, instance) monitor_forecast_upper{{{labels}}}")
        series = "query=queue_3, instance=a49, job=app3, zone=a"
        asked = queries("series", monitor="prometheus", window="2m", range="1h", series=series, value="value")
        assert server.values(asked["Observed and expected", "timeseries", "upper"])
