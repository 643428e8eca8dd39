"""`alerts.for`, `alerts.min_change`, `overrides`, fixed limits and verdicts."""

import numpy as np
import pytest

from monitor import InputError, compare, replay
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.configure import load_config
from tests.streams import CARDS, SERIES, firing, near, series


@pytest.fixture
def jobs(hosts):
    return hosts({"job": ["api", "batch-1"]}, steps=300)


def opened(fleet, **sections):
    return [
        (at, labels["job"], how) for at, _, labels, how in fleet.paged(**sections) if how in ("warning", "critical")
    ]


@pytest.mark.parametrize("blip", [1, 4])
@pytest.mark.parametrize("rise", [100, 25, -40])
def test_only_a_fault_that_lasts_alerts(blip, rise):
    values = near(100, 2000, 3)
    values[800 : 800 + blip] += rise
    values[1600:1630] += rise
    (alert,) = firing(replay(series(values), SERIES | {"alerts": {"for": "5m"}}).alerts)
    assert alert["time"] == "2024-01-02T02:45:00Z"
    assert alert["reasons"][0]["observed"] == pytest.approx(100 + rise, abs=10)


@pytest.mark.parametrize("factor", [0, 1.3, 3])
def test_a_fault_may_have_to_last_for_hours(jobs, factor):
    jobs.values[100:200, 0] *= factor
    jobs.values[100:, 1] *= factor
    assert [each[:2] for each in opened(jobs, alerts={"for": "2h"})] == [(220, "batch-1")]


def test_a_series_that_has_turned_erratic_lasts_though_some_points_are_usual():
    values = near(100, 1200, 1)
    values[1100:] = near(100, 100, 15, seed=1)
    alert, *_ = firing(replay(series(values), SERIES | {"alerts": {"for": "10m"}}).alerts)
    assert "18:30" <= alert["time"][11:16] <= "18:45"


@pytest.mark.parametrize("share", ["20%", 0.2])
def test_a_small_change_does_not_alert(jobs, share):
    jobs.values[150, 0], jobs.values[250, 0] = 118, 75
    assert [minute for minute, *_ in opened(jobs)] == [150, 250]
    assert [minute for minute, *_ in opened(jobs, alerts={"min_change": share})] == [250]


@pytest.mark.parametrize(
    ("alerts", "of_batch"),
    [
        ({}, [(150, "critical"), (200, "critical"), (285, "warning")]),
        ({"direction": "up"}, [(150, "critical"), (285, "warning")]),
        ({"min_change": "60%"}, [(150, "critical"), (285, "warning")]),
        ({"min_deviation": 500}, [(285, "warning")]),
        ({"for": "10m"}, [(289, "warning")]),
        ({"rate": 1e-30}, [(285, "warning")]),
        ({"resolve_after": 100}, [(150, "critical"), (285, "warning")]),
        ({"severity": "warning", "silence": "off"}, [(150, "warning"), (200, "warning")]),
        ({"severity": "critical", "silence": "15m"}, [(150, "critical"), (200, "critical"), (294, "critical")]),
        ("off", []),
    ],
)
def test_the_first_override_that_matches_holds(jobs, alerts, of_batch):
    jobs.values[150], jobs.values[200] = 300, 50
    jobs.values[280:, 1] = np.nan
    overrides = [{"match": {"job": "batch-.*"}, "alerts": alerts}, {"match": {"job": "b.*"}, "alerts": "off"}]
    paged = opened(jobs, overrides=overrides)
    assert [(minute, how) for minute, job, how in paged if job == "batch-1"] == of_batch
    assert [minute for minute, job, _ in paged if job == "api"] == [150, 200]


def test_flags_follow_a_series_own_rate(jobs):
    scores = jobs.replay(overrides=[{"match": {"job": "api"}, "alerts": {"rate": 0.1}}]).scores
    assert scores["flagged"].tolist() == (scores["score"] > np.tile([1, 4], 300)).tolist()
    assert scores["flagged"].any()


