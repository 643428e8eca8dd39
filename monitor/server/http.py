"""Serves an application at one address, with uvicorn on a thread of its own."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from monitor.errors import InputError

_BACKLOG = 2048
_KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's 60, so that it never reuses a connection that has just closed
_LAST_ANSWERS_SECONDS = 2


def host_of(listen: str) -> str:
    return listen.rpartition(":")[0]


@contextlib.contextmanager
def serve(listen: str, application: ASGIApp) -> Iterator[str]:
    """Gives the server's URL, which has the port that it got."""
    settings = uvicorn.Config(
        application,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_LAST_ANSWERS_SECONDS,
    )
    settings.load()
    server = uvicorn.Server(settings)
    with _bound(listen) as listener:
        url = f"http://{host_of(listen)}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _bound(listen: str) -> socket.socket:
    host, _, port = listen.rpartition(":")
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        address = (host.strip("[]"), int(port))
        return socket.create_server(address, family=family, backlog=_BACKLOG, dualstack_ipv6=is_ipv6)
    except OSError as error:
        raise InputError(f"cannot listen on {listen}: {error.strerror}; choose another port, or 0 for any") from None
