"""`/metrics`, `/healthz` and `/readyz`."""

import contextlib
import logging
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest

from monitor.telemetry.collector import Collector
from monitor.telemetry.server import Response, serve
from monitor.telemetry.status import Status

log = logging.getLogger(__name__)

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@contextlib.contextmanager
def serve_metrics(listen: str, status: Status) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(Collector(status))
    routes = {
        "/metrics": lambda: Response(generate_latest(registry), content_type=_TEXT_FORMAT),
        "/healthz": lambda: Response(b"ok\n") if status.healthy else Response(b"the scoring loop is stuck\n", 503),
        "/readyz": lambda: Response(b"ok\n") if status.ready else Response(b"starting\n", 503),
    }
    with serve(listen, routes) as url:
        log.info("Serving %s/metrics", url)
        yield