def test_zero_always_pages_even_where_it_is_usual_and_before_anything_is_learned(jobs):
    jobs.values[5::40] = 0
    rules = [{"name": "down", "when": "value = 0 AND job = 'api'", "severity": "critical"}]
    strict = [{"match": {}, "alerts": {"for": "1h", "rate": 1e-20, "direction": "up"}}]
    alerts = firing(jobs.replay(rules=rules, overrides=strict).alerts)
    assert {(alert["key"], alert["severity"], alert["reasons"][0]["detector"]) for alert in alerts} == {
        ("api", "critical", "rule")
    }
    assert alerts[0]["time"] == "2026-03-02T00:05:00Z"
    assert alerts[-1]["time"] == "2026-03-02T04:45:00Z"


def test_a_limit_keeps_its_incident_open_for_as_long_as_it_is_broken(jobs):
    jobs.values[:250, 0] += 50
    paged = jobs.paged(rules=[{"field": "value", "above": 120}], alerts={"direction": "up"})
    assert [(minute, how) for minute, _, _, how in paged] == [(0, "warning"), (269, paged[1][3])]


def test_a_limit_resolves_and_alerts_again_while_its_series_warms_up(jobs):
    jobs.values[[5, 45], 0] = 150
    paged = jobs.paged(rules=[{"field": "value", "above": 120}])
    expected = [(5, "warning"), (25, "recovered"), (45, "warning"), (65, "recovered")]
    assert [(minute, how) for minute, _, _, how in paged] == expected


def test_a_verdict_accepts_the_level_and_a_later_breach_opens_a_new_incident(jobs):
    jobs.values[150:, 0] *= np.minimum(np.arange(150) / 2 + 1.5, 3)
    jobs.values[200, 0] *= 2
    events, pipeline = jobs.events(), Pipeline(jobs.config())
    first = pipeline.process(events[:320]).alerts[0]
    (ended,) = pipeline.incidents.end_by_verdict(first["incident"])
    assert (ended.alert["ended_by"], ended.alert["time"]) == ("verdict", "2026-03-02T02:39:00Z")
    assert pipeline.incidents.end_by_verdict(first["incident"]) == []
    again = pipeline.process(events[320:]).alerts[0]
    assert (again["time"], again["incident"]) == ("2026-03-02T03:20:00Z", again["id"])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (SERIES | {"alerts": {"min_change": 20}}, "alerts.min_change: 20 is not a share; write one such as 20%"),
        (SERIES | {"alerts": {"for": 5}}, "alerts.for: 5 is not a duration"),
        (SERIES | {"overrides": [{"match": {"job": "a"}, "alerts": {}}]}, "'job' is not a column of fields.key"),
        (SERIES | {"overrides": [{"match": {}, "alerts": {"to": []}}]}, "unknown key 'to'"),
        (CARDS | {"alerts": {"for": "5m"}}, "need the metrics preset"),
    ],
)
def test_a_wrong_setting_is_named(config, message):
    with pytest.raises(InputError, match=message):
        load_config(config)


def test_a_comparison_counts_a_group_once(zones):
    zones.values[150:160, zones.having(zone="a")] *= 3
    comparison = compare(zones.frame(), zones.config(), zones.config(alerts={"for": "30m"}))
    assert comparison.totals["incidents"].tolist() == [1, 0]
    assert ([alert["labels"] for alert in comparison.lost], comparison.gained) == ([{"zone": "a"}], [])


def test_a_pattern_with_a_no_break_space_matches_the_label_that_has_it(hosts):
    fleet = hosts({"host": ["rack\xa01", "rack\xa02"]})
    fleet.values[150] += 200
    paged = fleet.paged(overrides=[{"match": {"host": "rack\xa01"}, "alerts": False}])
    assert {labels["host"] for _, _, labels, _ in paged} == {"rack 2"}
