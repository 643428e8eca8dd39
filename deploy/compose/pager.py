"""Stands in for a pager: prints each alert that Alertmanager sends to HOST:PORT."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Pager(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
            labels = alert["labels"]
            print(alert["status"], labels["severity"], labels["alertname"], alert["annotations"]["summary"], flush=True)
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    host, _, port = sys.argv[1].rpartition(":")
    HTTPServer((host, int(port)), Pager).serve_forever()
