"""`/metrics`, `/healthz` and `/readyz`."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest

from monitor.runtime.live.status import Status
from monitor.server.collector import Collector
from monitor.server.http import Response, serve

log = logging.getLogger(__name__)

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_REST = 10  # times as long as the page took to write


class Page:
    """Scrapes share the interpreter with scoring, so those that crowd in are given the page that was just written."""

    def __init__(self, status: Status) -> None:
        self._registry = CollectorRegistry()
        self._registry.register(Collector(status))
        self._writing = threading.Lock()
        self._body = b""
        self._good_until = 0.0

    def get(self) -> Response:
        with self._writing:
            if time.monotonic() >= self._good_until:
                started = time.thread_time()
                self._body = generate_latest(self._registry)
                self._good_until = time.monotonic() + _REST * (time.thread_time() - started)
            return Response(self._body, content_type=_TEXT_FORMAT)


@contextlib.contextmanager
def serve_metrics(listen: str, status: Status) -> Iterator[None]:
    routes = {
        "/metrics": Page(status).get,
        "/healthz": lambda: Response(b"ok\n") if status.healthy else Response(b"the scoring loop is stuck\n", 503),
        "/readyz": lambda: Response(b"ok\n") if status.ready else Response(b"starting\n", 503),
    }
    with serve(listen, routes) as url:
        log.info("Serving %s/metrics", url)
        yield
