"""One request to the server, and what its failure means."""

import contextlib
import json
import logging
import re
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from monitor.common.masking import mask
from monitor.common.retry_after import retry_after_seconds
from monitor.common.wording import duration, printable
from monitor.config.secrets import host_of, redact
from monitor.errors import InputError, RunError
from monitor.sources.limits import MIB
from monitor.sources.prometheus.settings import Server, Tls

MAX_REPLY_BYTES = 128 * MIB

_MAX_QUOTED = 300  # characters of the server's own words
# The servers differ in their status codes, and tell these causes apart only in words.
_ABOUT_SIZE = re.compile(r"too many|too large|exceed|more than|timeout|timed out", re.IGNORECASE)
_ABOUT_MATCHING = re.compile(r"duplicate|many-to-many|multiple matches|same labelset", re.IGNORECASE)
_ABOUT_SYNTAX = re.compile(r"parse error|cannot parse|unparsed data|unknown func", re.IGNORECASE)

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, which may hold a password


class Unavailable(RunError):
    """The same request may succeed later."""

    retry_after = 0.0
    """The seconds that the server asked for."""


class Unreachable(Unavailable):
    """No connection could be made."""


class TooLarge(Unavailable):
    """A request for fewer steps may succeed."""


class Unanswerable(RunError):
    """The query has no answer at one of the steps, as when a join finds two partners for a series."""


class Rejected(InputError):
    """The config is wrong: the URL, the credentials or the query."""


class Client:
    def __init__(self, server: Server) -> None:
        self.name = f"Prometheus at {host_of(server.url)}"
        self.has_answered = False
        self._server = server
        self._clock_lead = 0.0
        self._http: httpx.Client | None = None

    def now(self) -> float:
        """By the slower of the two clocks. Asked about its own future, a server repeats its last samples."""
        return time.time() - self._clock_lead

    def get(self, path: str, parameters: Mapping[str, Any], subject: str) -> bytes:
        """The body of a reply. `subject` says in errors what was asked for."""
        sent_at = time.time()
        try:
            with self._send(path, parameters) as response:
                body = self._read(response, subject)
        except httpx.HTTPError as error:
            self._http = None  # a certificate may have been renewed
            raise self._no_reply(error, subject) from None
        except httpx.InvalidURL:
            raise Rejected("the source's url is not valid") from None
        except UnicodeError:
            raise Rejected("the source's bearer_token_file must hold ASCII text") from None
        except OSError as error:
            raise Rejected(f"a file for logging in to {self.name} cannot be read: {error}") from None
        if response.status_code != 200:
            raise self._failure(response, body, subject)
        self.has_answered = True
        with contextlib.suppress(KeyError, ValueError):
            latest_there = parsedate_to_datetime(response.headers["Date"]).timestamp() + 1  # it has whole seconds
            self._clock_lead = max(0.0, sent_at - latest_there)
        return body

    def _send(self, path: str, parameters: Mapping[str, Any]) -> contextlib.AbstractContextManager[httpx.Response]:
        server = self._server
        headers = httpx.Headers(server.headers)
        token = server.bearer_token_file.read_text() if server.bearer_token_file else server.bearer_token
        if token:
            headers["Authorization"] = f"Bearer {''.join(token.split())}"
        login = server.basic_auth
        self._http = self._http or httpx.Client(verify=_tls_context(server.tls))
        return self._http.stream(
            "GET",
            f"{server.url.rstrip('/')}/api/v1/{path}",
            params=parameters,
            headers=headers,
            auth=(login.username, login.password) if login else None,
            timeout=server.timeout.total_seconds(),
            follow_redirects=False,  # which would carry the headers to another host
        )

    def _read(self, response: httpx.Response, subject: str) -> bytes:
        chunks = []
        size = 0
        for chunk in response.iter_bytes():
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise TooLarge(f"{self.name} answers {subject} with more than {MAX_REPLY_BYTES // MIB} MiB")
        return b"".join(chunks)

    def _no_reply(self, error: httpx.HTTPError, subject: str) -> Exception:
        if isinstance(error, httpx.ReadTimeout):
            waited = duration(self._server.timeout.total_seconds())
            return TooLarge(f"{self.name} did not answer {subject} within {waited}")
        cause = _root_cause(error)
        words = quoted(getattr(cause, "strerror", None) or type(cause).__name__)
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):  # which is a dropped connection
            return Rejected(f"TLS with {self.name} failed: {words}. See the source's tls")
        kind = Unreachable if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else Unavailable
        return kind(f"{self.name} cannot be read: {words}")

    def _failure(self, response: httpx.Response, body: bytes, subject: str) -> Exception:
        status = response.status_code
        words = _words_of(body)
        message = f"{self.name} answers {subject} with HTTP {status}: {quoted(words or response.reason_phrase)}"
        if status in (401, 403):
            return Rejected(f"{message}. See the source's basic_auth, bearer_token and headers")
        if status in (404, 405) or response.is_redirect:
            return Rejected(f"{message}. The source's url is what stands before /api/v1")
        if _ABOUT_SYNTAX.search(words):
            return Rejected(message)
        if _ABOUT_MATCHING.search(words):
            return Unanswerable(message)
        if status != 429 and (status in (413, 504) or _ABOUT_SIZE.search(words)):
            return TooLarge(message)
        if status == 400:
            return Rejected(message)
        failure = Unavailable(message)
        failure.retry_after = retry_after_seconds(response.headers.get("Retry-After"))
        return failure


def quoted(words: str) -> str:
    """A server's words, fit for a log or an alert."""
    return printable(mask(redact(" ".join(words.split())))[:_MAX_QUOTED].rstrip("."))


def _words_of(body: bytes) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        # VictoriaMetrics quotes the query first, whose own words must not pass for the cause.
        return str(json.loads(body)["error"]).rpartition("cannot execute query: ")[2]
    text = body[:4096].decode(errors="replace")
    return "" if text.lstrip().startswith("<") else text


def _tls_context(tls: Tls) -> ssl.SSLContext:
    try:
        if tls.ca_file and not tls.insecure_skip_verify:
            context = ssl.create_default_context(cafile=tls.ca_file)
        else:
            context = httpx.create_ssl_context(verify=not tls.insecure_skip_verify)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file)
    except OSError as error:  # which does not say of which file
        files = " or ".join(str(each) for each in (tls.ca_file, tls.cert_file, tls.key_file) if each)
        raise Rejected(f"{files or 'SSL_CERT_FILE'} cannot be used for TLS: {error.strerror}") from None
    return context


def _root_cause(error: BaseException) -> BaseException:
    """The outer errors may quote the URL, which may hold a password."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
