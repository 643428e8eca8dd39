"""`/metrics`, `/healthz` and `/readyz`."""

import threading
import time

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, generate_latest

from monitor.runtime.live.status import Status
from monitor.server.collector import Collector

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

    def get(self) -> PlainTextResponse:
        with self._writing:
            if time.monotonic() >= self._good_until:
                started = time.thread_time()
                self._body = generate_latest(self._registry)
                self._good_until = time.monotonic() + _REST * (time.thread_time() - started)
            return PlainTextResponse(self._body, media_type=_TEXT_FORMAT)


def metrics_routes(status: Status) -> APIRouter:
    routes = APIRouter(tags=["operations"], default_response_class=PlainTextResponse)
    page = Page(status)

    @routes.get("/metrics")
    def metrics() -> PlainTextResponse:
        """Prometheus' text format."""
        return page.get()

    return routes


def health_routes(status: Status) -> APIRouter:
    routes = APIRouter(tags=["operations"], default_response_class=PlainTextResponse)

    @routes.get("/healthz", responses={503: {"description": "The scoring loop is stuck."}})
    async def health() -> PlainTextResponse:
        return PlainTextResponse("ok\n") if status.healthy else PlainTextResponse("the scoring loop is stuck\n", 503)

    @routes.get("/readyz", responses={503: {"description": "It cannot take events yet."}})
    async def readiness() -> PlainTextResponse:
        if status.ready:
            return PlainTextResponse("ok\n")
        return PlainTextResponse(f"{status.unready_because}\n", 503)

    return routes
