"""Monitors on Kafka that a release ran half way and then stopped, each with open incidents and undelivered alerts."""

import zlib
from typing import NamedTuple

import pandas as pd

from tests.messy_streams import Stream, payments, servers
from tests.streams import json_lines

EVENTS, STOPPED_AT = 3000, 2000
BLOCK_EVENTS = 500  # a label block of the real size would not fit in the repository


class Scenario(NamedTuple):
    stream: Stream
    partitions: int = 1

    @property
    def before(self):
        """The events up to the stop. The last few are outliers, so that incidents are open."""
        events, value = self.stream.events[:STOPPED_AT].copy(), self.stream.config["fields"]["values"][0]
        events.loc[STOPPED_AT - 3 :, value] *= 500
        return events

    @property
    def after(self):
        return self.stream.events[STOPPED_AT:]

    def set_up(self, broker, webhook):
        """Fill the topics as they were at the stop, and give the config."""
        broker.topic(self.partitions, name="events")
        self.produce(broker, self.before)
        config = self.stream.config
        if self.stream.reports is not None:
            broker.produce(broker.topic(name="reports"), json_lines(self.stream.reports))
            labels = config["labels"]
            config = config | {"labels": labels | {"reports": labels["reports"] | {"topic": "reports"}}}
        return config | {
            "source": broker.source("events", sharded=self.partitions > 1),
            "alerts": config.get("alerts", {}) | {"to": [{"file": "alerts.jsonl"}, {"webhook": webhook}]},
            "scores": {"parquet": "scores"},
            "state": {"dir": "state"},
        }

    def produce(self, broker, events):
        keys = events[self.stream.config["fields"]["key"]]
        for partition, part in events.groupby(keys.map(lambda key: zlib.crc32(key.encode()) % self.partitions)):
            broker.produce("events", json_lines(part), partition=int(partition))


def _sharded():
    stream = payments(EVENTS, seed=1)
    config = {
        "preset": "transactions",
        "fields": stream.config["fields"] | {"entities": []},
        "labels": stream.config["labels"],
        "detectors": ["zscore", "kmeans"],
    }
    return Scenario(stream._replace(config=config), partitions=2)


SCENARIOS = {"payments": Scenario(payments(EVENTS)), "servers": Scenario(servers(EVENTS)), "sharded": _sharded()}


def scores_by_id(folder):
    return pd.read_parquet(folder).set_index("event_id")["score"].sort_index()
