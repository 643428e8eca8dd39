"""One cause, one page."""

import io
import itertools
import math
from collections import Counter

import numpy as np
import pytest

from monitor.alerts.alert import pages
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model, restore_model
from monitor.runtime.counters import Counters
from monitor.state import format
from tests.servers import wait_for
from tests.streams import json_lines

ZONE_A = {"zone": "a"}


def restarted(pipeline, config=None):
    file = io.BytesIO()
    format.write(export_model(pipeline), file)
    successor = Pipeline(config or pipeline.config)
    restore_model(successor, format.read(file, "it").state, "it", keep=lambda: pytest.fail("a part was dropped"))
    return successor


def told(alerts):
    return [(alert["id"], alert["group"], alert["severity"], alert["summary"]) for alert in alerts]


def test_a_zone_of_200_among_400_series_pages_once(hosts):
    fleet = hosts({"zone": ["ab"[n % 2] for n in range(400)], "pod": [f"p{n}" for n in range(400)]}, steps=110)
    fleet.values[100:, fleet.having(zone="a")] *= 3
    group, *members = fleet.replay().alerts
    assert (group["kind"], group["labels"], group["group"], group["size"]) == ("group", ZONE_A, None, 200)
    assert group["summary"].startswith("zone=a: 200 of 200 series are anomalous. The worst is zone a, pod p")
    assert [each["group"] for each in members] == [group["id"]] * 200
    assert [each["score"] for each in group["worst"]] == sorted((each["score"] for each in members), reverse=True)[:5]


def test_a_group_grows_and_resolves_as_one_and_leaves_others_alone(zones):
    in_a = np.flatnonzero(zones.having(zone="a"))
    for delay, some in enumerate((in_a[:12], in_a[12:19], in_a[19:])):
        zones.values[100 + 2 * delay, some] *= 3
    zones.values[100, 1] *= 3
    other = {"zone": "b", "job": "j1", "pod": "p1"}
    assert zones.paged() == [
        (100, "group", ZONE_A, "critical"),
        (100, "event", other, "critical"),
        (120, "event", other, "recovered"),
        (124, "group", ZONE_A, "recovered"),
    ]
    assert zones.replay().alerts[-1]["size"] == 20


def test_a_group_is_sent_again_when_it_turns_critical_or_spreads(zones):
    narrow = {"zone": "a", "job": "j0"}
    zones.values[100, zones.having(**narrow)] = 110
    zones.values[101, zones.having(**narrow)] *= 3
    zones.values[103, zones.having(zone="a")] *= 3
    assert zones.paged()[:3] == [
        (100, "group", narrow, "warning"),
        (101, "group", narrow, "critical"),
        (103, "group", ZONE_A, "critical"),
    ]
    assert len({alert["incident"] for alert in zones.replay().alerts if not alert["group"]}) == 1


@pytest.mark.parametrize("is_aligned", [True, False])
@pytest.mark.parametrize("survivors", [20, 2])
def test_a_zone_that_goes_silent_pages_once(hosts, is_aligned, survivors):
    fleet = hosts({"zone": ["b"] * survivors + ["a"] * 20, "pod": [f"p{n}" for n in range(survivors + 20)]}, steps=75)
    fleet.offsets = None if is_aligned else np.linspace(0, 59, survivors + 20)
    fleet.values[30:70, fleet.having(zone="a")] = np.nan
    assert [each[1:] for each in fleet.paged()] == [
        ("group", ZONE_A, "warning"),
        ("group", ZONE_A, "recovered"),
    ]


@pytest.mark.parametrize("is_aligned", [True, False])
@pytest.mark.parametrize("factor", [3, np.nan], ids=["rises", "stops"])
def test_an_outage_pages_once_though_its_zones_bucket_alerts_too(zones, factor, is_aligned):
    zones.offsets = None if is_aligned else np.linspace(0, 59, 40)
    zones.values = zones.values[:115]
    zones.values[100:, zones.having(zone="a")] *= factor
    alerts = zones.replay(buckets={"by": "zone", "every": "1m"}).alerts
    assert [(alert["kind"], alert["labels"]) for alert in alerts if pages(alert)] == [("group", ZONE_A)]
    assert ZONE_A in [alert["labels"] for alert in alerts if alert["kind"] == "bucket"]


