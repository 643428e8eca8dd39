"""`POST /v1/events`."""

from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic_core import from_json
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.config.fields import Fields
from monitor.errors import InputError
from monitor.runtime.live.inbox import BadEvent, Inbox, Posted
from monitor.runtime.live.status import Status
from monitor.server.api.asking import outcome_of
from monitor.server.api.models import Decision
from monitor.server.api.problems import REFUSED, documented, refusal_of

MAX_EVENTS = 10_000  # in a request
_PATH = "/v1/events"


class PostedEvents:
    """Answers this one route in plain ASGI, since FastAPI's layers would more than double the cost of a request."""

    def __init__(self, app: ASGIApp, status: Status) -> None:
        self._app = app
        self._status = status

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != _PATH or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        try:
            body = await _decide(receive, self._status.inbox)
        except REFUSED as error:
            await refusal_of(error, self._status)(scope, receive, send)
            return
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def event_routes(status: Status) -> APIRouter:
    routes = APIRouter(tags=["decisions"])

    # The body is not given to pydantic: what makes an event usable is the decoder's to say, as for any source.
    @routes.post(
        _PATH,
        response_model=Decision | list[Decision],
        responses=documented(400, 401, 403, 409, 413, 422, 503),
        openapi_extra={"requestBody": _request_body(status.config.fields)},
        description="Score and learn one event, or an array of them in order. A retried id gets its first answer.",
        include_in_schema=status.config.source.is_inline,
    )
    async def decide() -> None:
        """Reached only without `PostedEvents`."""
        raise HTTPException(404, "this monitor reads its own source; to post events, set `source: http`")

    return routes


async def _decide(receive: Receive, inbox: Inbox) -> bytes:
    inbox.check_room(0)  # so that overload costs no parsing
    body = await _body(receive)
    try:
        given = from_json(body, cache_strings="keys")
    except ValueError as error:
        raise InputError(f"the body is not valid JSON: {error}") from None
    events = given if isinstance(given, list) else [given]
    _check(events)
    answers = await outcome_of(lambda reply: inbox.post(Posted(events, reply))) if events else []
    return b"[%b]" % b",".join(answers) if isinstance(given, list) else answers[0]


async def _body(receive: Receive) -> bytes:
    parts = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "the body is cut off")
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)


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
    schema = {"anyOf": [event, {"type": "array", "items": event, "description": f"At most {MAX_EVENTS:,}."}]}
    return {"required": True, "content": {"application/json": {"schema": schema}}}
