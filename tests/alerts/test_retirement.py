"""Series that go away."""

import numpy as np
import pytest


def deploy(fleet, old, new, start, every, overlap):
    """Each new series starts `overlap` minutes before an old one stops."""
    for place, (going, coming) in enumerate(zip(old, new, strict=True)):
        stop = start + place * every
        fleet.values[stop:, going] = fleet.values[: stop - overlap, coming] = np.nan


@pytest.mark.parametrize(("every", "overlap"), [(0, 0), (3, 2), (7, -3), (0, 40)])
def test_a_deploy_pages_nobody_and_ends_the_old_pods_incidents(hosts, every, overlap):
    fleet = hosts({"host": [f"{age}-{n}" for age in ("old", "new") for n in range(5)] + ["db"]})
    fleet.values[119, 0] += 200
    deploy(fleet, range(5), range(5, 10), 120, every, overlap)
    assert fleet.paged() == [
        (119, "event", {"host": "old-0"}, "critical"),
        (125, "event", {"host": "old-0"}, "retired"),
    ]


def test_a_host_that_dies_during_a_deploy_pages(hosts):
    fleet = hosts({"host": ["db-1", *(f"web-{n}" for n in range(6))]})
    deploy(fleet, range(1, 4), range(4, 7), 100, every=3, overlap=5)
    fleet.values[99:, 0] = np.nan
    assert fleet.paged() == [(104, "silence", {"host": "db-1"}, "warning")]


@pytest.mark.parametrize(("added", "dead"), [(1, 1), (3, 1), (3, 2)])
@pytest.mark.parametrize("minutes_later", [15, 50])
def test_a_host_that_dies_after_others_were_added_pages(hosts, added, dead, minutes_later):
    fleet = hosts({"host": [f"web-{n}" for n in range(4 + added)]})
    fleet.values[: 120 - minutes_later, 4:] = fleet.values[120:, :dead] = np.nan
    paged = fleet.paged(alerts={"group": "off"})
    assert paged == [(125, "silence", {"host": f"web-{n}"}, "warning") for n in range(dead)]


def test_it_pages_though_another_job_is_being_deployed(hosts):
    fleet = hosts({"host": ["db-1", "db-2", *(f"web-{n}" for n in range(6))]})
    deploy(fleet, range(2, 5), range(5, 8), 115, every=3, overlap=2)
    fleet.values[:90, 1] = fleet.values[120:, 0] = np.nan
    assert fleet.paged() == [(125, "silence", {"host": "db-1"}, "warning")]


@pytest.mark.parametrize(("every", "overlap"), [(3, 20), (15, 15), (10, 30)])
@pytest.mark.parametrize("sections", [{}, {"buckets": {"every": "1m"}}], ids=["silence", "buckets"])
def test_a_rolling_deploy_of_pods_that_are_slow_to_start_pages_nobody(hosts, every, overlap, sections):
    fleet = hosts({"host": ["db-1", *(f"web-{n}" for n in range(16))]}, steps=330)
    deploy(fleet, range(1, 9), range(9, 17), 200, every, overlap)
    assert fleet.paged(**sections) == []


def test_the_old_pods_of_a_long_overlap_need_not_stop_in_the_same_step(hosts):
    fleet = hosts({"host": ["db-1", *(f"web-{n}" for n in range(6))]})
    deploy(fleet, range(1, 4), range(4, 7), 120, every=1, overlap=40)
    assert fleet.paged() == []


def test_a_successor_is_of_the_same_job_wherever_it_runs(hosts):
    fleet = hosts({"job": ["db", "db", "web", "web"], "node": ["1", "2", "1", "2"], "pod": ["1f", "2f", "3f", "4f"]})
    deploy(fleet, [2], [3], 100, every=0, overlap=5)
    fleet.values[98:, 0] = np.nan
    assert fleet.paged() == [(103, "silence", {"job": "db", "node": "1", "pod": "1f"}, "warning")]


def test_a_stray_name_takes_no_place(hosts):
    fleet = hosts({"host": ["a", "b", "typo"]})
    fleet.values[100:, 0] = fleet.values[:100, 2] = fleet.values[101:, 2] = np.nan
    assert fleet.paged() == [(105, "silence", {"host": "a"}, "warning")]


def test_a_silent_series_retires_when_a_successor_comes_late(hosts):
    fleet = hosts({"host": ["web-1", "web-2", "web-3"]})
    deploy(fleet, [0], [2], 100, every=0, overlap=-20)
    (fired, *_), (ended, _, _, how) = fleet.paged()
    assert (fired, how) == (105, "retired")
    assert 120 <= ended <= 126


def test_a_dead_host_retires_in_the_end_and_may_come_back(hosts):
    fleet = hosts({"host": ["a", "b"]})
    fleet.values[50:150, 0] = fleet.values[180:, 0] = np.nan
    paged = fleet.paged(alerts={"retire_after": "1h"})
    assert [(minute, how) for minute, _, _, how in paged] == [(55, "warning"), (115, "retired"), (189, "warning")]


def test_incidents_retire_though_silence_is_off(hosts):
    fleet = hosts({"host": ["a", "b"]})
    fleet.values[100, 0] *= 3
    fleet.values[101:, 0] = np.nan
    paged = fleet.paged(alerts={"retire_after": "30m", "silence": "off"})
    assert [(kind, how) for _, kind, _, how in paged] == [("event", "critical"), ("event", "retired")]


def test_the_buckets_of_a_series_that_has_gone_retire_too(hosts):
    fleet = hosts({"host": ["a", "b"]}, steps=250)
    fleet.values[110:, 0] = np.nan
    paged = fleet.paged(buckets={}, alerts={"silence": "off"})
    assert [(kind, how) for _, kind, _, how in paged] == [("bucket", "critical"), ("bucket", "retired")]


@pytest.mark.parametrize(("bucket", "overlap"), [("1m", 0), ("2m", 5)])
def test_the_buckets_of_a_deploy_page_only_for_a_host_that_dies(hosts, bucket, overlap):
    fleet = hosts({"host": ["db-1", *(f"web-{n}" for n in range(6))]}, steps=260)
    deploy(fleet, range(1, 4), range(4, 7), 221, every=3, overlap=overlap)
    fleet.values[224:, 0] = np.nan
    paged = fleet.paged(buckets={"every": bucket}, alerts={"silence": "off"})
    assert [(kind, labels) for _, kind, labels, _ in paged] == [("bucket", {"host": "db-1"})]


def test_the_buckets_of_a_host_that_dies_after_another_was_added_page(hosts):
    fleet = hosts({"host": [f"web-{n}" for n in range(4)]}, steps=260)
    fleet.values[:190, 3] = fleet.values[224:, 0] = np.nan
    paged = fleet.paged(buckets={"every": "1m"}, alerts={"silence": "off"})
    assert [(kind, labels) for _, kind, labels, _ in paged] == [("bucket", {"host": "web-0"})]
