"""All that a running monitor serves."""

import contextlib
from collections.abc import Iterator

from monitor.runtime.live.status import Status
from monitor.server.endpoints import serve_metrics
from monitor.server.live_view import serve_view


@contextlib.contextmanager
def serving(status: Status) -> Iterator[None]:
    config = status.config
    with contextlib.ExitStack() as stack:
        stack.enter_context(serve_metrics(config.metrics.listen, status))
        if config.view.listen:
            stack.enter_context(serve_view(config.view.listen, status))
        yield