def test_a_bucket_whose_series_look_well_pages_by_itself(zones):
    zones.values = zones.values[:115]
    zones.values[100, zones.having(zone="a")] = 103
    zones.values[100, zones.having(zone="b")] *= 3
    paged = zones.paged(buckets={"by": "zone", "every": "1m"})
    assert [each[1:3] for each in paged[:2]] == [("group", {"zone": "b"}), ("bucket", ZONE_A)]


def test_the_first_few_series_of_a_staggered_outage_wait_a_step_for_the_rest(zones):
    narrow = {"zone": "a", "job": "j0"}
    first, second, *rest = np.flatnonzero(zones.having(**narrow))
    zones.values = zones.values[:105]
    zones.values[100:, [first, second]] *= 3
    assert [kind for _, kind, _, _ in zones.paged()] == ["event", "event"]
    assert len(Pipeline(zones.config()).process(zones.events()[: 102 * 40]).alerts) == 2
    zones.values[101:, rest] *= 3
    assert zones.paged() == [(101, "group", narrow, "critical")]


def test_a_zone_that_comes_back_broken_pages_once(hosts):
    fleet = hosts({"zone": ["b"] * 20 + ["a"] * 20, "pod": [f"p{n}" for n in range(40)]}, steps=110)
    fleet.values[100:103, 20:] = np.nan
    fleet.values[103:, 20:] *= 3
    assert fleet.paged() == [(103, "group", ZONE_A, "critical")]


def test_series_that_break_a_limit_from_their_first_point_page_once(zones):
    zones.values = zones.values[:3]
    zones.values[:, zones.having(zone="b") & (np.arange(40) > 2)] = 0
    assert zones.paged(rules=[{"when": "value = 0"}]) == [(0, "group", {"zone": "b"}, "warning")]


def test_a_host_that_dies_long_after_its_zone_began_to_fail_pages_too(zones):
    zones.values[100:, zones.having(zone="a")] *= 3
    zones.values[140:, 0] = np.nan
    assert [each[:2] for each in zones.paged()] == [(100, "group"), (145, "silence")]


def test_an_incident_that_paged_alone_is_resolved_where_it_paged(zones):
    zones.values[90, 0] += 13
    zones.values[100, zones.having(zone="a")] *= 3
    assert [(alert["kind"], alert["status"], alert["severity"]) for alert in zones.replay().alerts if pages(alert)] == [
        ("event", "firing", "warning"),
        ("group", "firing", "critical"),
        ("event", "resolved", "warning"),
        ("group", "resolved", "critical"),
    ]


@pytest.mark.parametrize(("failing", "kinds"), [(3, ["event"] * 3), (15, ["group"])])
def test_a_key_of_one_column_is_grouped_only_when_many_fail(hosts, failing, kinds):
    fleet = hosts({"host": [f"h{n}" for n in range(40)]}, steps=105)
    fleet.values[100, :failing] *= 3
    assert [kind for _, kind, _, _ in fleet.paged()] == kinds


def test_grouping_can_be_turned_off_for_all_or_for_some(zones):
    zones.values = zones.values[:105]
    zones.values[100, zones.having(zone="a")] *= 3
    assert len(zones.paged(alerts={"group": False})) == 20
    kinds = Counter(each[1] for each in zones.paged(overrides=[{"match": {"job": "j0"}, "alerts": {"group": "off"}}]))
    assert kinds == {"event": 4, "group": 1}


def test_a_lone_alert_waits_only_for_the_rest_of_its_step(zones):
    zones.values[100, 0] *= 3
    events, pipeline = zones.events(), Pipeline(zones.config())
    assert pipeline.process(events[:4039]).alerts == pipeline.incidents.firing() == []
    (raised,) = pipeline.process(events[4039:4040]).raised
    assert (raised.alert["severity"], raised.row, raised.held_rows) == ("critical", 0, 39)


def test_if_the_rest_never_comes_it_goes_out_after_a_step_or_at_the_end(zones):
    zones.values[100, 0] *= 3
    pipeline = Pipeline(zones.config())
    pipeline.process(zones.events()[:4010])
    twin = restarted(pipeline)
    assert pipeline.release(59) == []
    assert pipeline.result_of(pipeline.release(60)).alerts == twin.finish().alerts == zones.replay().alerts[:1]
    assert pipeline.release(math.inf) == []


