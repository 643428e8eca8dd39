"""Numbered events that cost little to score, so that a test can tell which were read, and how often."""

import json

import pandas as pd

from tests.servers import wait_for

NUMBERED = {
    "preset": "records",
    "fields": {"id": "id", "key": "key", "values": ["value"]},
    "detectors": ["zscore"],
    "scores": {"parquet": "scores"},
    "state": {"dir": "state", "every": "200ms"},
}


def numbered(start, stop):
    return [json.dumps({"id": each, "key": f"k{each}", "value": each % 7}).encode() for each in range(start, stop)]


def scored_ids(folder="scores"):
    return sorted(pd.read_parquet(folder)["event_id"].astype(int))


def fault_of(worker):
    """Waits until the worker cannot read, and gives the reason."""
    return wait_for(lambda: worker.status and worker.status.source.fault)
