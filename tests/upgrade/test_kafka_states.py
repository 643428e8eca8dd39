"""A monitor that a release was running on Kafka goes on in this one."""

import json
import tarfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from monitor.fraud.labels import event_store
from monitor.runtime.configure import load_config
from monitor.sources.kafka.confluent.reader import Reader
from monitor.state.encryption import is_encrypted
from tests.servers import http_server, wait_for
from tests.streams import firing, json_lines
from tests.upgrade.scenarios import BLOCK_EVENTS, SCENARIOS, Scenario, scores_by_id

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent.parent / "fixtures/format-1"


class Upgraded(NamedTuple):
    scenario: Scenario
    config: dict
    webhook: object
    undelivered: list
    """Every alert from before the stop, since the webhook was down."""

    @property
    def open_incidents(self):
        last_alerts = {alert["incident"]: alert for alert in self.undelivered}
        return {alert["incident"] for alert in firing(last_alerts.values())}


@pytest.fixture(params=SCENARIOS)
def upgraded(request, in_an_empty_folder, mock_broker, monkeypatch):
    with tarfile.open(FIXTURES / f"{request.param}.tar.xz") as archive:
        archive.extractall(filter="data")
    recorded, scenario = json.loads(Path("recorded.json").read_text()), SCENARIOS[request.param]
    monkeypatch.setattr(Reader, "cluster", lambda reader: recorded["cluster"])
    monkeypatch.setattr(event_store, "BLOCK", BLOCK_EVENTS)
    with http_server() as webhook:
        config = scenario.set_up(mock_broker, webhook.url)
        yield Upgraded(scenario, config, webhook, recorded["undelivered"])


def by_id(alerts, *keys):
    return {alert["id"]: {key: alert[key] for key in keys} for alert in alerts}


@pytest.mark.parametrize("upgraded", ["payments", "sharded"], indirect=True)
def test_it_flags_what_the_release_found_plainly_odd_and_keeps_to_the_rate(upgraded, mock_broker, catch_up):
    """Another model scores them since, so the scores themselves differ."""
    after = upgraded.scenario.after
    upgraded.scenario.produce(mock_broker, after)
    assert catch_up(upgraded.config).events == {"scored": len(after)}

    released, scores = pd.read_parquet("scores.parquet")["score"], scores_by_id("scores")
    assert scores.index.equals(released.index)
    alerts = load_config(upgraded.config).alerts
    threshold = alerts.threshold
    assert (scores[released > threshold + 3] > threshold).all()
    after_confirmed_fraud = np.isclose(scores, threshold + 0.01)  # which the release did not flag
    assert after_confirmed_fraud.sum() < 0.015 * len(after)
    flagged = (scores[~after_confirmed_fraud] > threshold).sum()
    assert flagged <= (released > threshold).sum() + 2 * alerts.rate * len(after)


def test_it_goes_on_where_the_release_stopped(upgraded, mock_broker, catch_up, written, cli, config_file):
    old_checkpoints = {path.relative_to("state"): path.read_bytes() for path in Path("state").rglob("*.checkpoint")}
    after = upgraded.scenario.after
    upgraded.scenario.produce(mock_broker, after)
    assert catch_up(upgraded.config).events == {"scored": len(after)}
    assert scores_by_id("scores").index.equals(pd.read_parquet("scores.parquet").index)

    released_keys = upgraded.undelivered[0].keys()
    assert by_id(upgraded.undelivered, *released_keys).items() <= by_id(upgraded.webhook.posts, *released_keys).items()
    for alert in upgraded.webhook.posts:
        assert list(alert["labels"].values()) == [alert["key"]]
        assert (alert["ended_by"] is None) == (alert["status"] == "firing")
    assert len(upgraded.webhook.posts) == len(upgraded.undelivered) + len(written())
    assert upgraded.open_incidents & {alert["incident"] for alert in written() if alert["status"] == "resolved"}

    for path in [*Path("state").rglob("*.checkpoint"), *Path("state").rglob("*.block")]:
        with path.open("rb") as file:
            assert is_encrypted(file)
    cli("decrypt-state", "-c", config_file(upgraded.config), "plain")
    assert {path: ("plain" / path).read_bytes() for path in old_checkpoints} == old_checkpoints


def test_ids_and_each_keys_history_carry_over_and_no_storm_comes(upgraded, mock_broker, catch_up, written):
    scenario, fields = upgraded.scenario, upgraded.config["fields"]
    at_fault = {alert["key"] for alert in upgraded.undelivered if alert["incident"] in upgraded.open_incidents}
    after, key, value = scenario.after[:400].copy(), fields["key"], fields["values"][0]
    calm_rows = np.flatnonzero(~after[key].isin(at_fault))
    # Where every key has an incident, the outlier comes once they have ended.
    outlier = after.index[calm_rows[0] if len(calm_rows) else 300]
    after.loc[outlier, value] *= 100
    scenario.produce(mock_broker, pd.concat([scenario.before[:5], after]))
    assert catch_up(upgraded.config).events == {"duplicate": 5, "scored": len(after)}

    alerts = [alert for alert in firing(written()) if alert["kind"] == "event"]
    (caught,) = (alert for alert in alerts if alert["event_id"] == after.loc[outlier, "id"])
    usual = scenario.before.groupby(key)[value].median()[after.loc[outlier, key]]
    reason = next(reason for reason in caught["reasons"] if reason["field"] == value)
    assert reason["expected"] == pytest.approx(usual, rel=0.5)
    assert len(alerts) <= 8


@pytest.mark.parametrize("upgraded", ["payments", "sharded"], indirect=True)
def test_a_report_finds_its_event_in_an_old_label_block(upgraded, mock_broker, start):
    before = upgraded.scenario.before
    now = before["ts"].iloc[-1]
    reports = pd.DataFrame({"id": before["id"][:20], "fraud": 1, "at": now})
    mock_broker.produce("reports", json_lines(reports))
    # Dated like the last event, so that no other report falls due.
    upgraded.scenario.produce(mock_broker, upgraded.scenario.after[:20].assign(ts=now))
    worker = start(upgraded.config)
    wait_for(lambda: worker.metric("monitor_reports_total", outcome="applied") >= 20)
    assert worker.metric("monitor_open_incidents") > 0


@pytest.mark.parametrize("upgraded", ["payments"], indirect=True)
def test_the_classifier_carries_over(upgraded, mock_broker, catch_up, caplog):
    after = upgraded.scenario.after
    upgraded.scenario.produce(mock_broker, after)
    catch_up(upgraded.config)
    surprise = pd.read_parquet("scores").set_index("event_id")["score_classifier"][after["id"]].to_numpy()
    is_fraud = (after["merchant"] == "m3").to_numpy()
    for rows in (slice(100), slice(-300, None)):
        assert np.median(surprise[rows][is_fraud[rows]]) > np.quantile(surprise[rows][~is_fraud[rows]], 0.9)
    assert "failed" not in caplog.text
