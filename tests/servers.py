"""Servers on loopback, and waiting for them."""

import contextlib
import json
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families


def wait_for(condition, seconds=60):
    """The condition's first true value. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(requests.ConnectionError):
            if found := condition():
                return found
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def metric(address, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(requests.get(f"http://{address}/metrics", timeout=30).text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def program(*names):
    """The path of an installed program; the test is skipped without it."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def http_server():
    """Keeps what is posted in `posts`, serves `pages` as JSON, and fails while `status` says so."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), server.status
            (server.posts if status == 200 else server.refused).append(body)
            self._answer(status, {})

        def do_GET(self):
            if server.status != 200:
                server.refused.append(self.path)
                self._answer(server.status, {})
            else:
                page = server.pages.get(self.path.partition("?")[0])
                self._answer(*((404, server.absent) if page is None else (200, page)))

        def _answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.status, server.posts, server.refused, server.pages, server.absent = 200, [], [], {}, {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
