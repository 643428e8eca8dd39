"""A config for a Prometheus server, as YAML. No secret that was given for the server is written into it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError

from monitor.cli.config_text import commented, inline
from monitor.common.wording import printable
from monitor.config.secrets import host_of
from monitor.errors import InputError, plain_message
from monitor.sources.prometheus.client import Client
from monitor.sources.prometheus.discovery import Draft, draft_queries
from monitor.sources.prometheus.settings import Server

_MAX_MEANING = 90  # characters
_TENANT_HEADER = "x-scope-orgid"  # which is no secret

_THE_REST = """\
alerts:
  # for: 5m                         # a fault must last this long
  to:
    - terminal
    # - alertmanager: http://127.0.0.1:9093
metrics:
  listen: 127.0.0.1:9464
  series: 200                       # have their band published, besides any with an open incident

# For the bands in Grafana, add this to Prometheus' scrape_configs:
#   - job_name: anomaly-monitor
#     honor_labels: true
#     static_configs: [{targets: ["127.0.0.1:9464"]}]
"""


def prometheus_config(url: str, token_file: Path | None, headers: Sequence[str], ca_file: Path | None) -> str:
    if any(":" not in header for header in headers):
        raise InputError("a --header is written as 'NAME: VALUE'")
    named = {name.strip(): value for name, _, value in (header.partition(":") for header in headers)}
    given = {"url": url, "bearer_token_file": token_file, "headers": named, "tls": {"ca_file": ca_file}}
    try:
        server = Server.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {plain_message(problem)}") from None
    lines = [
        "name: prometheus",
        "source:",
        "  prometheus:",
        *(f"    {key}: {inline(value)}" for key, value in _connection(server).items()),
        "    step: 1m",
        commented("    history: 14d", "read at the first start; it pages nobody"),
        *_queries(draft_queries(Client(server))),
    ]
    return "\n".join(lines) + "\n" + _THE_REST


def _connection(server: Server) -> dict[str, Any]:
    parts = urlsplit(server.url)
    settings: dict[str, Any] = {"url": f"{parts.scheme}://{host_of(server.url)}{parts.path.rstrip('/')}"}
    if parts.username:
        settings["basic_auth"] = {"username": unquote(parts.username), "password": "${PROMETHEUS_PASSWORD}"}
    if server.bearer_token_file:
        settings["bearer_token_file"] = str(server.bearer_token_file)
    if server.headers:
        settings["headers"] = {
            name: value if name.lower() == _TENANT_HEADER else _variable(name) for name, value in server.headers.items()
        }
    if server.tls.ca_file:
        settings["tls"] = {"ca_file": str(server.tls.ca_file)}
    return settings


def _variable(header: str) -> str:
    return "${PROMETHEUS_" + re.sub(r"\W", "_", header).upper() + "}"


def _queries(draft: Draft) -> list[str]:
    series = sum(query.series for query in draft.queries)
    lines = [commented("    queries:", f"{series:,} series; drop those that you would not be woken for")]
    for query in draft.queries:
        meaning = printable(" ".join(query.meaning.split())[:_MAX_MEANING].rstrip("."))
        count = f"{query.series:,} series"
        lines += [
            f"      # {meaning} ({count})" if meaning else f"      # {count}",
            f"      - name: {inline(query.name)}",
            f"        expr: '{query.expr}'",
        ]
    if draft.left_out:
        lines.append(f"      # The server has {draft.left_out:,} more that could be watched.")
    return lines
