"""The report of a running monitor, served on an address of its own."""

import contextlib
import copy
import logging
import threading
import time
from collections.abc import Iterator

from monitor.pipeline.result import BatchResult
from monitor.report.page import Page
from monitor.report.recording import Recording
from monitor.report.render import content, document
from monitor.report.stream_page import stream_page
from monitor.runtime.counters import Counters
from monitor.runtime.live.status import Status
from monitor.server.http import Response, serve

log = logging.getLogger(__name__)

_HTML = "text/html; charset=utf-8"
_FRESH_SECONDS = 2.0


@contextlib.contextmanager
def serve_view(listen: str, status: Status) -> Iterator[None]:
    view = _View(status)
    status.observers.append(view.record)
    routes = {
        "/": lambda: Response(document(view.page(), live=True), content_type=_HTML),
        "/content": lambda: Response(content(view.page()), content_type=_HTML),
    }
    with serve(listen, routes, private=True) as url:
        log.info("The live view is at %s/", url)
        yield


class _View:
    """Scoring waits only while a copy is taken. The page is made from that copy, once for all its readers."""

    def __init__(self, status: Status) -> None:
        self._status, self._config = status, status.config
        self._recording, self._tally = Recording(self._config, live=True), Counters(self._config.alerts.threshold)
        self._recording_lock, self._page_lock = threading.Lock(), threading.Lock()
        self._page: Page | None = None
        self._stale_at = 0.0

    def record(self, result: BatchResult) -> None:
        with self._recording_lock:
            self._recording.record(result)
            self._tally.add(result)

    def page(self) -> Page:
        with self._page_lock:
            if not self._page or time.monotonic() >= self._stale_at:
                with self._recording_lock:
                    snapshot = self._recording.snapshot([shard.pipeline for shard in self._status.shards])
                    counters = copy.deepcopy(self._tally)
                self._page = stream_page(self._config, snapshot, counters, "Since this process started", live=True)
                self._stale_at = time.monotonic() + _FRESH_SECONDS
            return self._page
