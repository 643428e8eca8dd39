import numpy as np
import pandas as pd
import pytest

from benchmarks.fleets import points
from monitor import replay
from monitor.decode.decoder import Decoder
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource


class Hosts:
    """Series that stay near 100, a point a minute, until a test changes `values`. NaN is no point."""

    def __init__(self, labels, steps=200):
        self.labels = pd.DataFrame(labels)
        self.values = 100 + np.random.default_rng(0).uniform(-3, 3, (steps, len(self.labels)))
        self.offsets = None

    def having(self, **labels):
        return (self.labels[list(labels)] == pd.Series(labels)).all(axis=1).to_numpy()

    def config(self, **sections):
        fields = {"time": "ts", "key": list(self.labels), "values": ["value"]}
        return load_config({"preset": "metrics", "fields": fields} | sections)

    def frame(self):
        return points(self.labels, self.values, self.offsets)

    def events(self):
        config = self.config()
        decoder = Decoder(config.fields, config.labels)
        (batch,) = TableSource(self.frame()).batches(decoder.columns)
        return decoder.decode(batch)

    def replay(self, **sections):
        return replay(self.frame(), self.config(**sections))

    def paged(self, **sections):
        """The minute, kind, labels and severity or ending of each alert that pages."""
        return [
            (minute(alert), alert["kind"], alert["labels"], alert["ended_by"] or alert["severity"])
            for alert in self.replay(**sections).alerts
            if not alert["group"]
        ]


def minute(alert):
    return int(alert["time"][11:13]) * 60 + int(alert["time"][14:16])


@pytest.fixture
def hosts():
    return Hosts


@pytest.fixture
def zones():
    """40 pods, of which half are in zone a, in five jobs."""
    pods = range(40)
    return Hosts(
        {"zone": ["ab"[n % 2] for n in pods], "job": [f"j{n % 5}" for n in pods], "pod": [f"p{n}" for n in pods]}
    )
