"""The queue, and verdicts."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool

from monitor.alerts.alert import Kind
from monitor.runtime.live import audit
from monitor.runtime.live.inbox import Verdict
from monitor.runtime.live.queue import search
from monitor.runtime.live.queue.incident_queue import IncidentQueue
from monitor.runtime.live.status import Status
from monitor.server.api import models
from monitor.server.api.asking import analyst, carried_out, held_states, masked
from monitor.server.api.problems import documented


async def _filters(
    status: Literal["open", "resolved", "all"] = "open",
    severity: Literal["any", models.Severity] = "any",
    kind: Literal["any", Kind] = "any",
    verdict: Literal["any", "none", models.VerdictName] = "any",
    group: Annotated[str, Query(description="A group's id for its members, or `none` to leave members out.")] = "any",
    words: Annotated[str, Query(alias="search", max_length=200, description="Words that must all be found.")] = "",
    order: Annotated[
        Literal["priority", "newest"], Query(description="Priority is severity, and then score.")
    ] = "priority",
) -> search.Filters:
    return search.Filters(status, severity, kind, verdict, group, words, order)


Filters = Annotated[search.Filters, Depends(_filters)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]


def queues(status: Status) -> list[IncidentQueue]:
    return [view.queue for view in held_states(status) if view.queue]


def in_full(status: Status, incident: str) -> search.Incident:
    if found := search.in_full(queues(status), incident):
        return found
    raise _no_such_incident()


def incident_routes(status: Status) -> APIRouter:
    routes = APIRouter(prefix="/v1/incidents", tags=["incidents"], responses=documented(401, 422, 503))

    @routes.get("", response_model=models.IncidentPage)
    def list_incidents(filters: Filters, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Any:
        """Those of the states that this worker holds."""
        incidents, total = search.page(queues(status), filters, offset, limit)
        following = offset + limit
        return {"incidents": incidents, "total": total, "next_offset": following if following < total else None}

    @routes.get("/{incident}", response_model=models.IncidentInFull, responses=documented(404))
    def get_incident(incident: str) -> Any:
        return in_full(status, incident)

    @routes.post("/{incident}/verdict", response_model=models.Verdict, responses=documented(400, 403, 404, 413))
    async def give_verdict(incident: str, given: models.NewVerdict, request: Request) -> Any:
        """Ends the incident, and labels its flagged events. It answers once that is durable."""
        if not await run_in_threadpool(lambda: any(queue.has(incident) for queue in queues(status))):
            raise _no_such_incident()
        config = status.config
        note = masked(given.note or "", config)
        by = analyst(request, given.by, config)
        verdict = Verdict(incident, given.verdict, note, by, audit.now())
        await carried_out(verdict, status)
        return verdict

    return routes


def _no_such_incident() -> HTTPException:
    return HTTPException(404, "there is no such incident in this worker's queue")
