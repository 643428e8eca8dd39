import re
import subprocess
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model, restore_model
from monitor.runtime.configure import load_config
from monitor.runtime.live import status
from monitor.server import endpoints
from monitor.server.collector import Collector
from monitor.sources.tables import TableSource
from monitor.timeseries import forecast_watch
from tests.servers import program
from tests.streams import CARDS, SERIES, cards, near, series

HOSTS = {"preset": "metrics", "fields": SERIES["fields"] | {"key": "host"}, "detectors": ["zscore"]}


@pytest.fixture(autouse=True)
def statistics_are_always_due(monkeypatch):
    monkeypatch.setattr(status, "_REFRESH_SECONDS", 0)
    monkeypatch.setattr(status, "_REST", 0)


class Watching:
    """A pipeline and its status, kept as a live shard keeps them."""

    def __init__(self, config, beside=None):
        self.config = load_config(config)
        self.pipeline, self.status = Pipeline(self.config), beside.status if beside else status.Status(self.config)
        self.view = self.status.add_shard(self.pipeline, lambda: {"terminal": 0})

    def feed(self, frame, publish=True):
        decoder = Decoder(self.config.fields, self.config.labels)
        for batch in TableSource(frame).batches(decoder.columns):
            self.status.observe(self.pipeline.process(decoder.decode(batch)))
        if publish:
            self.pipeline.publish_forecasts()
        self.view.refresh(0)
        return self

    def page(self):
        return endpoints.Page(self.status).get().body.decode()

    def samples(self, name=None):
        families = text_string_to_metric_families(self.page())
        return [sample for family in families for sample in family.samples if name in (None, sample.name)]

    def by(self, label, name):
        return {sample.labels[label]: sample.value for sample in self.samples(name)}


def host(name, values, start=0):
    frame = series(values).assign(host=name)
    return frame.assign(ts=frame["ts"] + pd.Timedelta(minutes=start))


def hosts(names, points=3):
    return pd.concat([host(name, near(50, points)) for name in names]).sort_values("ts", kind="stable")


def test_100_cards_and_50_000_have_the_same_series():
    watching, stream = Watching(CARDS | {"limits": {"keys": 20_000}}), cards(60_000)
    few = stream[:10_000].assign(card=[f"card-{each % 100}" for each in range(10_000)])
    many = stream[10_000:].assign(card=[f"card-{each}" for each in range(50_000)])
    before = [(sample.name, sample.labels) for sample in watching.feed(few).samples()]
    assert [(sample.name, sample.labels) for sample in watching.feed(many).samples()] == before
    assert watching.by("field", "monitor_keys")["card"] == 20_000
    assert watching.by("field", "monitor_evictions_total")["card"] == 30_000
    assert "card-" not in watching.page()


def test_evicted_series_leave_the_scrape():
    watching = Watching(HOSTS | {"limits": {"keys": 200}, "metrics": {"series": 20}})  # one-off keys get a tenth
    old = watching.feed(hosts([f"old-{each}" for each in range(200)])).by("series", "monitor_series_observed")
    watching.feed(host([f"new-{each}" for each in range(50_000)], near(7, 50_000, 0.1)))
    new = watching.by("series", "monitor_series_observed")
    assert len(old) == len(new) == 20
    assert "old-" not in watching.page()
    assert max(new.values()) < 8


@pytest.mark.parametrize("max_unseen", [1, 100])
def test_a_series_never_shows_the_figures_of_the_one_it_evicted(monkeypatch, max_unseen):
    monkeypatch.setattr(forecast_watch, "_MAX_UNSEEN", max_unseen)
    watching = Watching(HOSTS | {"limits": {"keys": 1}}).feed(host("old", near(1000, 100)))
    assert watching.by("series", "monitor_forecast_ahead") == {"old": pytest.approx(1000, abs=5)}
    assert watching.feed(host("new", [7.0], 100), publish=False).by("series", "monitor_series_observed") == {"new": 7}
    assert not watching.samples("monitor_forecast_ahead")
    assert watching.feed(host("new", [7.0] * 20, 101)).by("series", "monitor_series_observed") == {"new": 7}
    assert not watching.samples("monitor_forecast_ahead")


def test_nor_when_both_are_in_one_batch():
    both = pd.concat([host("old", near(1000, 100)), host("new", [7.0], 100)])
    watching = Watching(HOSTS | {"limits": {"keys": 1}}).feed(both)
    assert watching.by("series", "monitor_series_observed") == {"new": 7}
    assert not watching.samples("monitor_forecast_ahead")


def test_matchers_choose_the_series_and_one_with_an_incident_is_always_shown():
    watching = Watching(HOSTS | {"metrics": {"series": 2, "match": [{"host": "db.*"}, {"host": "z"}]}})
    watching.feed(hosts(["a", "db1", "b", "db2", "db3"], points=300))
    assert set(watching.by("host", "monitor_forecast_ahead")) == {"db1", "db2"}
    watching.feed(host("b", [500.0], 300))
    assert watching.by("host", "monitor_series_observed")["b"] == 500
    assert set(watching.by("host", "monitor_forecast_upper")) == {"db1", "db2", "b"}
    assert "b" not in watching.feed(host("b", near(50, 40), 301)).by("host", "monitor_forecast_upper")


def test_a_series_that_has_gone_gives_up_its_place_but_not_its_past():
    watching = Watching(HOSTS | {"metrics": {"series": 1}, "alerts": {"silence": "off"}})
    watching.feed(host("old", near(1000, 100))).feed(host("new", near(7, 50, 0.1), 100))
    assert set(watching.by("host", "monitor_series_observed")) == {"old"}
    assert set(watching.feed(host("new", near(7, 20, 0.1), 150)).by("host", "monitor_series_observed")) == {"new"}
    assert not watching.samples("monitor_forecast_ahead")
    ahead = watching.feed(host("new", near(7, 50, 0.1), 170)).by("host", "monitor_forecast_ahead")
    assert ahead == {"new": pytest.approx(7, abs=1)}


