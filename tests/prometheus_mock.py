"""Prometheus' HTTP API on loopback, with samples and faults that a test sets."""

import contextlib
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        asked = dict(parse_qsl(url.query))
        server.requests.append((asked, self.headers))
        if url.path in server.pages:
            answer = 200, {"status": "success", "data": server.pages[url.path]}
        elif url.path == "/api/v1/query_range":
            answer = self._range(asked["query"], *(int(asked[name]) for name in ("start", "end", "step")))
        else:
            answer = 404, b"404 page not found"
        if server.faults:
            answer = server.faults.popleft()(answer[1])
        status, body, *headers = answer
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def _range(self, query, start, end, step):
        if (end - start) // step > 11_000:
            return 400, error("exceeded maximum resolution of 11,000 points per timeseries")
        if refusal := self.server.refuse(query, start, end):
            return refusal
        result = []
        for labels, samples in self.server.series.get(query, ()):
            values = [[time, str(samples[time])] for time in range(start, end + 1, step) if time in samples]
            if values:
                result.append({"metric": labels, "values": values})
        # The order of a reply's series is not defined.
        result = result[::-1] if len(self.server.requests) % 2 else result
        return 200, {"status": "success", "data": {"resultType": "matrix", "result": result}}

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.clock)

    def log_message(self, *arguments):
        pass


def error(words):
    return {"status": "error", "error": words}


@contextlib.contextmanager
def mock_prometheus(tls=None):
    """`series` has, for each query, pairs of labels and samples by time. Each of `faults` rewrites one reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.series, server.pages, server.requests, server.faults = {}, {}, [], deque()
        server.refuse = lambda query, start, end: None
        server.clock = None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
