"""All that a running monitor serves. Each of its addresses shows a part of the one application."""

import contextlib
import logging
from collections.abc import Iterator

from fastapi import APIRouter, FastAPI

from monitor.runtime.live.status import Status
from monitor.server.endpoints import health_routes, metrics_routes
from monitor.server.http import host_of, serve
from monitor.server.live_view import view_routes

log = logging.getLogger(__name__)


@contextlib.contextmanager
def serving(status: Status) -> Iterator[None]:
    config = status.config
    with contextlib.ExitStack() as stack:
        operations = application(health_routes(status), metrics_routes(status))
        log.info("Serving %s/metrics", stack.enter_context(serve(config.metrics.listen, operations)))
        if listen := config.view.listen:
            view = application(view_routes(status, host_of(listen)))
            log.info("The live view is at %s/", stack.enter_context(serve(listen, view)))
        yield


def application(*routers: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for routes in routers:
        app.include_router(routes)
    return app
