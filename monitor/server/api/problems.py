"""How the API says no: one JSON shape, which never repeats what was sent."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from monitor.common.masking import mask
from monitor.errors import InputError, RunError
from monitor.runtime.live.inbox import BadEvent, Conflict
from monitor.runtime.live.status import Status

REFUSED = (HTTPException, RequestValidationError, InputError, RunError)
"""The errors that a caller is told of."""

_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "A browser sent it from another origin.",
    404: "There is no such thing.",
    409: "An id was taken before, and its answer is not kept. The request's other events were taken.",
    413: "The request is too large.",
    422: "The request is not valid, and nothing of it was taken.",
    503: "The monitor is starting, stopping, standing by or overloaded. Send it again.",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    detail: str
    field: str | None = Field(default=None, description="The field or parameter at fault.")
    index: int | None = Field(default=None, description="The place of the event at fault in the request, from 0.")
    reason: str | None = Field(default=None, description="As for a record that is set aside, such as `bad_time`.")


def documented(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem, "description": _MEANINGS[code]} for code in codes}


def refusal(status: Status, code: int, problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    status.api_refusals[str(code)] += 1
    content = problem.model_dump(exclude_none=True) | {"detail": mask(problem.detail)}
    return JSONResponse(content, code, headers or _HEADERS.get(code))


def refusal_of(error: Exception, status: Status) -> Response:
    return refusal(status, *_described(error), error.headers if isinstance(error, HTTPException) else None)


def handle_problems(app: FastAPI, status: Status) -> None:
    async def refuse(request: Request, error: Exception) -> Response:
        return refusal_of(error, status)

    for kind in REFUSED:
        app.add_exception_handler(kind, refuse)


def _described(error: Exception) -> tuple[int, Problem]:
    match error:
        case HTTPException():
            return error.status_code, Problem(detail=error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            field = mask(".".join(map(str, first["loc"][1:])))
            if first["type"] == "json_invalid" or not field:
                return 422, Problem(detail="the body must be a JSON object, with Content-Type: application/json")
            return 422, Problem(detail=f"{field}: {first['msg']}", field=field)
        case BadEvent():
            detail = f"event {error.index}: {error}"
            return 422, Problem(detail=detail, field=error.field, index=error.index, reason=error.reason)
        case Conflict():
            return 409, Problem(detail=str(error))
        case InputError():
            return 422, Problem(detail=str(error))
    return 503, Problem(detail=str(error))