def test_a_verdict_ends_a_group_with_its_members(zones):
    zones.values[100:, zones.having(zone="a")] *= 3
    events, pipeline = zones.events(), Pipeline(zones.config())
    group = pipeline.process(events[:4200]).alerts[0]
    ended = [each.alert for each in pipeline.incidents.end_by_verdict(group["id"])]
    assert [alert["ended_by"] for alert in ended] == ["verdict"] * 21
    assert ended[-1]["incident"] == group["id"]
    assert pipeline.incidents.firing(with_members=True) == pipeline.process(events[4200:]).alerts == []


def test_an_open_group_still_resolves_once_grouping_is_turned_off(zones):
    zones.values[100, zones.having(zone="a")] *= 3
    events, pipeline = zones.events(), Pipeline(zones.config())
    before = pipeline.process(events[:4200]).alerts
    after = restarted(pipeline, zones.config(alerts={"group": "off"})).process(events[4200:]).alerts
    assert told(before + after) == told(zones.replay().alerts)


def test_a_group_whose_members_a_changed_config_drops_does_not_stay_open(zones):
    zones.values[110:, zones.having(zone="a")] = np.nan
    pipeline = Pipeline(zones.config(buckets={}, alerts={"silence": "off"}))
    assert [alert["labels"] for alert in pipeline.process(zones.events()[:4600]).alerts if pages(alert)] == [ZONE_A]
    successor = Pipeline(zones.config())
    restore_model(successor, export_model(pipeline), "it", keep=lambda: "there")
    assert successor.incidents.firing() == []


def test_a_live_alert_goes_out_though_the_next_step_never_comes(zones, in_an_empty_folder, broker, start, written):
    zones.values[100, 0] *= 3
    frame, topic = zones.frame()[:4010], broker.topic()
    frame["ts"] = 1_772_409_600 + np.arange(4010) // 40 / 4
    broker.produce(topic, json_lines(frame))
    fields = {"time": "ts", "key": list(zones.labels), "values": ["value"]}
    start({"preset": "metrics", "fields": fields, "source": broker.source(topic)}).wait_until_taken(4010)
    wait_for(written)
    assert (written()[0]["labels"]["pod"], written()[0]["severity"]) == ("p0", "critical")


@pytest.mark.parametrize("seed", range(4))
def test_any_batches_and_restarts_give_one_answer_and_the_counts_agree_with_what_paged(zones, seed):
    random = np.random.default_rng(seed)
    zones.offsets = random.uniform(0, 60, 40) if seed % 2 else None
    zones.values[:95, 35:] = zones.values[97:, 30:35] = np.nan
    zones.values[random.integers(85, 200, 30), random.integers(40, size=30)] += random.uniform(10, 40, 30)
    zones.values[100:130, zones.having(zone="a")] *= np.linspace(1.05, 4, 30)[:, None]
    zones.values[120:150, zones.having(job="j1")] = np.nan
    overrides = [{"match": {"job": "j2"}, "alerts": {"for": "2m", "rate": 0.001, "retire_after": "10m"}}]
    buckets = {"buckets": {"by": "job", "every": "1m"}} if seed in (1, 2) else {}
    config = zones.config(overrides=overrides, limits={"keys": 40 if seed < 2 else 37}, **buckets)
    events = zones.events()
    whole = Pipeline(config)
    expected = whole.process(events).alerts + whole.finish().alerts
    assert {"group", "silence", "event"} <= {alert["kind"] for alert in expected}

    cuts = sorted({0, len(events), *random.integers(3000, len(events), 50).tolist(), *range(3510, 3560)})
    pipeline, counters, alerts, firing = Pipeline(config), Counters(4), [], {}
    for start, stop in itertools.pairwise(cuts):
        result = pipeline.process(events[start:stop])
        counters.add(result)
        alerts += result.alerts
        firing |= {alert["incident"]: alert for alert in result.alerts if not alert["group"]}
        firing = {incident: alert for incident, alert in firing.items() if alert["status"] == "firing"}
        if random.random() < 0.15:
            pipeline = restarted(pipeline)
        assert sorted(told(pipeline.incidents.firing())) == sorted(told(firing.values()))
        assert pipeline.statistics().incidents == Counter(alert["severity"] for alert in firing.values())
    assert counters.firing == sum(alert["status"] == "firing" and not alert["group"] for alert in alerts)
    assert alerts + pipeline.finish().alerts == expected
