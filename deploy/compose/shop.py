"""A made-up shop for Prometheus to scrape. Each half hour, one of its zones all but fails for three minutes."""

import itertools
import sys
import time

import numpy as np
from prometheus_client import Counter, start_http_server

SERVICES = {"search": 400, "catalogue": 250, "basket": 120, "checkout": 60, "login": 80}  # requests a second
ZONES = ("a", "b", "c")
CYCLE_SECONDS, OUTAGE = 1800, range(1200, 1380)

requests = Counter("http_requests", "Requests that were answered.", ["service", "zone"])
host, _, port = sys.argv[1].rpartition(":")
start_http_server(int(port), host)
random, started = np.random.default_rng(), time.monotonic()
for tick in itertools.count():
    for (service, rate), zone in itertools.product(SERVICES.items(), ZONES):
        is_down = zone == "b" and tick // 10 % CYCLE_SECONDS in OUTAGE
        requests.labels(service, zone).inc(random.poisson(rate / 10 * (0.1 if is_down else 1)))
    time.sleep(max(started + (tick + 1) / 10 - time.monotonic(), 0))
