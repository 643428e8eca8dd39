"""A small read-only HTTP server on a thread of its own."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

from monitor.errors import InputError


class Response(NamedTuple):
    body: bytes
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"


@contextlib.contextmanager
def serve(listen: str, routes: Mapping[str, Callable[[], Response]]) -> Iterator[str]:
    """Gives the server's URL, which has the port that it got."""
    host, _, port = listen.rpartition(":")

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            response = routes.get(self.path.partition("?")[0], lambda: Response(b"Not found\n", 404))()
            with contextlib.suppress(ConnectionError):
                self.send_response(response.status)
                self.send_header("Content-Type", response.content_type)
                self.send_header("Content-Length", str(len(response.body)))
                self.end_headers()
                self.wfile.write(response.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except OSError as error:
        raise InputError(f"cannot listen on {listen}: {error.strerror}; choose another port, or 0 for any") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="http", daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()