def test_series_carry_their_own_labels_under_names_that_do_not_clash():
    labels = {"job": "api", "series": "x", "mount point": "/", "__name__": "disk"}
    watching = Watching(HOSTS | {"fields": SERIES["fields"] | {"key": list(labels)}})
    [sample] = watching.feed(series(near(50, 3)).assign(**labels)).samples("monitor_series_observed")
    assert sample.labels == {
        "monitor": "monitor",
        "series": "job=api, series=x, mount point=/, __name__=disk",
        "value": "value",
        "job": "api",
        "exported_series": "x",
        "mount_point": "/",
        "exported___name__": "disk",
    }


def test_the_limit_holds_over_a_workers_shards():
    config = HOSTS | {"metrics": {"series": 3}}
    first = Watching(config).feed(hosts("ab"))
    assert len(Watching(config, beside=first).feed(hosts("cd")).samples("monitor_series_observed")) == 3


@pytest.mark.parametrize("limit", [0, 1, 4])
def test_a_new_limit_applies_to_an_old_state(limit):
    earlier = Watching(HOSTS | {"metrics": {"series": 2}}).feed(hosts("abcde"))
    later = Watching(HOSTS | {"metrics": {"series": limit}})
    restore_model(
        later.pipeline, export_model(earlier.pipeline) | {"learned": earlier.pipeline.state()}, "the state", str
    )
    later.feed(host(list("abcde"), [1.0] * 5, 10))
    assert later.by("series", "monitor_series_observed") == dict.fromkeys("abcde"[:limit], 1)


@pytest.mark.parametrize(("by", "shown"), [("card", False), ("merchant", False), ("category", True)])
def test_no_key_or_entity_is_a_label(by, shown):
    frame = cards(600)
    watching = Watching(CARDS | {"buckets": {"by": by, "every": "1d"}}).feed(frame)
    assert set(watching.by("series", "monitor_series_observed")) == (set(frame[by]) if shown else set())


def test_nor_is_the_key_of_records():
    watching = Watching(HOSTS | {"preset": "records", "buckets": {"by": "host"}}).feed(hosts(["ada", "bob"], 20))
    assert not watching.samples("monitor_series_observed")


@pytest.mark.parametrize("mask_cards", [True, False])
def test_a_series_that_is_named_by_a_card_is_not_shown(mask_cards):
    watching = Watching(HOSTS | {"mask_cards": mask_cards}).feed(hosts(["4111111111111111", "web"]))
    assert set(watching.by("series", "monitor_series_observed")) == {"web"}


def test_a_name_stays_text():
    name = '网关 "a"\\\n} 1'
    assert set(Watching(HOSTS).feed(hosts([name])).by("series", "monitor_series_observed")) == {name}


def test_the_figures_are_those_of_the_events():
    frame = series(near(50, 1000), [np.nan, 500])
    watching = Watching(SERIES | {"name": "disk"}).feed(frame)
    assert {tuple(sample.labels) for sample in watching.samples("monitor_events_total")} == {("outcome",)}
    events = watching.by("outcome", "monitor_events_total")
    assert (events["scored"], sum(events.values())) == (1001, 1002)
    assert watching.by("monitor", "monitor_info") == {"disk": 1}
    assert watching.by("severity", "monitor_open_incidents") == {"warning": 0, "critical": 1}
    at_most = watching.by("le", "monitor_score_bucket")
    assert at_most["+Inf"] - at_most["4.0"] == watching.samples("monitor_flagged_total")[0].value == 1
    lower, expected, upper = (
        watching.by("series", f"monitor_forecast_{each}")["all"] for each in ("lower", "expected", "upper")
    )
    assert 40 < lower < expected < upper < 60
    assert watching.by("series", "monitor_series_observed") == {"all": 500}


def test_promtool_finds_no_fault():
    page = Watching(CARDS).feed(cards(3000)).page()
    checked = subprocess.run([program("promtool"), "check", "metrics"], input=page, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")


def test_the_docs_list_every_metric():
    exposed = set(re.findall(r"# TYPE (\w+)", Watching(SERIES).page()))
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    assert set(re.findall(r"^\| `(monitor_\w+)", manual, re.MULTILINE)) == exposed


def test_scoring_goes_on_while_a_scrape_hangs():
    watching, hanging, free = Watching(SERIES), threading.Event(), threading.Event()
    watching.view.backlogs = lambda: (hanging.set(), free.wait(60), {})[-1]
    scrape = threading.Thread(target=watching.page)
    scrape.start()
    assert hanging.wait(60)
    assert watching.feed(series(near(50, 10))).status.counters.events["scored"] == 10
    assert scrape.is_alive()
    free.set()
    scrape.join()


def test_scrapes_that_crowd_in_share_a_page(monkeypatch):
    monkeypatch.setattr(endpoints, "_REST", 10**9)
    page, collect, calls = endpoints.Page(Watching(SERIES).status), Collector.collect, []
    monkeypatch.setattr(Collector, "collect", lambda self: calls.append(1) or collect(self))
    assert len({page.get().body for _ in range(20)}) == len(calls) == 1


@pytest.mark.parametrize("detectors", [["kmeans", "zscore"], ["kmeans"]])
def test_what_was_expected_is_in_the_series_own_units_whichever_detector_comes_first(detectors):
    watching = Watching(HOSTS | {"detectors": detectors}).feed(host("a", near(100, 400)))
    assert watching.by("series", "monitor_forecast_expected") == {"a": pytest.approx(100, abs=2)}
