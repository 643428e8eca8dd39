"""The report of a running monitor, served on an address of its own."""

import copy
import ipaddress
import threading
import time
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.result import BatchResult
from monitor.report.page import Page
from monitor.report.recording import Recording
from monitor.report.render import content, document
from monitor.report.stream_page import stream_page
from monitor.runtime.counters import Counters
from monitor.runtime.live.status import Reload, Status

PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}
"""The headers of a page that shows keys."""

_FRESH_SECONDS = 2.0


def view_routes(status: Status, own_name: str) -> APIRouter:
    """It has no token, so on loopback it answers only to loopback's names.

    A web page could otherwise point a name of its own at this machine, and read it through its visitor's browser.
    """
    view = _View(status)
    status.observers.append(view.record)
    status.on_reload.append(view.follow)
    status.on_take_up.append(view.take_up)
    status.on_hand_over.append(view.hand_over)

    async def refuse_other_names(request: Request) -> None:
        listens_on_loopback = _is_loopback(request.scope["server"][0])
        if listens_on_loopback and not _names_loopback(request.headers.get("Host", ""), own_name):
            raise HTTPException(403, "This page answers only to localhost")

    routes = APIRouter(dependencies=[Depends(refuse_other_names)], include_in_schema=False)

    @routes.get("/")
    def whole() -> HTMLResponse:
        return HTMLResponse(document(view.page(), live=True), headers=PRIVATE)

    @routes.get("/content")
    def refreshed() -> HTMLResponse:
        return HTMLResponse(content(view.page()), headers=PRIVATE)

    return routes


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _names_loopback(host_header: str, own_name: str) -> bool:
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        return name in ("localhost", own_name.lower()) or _is_loopback(name)
    except ValueError:
        return False


class _View:
    """Scoring waits only while a copy is taken. The page is made from that copy, once for all its readers."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._recording = Recording(status.config, live=True)
        self._counters = Counters(status.config.alerts.threshold)
        self._recording_lock = threading.Lock()
        self._page_lock = threading.Lock()
        self._page: Page | None = None
        self._stale_at = 0.0

    def record(self, result: BatchResult) -> None:
        with self._recording_lock:
            self._recording.record(result)
            self._counters.add(result)

    def take_up(self, pipeline: Pipeline) -> None:
        with self._recording_lock:
            self._recording.take_up(pipeline)

    def hand_over(self, pipeline: Pipeline) -> None:
        with self._recording_lock:
            self._recording.hand_over(pipeline)

    def follow(self, reload: Reload) -> None:
        """Other watches or detectors give other series, so those start over."""
        with self._recording_lock:
            if reload.error:
                return
            self._recording.configure(self._status.config)
            self._counters.threshold = self._status.config.alerts.threshold
            if any(key.startswith(("buckets", "detectors")) for key in reload.changed):
                self._recording.begin(by_time=False)
                for shard in self._status.shards:
                    self._recording.take_up(shard.pipeline)

    def page(self) -> Page:
        with self._page_lock:
            if not self._page or time.monotonic() >= self._stale_at:
                with self._recording_lock:
                    snapshot = self._recording.snapshot([shard.pipeline for shard in self._status.shards])
                    counters = copy.deepcopy(self._counters)
                config = self._status.config
                self._page = stream_page(config, snapshot, counters, "Since this process started", live=True)
                self._stale_at = time.monotonic() + _FRESH_SECONDS
            return self._page
