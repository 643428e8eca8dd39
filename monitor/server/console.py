"""The console: a page with no data in it, and the parts that its script fetches with the token."""

from functools import cache
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from monitor.presets.registry import preset_of
from monitor.report.console_pages import incident_page, queue_page
from monitor.report.render import console_document, content
from monitor.runtime.live.queue import search
from monitor.runtime.live.status import Status
from monitor.server.api.incidents import Filters, in_full, queues
from monitor.server.live_view import PRIVATE

_MAX_MEMBERS = 200


def console_routes(status: Status) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    document = cache(console_document)

    @routes.get("/")
    def whole() -> HTMLResponse:
        return HTMLResponse(document(preset_of(status.config).label_words), headers=PRIVATE)

    @routes.get("/console/queue")
    def queue(filters: Filters, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> HTMLResponse:
        if not filters.search:
            filters = filters._replace(group=search.NO_GROUP)  # a group stands for its members
        incidents, total = search.page(queues(status), filters, 0, limit)
        page = queue_page(status.config, incidents, total)
        page.kind = status.config.name
        return HTMLResponse(content(page), headers=PRIVATE)

    @routes.get("/console/incidents/{incident}")
    def one(incident: str) -> HTMLResponse:
        members = search.page(queues(status), search.Filters("all", group=incident), 0, _MAX_MEMBERS)
        return HTMLResponse(content(incident_page(status.config, in_full(status, incident), *members)), headers=PRIVATE)

    return routes
