"""Who may call: only with the token, never from another origin, and with a body of bounded size."""

import hmac
import logging
from collections.abc import Collection, Mapping
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.config.connections import local_folder
from monitor.config.schema import Config
from monitor.runtime.live.status import Status
from monitor.server.api.problems import Problem, refusal
from monitor.state.secret_file import read_or_make

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 4 << 20
_TOO_LARGE = f"the body is larger than {MAX_BODY_BYTES >> 20} MiB"
_TOKEN_FILE = "api-token"


def api_token(config: Config) -> str:
    """The config's, or else one that is made once and kept in a file."""
    assert config.api is not None
    if config.api.token:
        return config.api.token.get_secret_value()
    folder = local_folder(config.state_dir or ".") or Path()
    path = folder / _TOKEN_FILE
    token = read_or_make(path, "api.token")
    log.info("The API's token is in %s", path)
    return token


class Access:
    """Middleware, so that a refused request is never read, and no route can be left open by mistake."""

    def __init__(self, app: ASGIApp, status: Status, token: str, open_paths: Collection[str]) -> None:
        self._app = app
        self._status = status
        self._open_paths = open_paths
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if refused := self._refused(scope, headers):
            code, detail = refused
            await refusal(self._status, code, Problem(detail=detail))(scope, receive, send)
        else:
            await self._app(scope, _bounded(receive) if b"transfer-encoding" in headers else receive, send)

    def _refused(self, scope: Scope, headers: Mapping[bytes, bytes]) -> tuple[int, str] | None:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        has_token = scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), self._token)
        if not has_token and scope["path"] not in self._open_paths:
            return 401, "send the token, as Authorization: Bearer TOKEN"
        if scope["method"] != "GET" and _is_from_another_origin(headers):
            return 403, "nothing can be changed from another origin"
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def _is_from_another_origin(headers: Mapping[bytes, bytes]) -> bool:
    """A browser's own word comes first, since a proxy may have rewritten the host."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


def _bounded(receive: Receive) -> Receive:
    """For a body that does not state its length."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
