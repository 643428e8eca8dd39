"""All that a running monitor serves. Each of its addresses shows a part of the one application."""

import contextlib
import logging
from collections.abc import Collection, Iterator

from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp

from monitor.pipeline.versions import release
from monitor.runtime.live.status import Status
from monitor.server.api.access import Access, api_token
from monitor.server.api.events import PostedEvents, event_routes
from monitor.server.api.incidents import incident_routes
from monitor.server.api.lists import list_routes
from monitor.server.api.problems import handle_problems
from monitor.server.console import console_routes
from monitor.server.endpoints import health_routes, metrics_routes
from monitor.server.http import host_of, serve
from monitor.server.live_view import view_routes

log = logging.getLogger(__name__)

_WITHOUT_A_TOKEN = ("/healthz", "/readyz", "/openapi.json", "/")  # the console's page holds no data


@contextlib.contextmanager
def serving(status: Status) -> Iterator[str | None]:
    """Gives the URL of the API, if that is on."""
    config = status.config
    api_url = None
    with contextlib.ExitStack() as stack:
        listen = config.metrics.listen
        shares_its_address = config.api and config.api.listen == listen and not listen.endswith(":0")
        if config.api:
            open_paths = (*_WITHOUT_A_TOKEN, "/metrics") if shares_its_address else _WITHOUT_A_TOKEN
            api_url = stack.enter_context(serve(config.api.listen, whole_application(status, open_paths)))
            log.info("The API and the console are at %s/", api_url)
        if not shares_its_address:
            operations = application(health_routes(status), metrics_routes(status))
            log.info("Serving %s/metrics", stack.enter_context(serve(listen, operations)))
        if config.view.listen:
            view = application(view_routes(status, host_of(config.view.listen)))
            log.info("The live view is at %s/", stack.enter_context(serve(config.view.listen, view)))
        yield api_url


def application(*routers: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for routes in routers:
        app.include_router(routes)
    return app


def whole_application(status: Status, open_paths: Collection[str]) -> ASGIApp:
    app = FastAPI(
        title="anomaly-monitor",
        version=release(),
        docs_url=None,  # its page would load scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for routes in (event_routes, incident_routes, list_routes, console_routes, health_routes, metrics_routes):
        app.include_router(routes(status))
    handle_problems(app, status)
    _document_the_token(app, open_paths)
    routed = PostedEvents(app, status) if status.config.source.is_inline else app
    return Access(routed, status, api_token(status.config), open_paths)


def _document_the_token(app: FastAPI, open_paths: Collection[str]) -> None:
    document = app.openapi()  # which the application keeps
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in open_paths else [{"token": []}]
