"""A small read-only HTTP server on a thread of its own."""

import contextlib
import ipaddress
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from monitor.errors import InputError

_PRIVATE_HEADERS = (("Cache-Control", "no-store"), ("X-Frame-Options", "DENY"), ("X-Content-Type-Options", "nosniff"))


class Response(NamedTuple):
    body: bytes
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"


@contextlib.contextmanager
def serve(listen: str, routes: Mapping[str, Callable[[], Response]], private: bool = False) -> Iterator[str]:
    """Gives the server's URL, which has the port that it got.

    A `private` one on loopback answers only to loopback's names: a web page could otherwise point a name of its own
    at this machine, and read the answers through its visitor's browser.
    """
    host, _, port = listen.rpartition(":")

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if private and _is_loopback(address) and not _names_loopback(self.headers.get("Host", ""), host):
                response = Response(b"This page answers only to localhost\n", 403)
            else:
                response = routes.get(self.path.partition("?")[0], lambda: Response(b"Not found\n", 404))()
            with contextlib.suppress(ConnectionError):
                self.send_response(response.status)
                self.send_header("Content-Type", response.content_type)
                self.send_header("Content-Length", str(len(response.body)))
                for name, value in _PRIVATE_HEADERS if private else ():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except OSError as error:
        raise InputError(f"cannot listen on {listen}: {error.strerror}; choose another port, or 0 for any") from None
    address = str(server.server_address[0])
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="http", daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _names_loopback(host_header: str, own_name: str) -> bool:
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        return name in ("localhost", own_name.lower()) or _is_loopback(name)
    except ValueError:
        return False
