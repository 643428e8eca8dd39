"""The committed dashboards' queries, as Grafana would send them to a Prometheus."""

import contextlib
import json
import re
from pathlib import Path

import requests

from tests.servers import program, running, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"


def board(name):
    return json.loads((DEPLOY / "grafana" / "dashboards" / f"{name}.json").read_text())


def filled(query, **variables):
    query = query.replace("${labels:raw}", variables.get("labels", ""))
    return re.sub(r"\$_*(\w+)", lambda match: variables[match[1]], query)


def queries(name, **variables):
    """By the panel's title and type, and the legend."""
    return {
        (panel["title"], panel["type"], target.get("legendFormat")): filled(target["expr"], **variables)
        for panel in board(name)["panels"]
        for target in panel.get("targets", ())
    }


class Prometheus:
    def __init__(self, address):
        self.url = f"http://{address}"

    def get(self, path, **parameters):
        answer = requests.get(f"{self.url}/api/v1/{path}", parameters, timeout=30)
        assert answer.ok, answer.text
        return answer.json()["data"]

    def values(self, query, **when):
        """Every number that the query gives now, at a `time`, or from `start` to `end` at each `step`."""
        found = self.get("query_range" if "step" in when else "query", query=query, **when)["result"]
        return [
            float(value) for each in found for _, value in each.get("values", [each.get("value")]) if value != "NaN"
        ]


@contextlib.contextmanager
def prometheus(config, data, address):
    flags = f"--config.file={config}", f"--storage.tsdb.path={data}", f"--web.listen-address={address}"
    with running(program("prometheus"), *flags):
        wait_for(lambda: requests.get(f"http://{address}/-/ready", timeout=30).ok)
        yield Prometheus(address)
