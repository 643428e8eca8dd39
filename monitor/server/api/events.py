"""`POST /v1/events`."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from monitor.config.fields import Fields
from monitor.errors import InputError
from monitor.runtime.live.inbox import BadEvent, Posted
from monitor.runtime.live.status import Status
from monitor.server.api.asking import outcome_of
from monitor.server.api.models import Decision
from monitor.server.api.problems import documented

MAX_EVENTS = 10_000  # in a request


def event_routes(status: Status) -> APIRouter:
    routes = APIRouter(tags=["decisions"])
    is_inline, inbox = status.config.source.is_inline, status.inbox

    # The body is not given to pydantic: what makes an event usable is the decoder's to say, as for any source.
    @routes.post(
        "/v1/events",
        response_model=Decision | list[Decision],
        responses=documented(400, 401, 403, 409, 413, 422, 503),
        openapi_extra={"requestBody": _request_body(status.config.fields)},
        include_in_schema=is_inline,
    )
    async def decide(request: Request) -> Response:
        """Score and learn one event, or an array of them in order. An id that was taken gets its first answer."""
        if not is_inline:
            raise HTTPException(404, "this monitor reads its own source; to post events, set `source: http`")
        inbox.check_room(0)  # so that overload costs no parsing
        given = await _parsed(request)
        events = given if isinstance(given, list) else [given]
        _check(events)
        answers = await outcome_of(lambda reply: inbox.post(Posted(events, reply))) if events else []
        body = b"[%b]" % b",".join(answers) if isinstance(given, list) else answers[0]
        return Response(body, media_type="application/json")

    return routes


async def _parsed(request: Request) -> Any:
    try:
        body = await request.body()
    except ClientDisconnect:
        raise HTTPException(400, "the body is cut off") from None
    try:
        return from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InputError(f"the body is not valid JSON: {error}") from None


def _check(events: list[Any]) -> None:
    if len(events) > MAX_EVENTS:
        raise HTTPException(413, f"a request may hold {MAX_EVENTS:,} events, and this has {len(events):,}")
    for index, event in enumerate(events):
        if not isinstance(event, dict):
            raise BadEvent(index, None, "not_an_object", "an event must be a JSON object")


def _request_body(fields: Fields) -> dict[str, Any]:
    example: dict[str, object] = dict.fromkeys(fields.text_columns, "a1") | dict.fromkeys(fields.values, 12.5)
    if fields.time:
        example[fields.time] = "2026-03-02T10:15:00Z"
    event = {
        "type": "object",
        "description": "It needs its time, its key and a value. Numbers may come as text. Other fields are ignored.",
        "properties": {name: {} for name in fields.columns},
        "examples": [example],
    }
    schema = {"anyOf": [event, {"type": "array", "items": event, "maxItems": MAX_EVENTS}]}
    return {"required": True, "content": {"application/json": {"schema": schema}}}
