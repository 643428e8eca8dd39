"""Posting JSON, for the sinks that speak HTTP."""

import asyncio
import contextlib
import logging
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from monitor.alerts.alert import json_line
from monitor.common.retry_after import retry_after_seconds
from monitor.config.connections import SinkSettings
from monitor.errors import RunError
from monitor.sinks.sink import Misconfigured, Refused, RetryLater, Sink, SinkContext

if TYPE_CHECKING:
    import httpx

_ABOUT_THE_ITEM = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)  # as is any 5xx
_BODY_SECONDS = 0.25

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and these are secrets


class HttpSink(Sink):
    """`timeout` bounds a whole exchange. A socket's own timeout starts again at each byte, so this uses asyncio's."""

    pages = True

    def __init__(self, settings: SinkSettings, context: SinkContext, url: str) -> None:
        import httpx  # here, since every command loads the sinks' settings, and few use this

        super().__init__(settings, context)
        self._url = url
        self._seconds = settings.timeout.total_seconds()
        self._client = httpx.AsyncClient(timeout=None, follow_redirects=False)  # a redirect makes the POST a GET
        self._loop = asyncio.Runner()

    def post(self, body: Any, headers: dict[str, str] | None = None) -> None:
        import httpx

        headers = {"Content-Type": "application/json"} | (headers or {})
        try:
            request = self._client.build_request("POST", self._url, content=json_line(body), headers=headers)
            response = self._loop.run(self._exchange(request))
        except TimeoutError:
            raise RunError(f"no answer in {self._seconds:g} s") from None
        except httpx.InvalidURL:
            raise Misconfigured("the URL is not valid") from None
        except httpx.HTTPError as error:
            raise RunError(f"{type(error).__name__}: {error}".removesuffix(": ")) from None
        _raise_for_status(response)

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._client.aclose())

    async def _exchange(self, request: "httpx.Request") -> "httpx.Response":
        import httpx

        async with asyncio.timeout(self._seconds):
            response = await self._client.send(request, stream=True)
        # The status says all. The body is read only so that the connection can be used again.
        with contextlib.suppress(TimeoutError, httpx.HTTPError):
            async with contextlib.aclosing(response), asyncio.timeout(_BODY_SECONDS):
                async for _ in response.aiter_raw():
                    pass
        return response


def _raise_for_status(response: "httpx.Response") -> None:
    import httpx

    if response.is_success:
        return
    status = response.status_code
    reason = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()  # the reply's own text may quote the URL
    if seconds := retry_after_seconds(response.headers.get("Retry-After")):
        raise RetryLater(reason, seconds)
    if status in _ABOUT_THE_ITEM:
        raise Refused(reason)
    if status in _TRANSIENT or response.is_server_error:
        raise RunError(reason)
    raise Misconfigured(reason)
