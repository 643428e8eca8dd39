"""Posting JSON, for the sinks that speak HTTP."""

from datetime import timedelta
from typing import Any

from monitor.errors import RunError
from monitor.sinks.sink import Refused

_ABOUT_THE_CONTENT = (400, 413, 422)


class JsonPoster:
    def __init__(self, url: str, timeout: timedelta) -> None:
        import requests  # here, since every command loads the sinks' settings, and few use this

        self._url, self._seconds = url, timeout.total_seconds()
        self._session = requests.Session()

    def post(self, body: Any, headers: dict[str, str] | None = None) -> None:
        # The library's errors quote the URL, which is a secret. A redirect would turn the POST into a GET.
        try:
            response = self._session.post(
                self._url, json=body, headers=headers, timeout=self._seconds, allow_redirects=False
            )
        except OSError as error:
            raise RunError(type(error).__name__) from None
        if response.status_code in _ABOUT_THE_CONTENT:
            raise Refused(f"HTTP {response.status_code}")
        if not 200 <= response.status_code < 300:
            raise RunError(f"HTTP {response.status_code}")
