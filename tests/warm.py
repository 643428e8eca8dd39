"""Compiles the kernels in two halves at once, so that the tests' workers do not each compile them all."""

from concurrent.futures import ProcessPoolExecutor

import monitor
from detectors.forecast import Outlook
from detectors.registry import DETECTORS
from tests.streams import CARDS, RECORDS, SERIES, cards, near, series


def of_transactions():
    frame = cards(3000).assign(ccy="EUR", result="ok", lat=1.0, lon=1.0, fraud=0)
    fields = CARDS["fields"] | {"currency": "ccy", "status": "result", "latitude": "lat", "longitude": "lon"}
    more = {"fields": fields, "labels": {"column": "fraud"}, "windows": {"count": {"by": "card", "over": "1h"}}}
    monitor.replay(frame, CARDS | more)


def of_series():
    frame = series(near(100, 3000))
    monitor.replay(
        frame.assign(host="a"), SERIES | {"fields": SERIES["fields"] | {"key": "host"}, "detectors": ["series"]}
    )
    Outlook().process(frame["value"], times=frame["ts"].astype("int64"))
    monitor.replay(frame[:300], RECORDS | {"detectors": [kind for kind in DETECTORS if kind != "river"]})


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for half in [pool.submit(of_transactions), pool.submit(of_series)]:
            half.result()
