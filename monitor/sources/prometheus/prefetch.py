"""Fetches the next page while the last one is scored."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait

from monitor.sources.prometheus.pages import Page

_TICK_SECONDS = 0.1


def prefetched(pages: Iterator[Page]) -> Iterator[Page | None]:
    """The same pages, with a None after each tick that brought none."""
    coming = _next_of(pages)
    while True:
        if not wait([coming], _TICK_SECONDS).done:
            yield None
            continue
        page = coming.result()
        if page is None:
            return
        coming = _next_of(pages)
        yield page


def _next_of(pages: Iterator[Page]) -> Future[Page | None]:
    """An executor's thread would keep the process alive for as long as a request hangs."""
    coming: Future[Page | None] = Future()

    def fetch() -> None:
        try:
            coming.set_result(next(pages, None))
        except Exception as error:
            coming.set_exception(error)

    threading.Thread(target=fetch, name="prometheus", daemon=True).start()
    return coming
