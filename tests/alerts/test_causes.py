"""The search for the labels that set failing series apart."""

import numpy as np
import pytest

from benchmarks.fleets import FAMILIES, fleet
from benchmarks.groups import by_pipeline, by_search, is_chance_grouped
from monitor.alerts.causes import ABSENT, find_causes

N = np.arange(600)
LABELS = {"zone": N % 3, "job": N // 3 % 10, "query": N // 30 % 5, "pod": N}


def causes(failing, labels=LABELS, chance=1e-4):
    return [(cause.labels, len(cause.members)) for cause in find_causes(labels, failing, chance)]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_cause_is_named_and_chance_is_not(family):
    fleets = [fleet(family, seed) for seed in range(20)]
    outcomes = [by_search(each) for each in fleets]
    assert sum(each.named for each in outcomes) >= 19
    assert sum(each.merged for each in outcomes) <= 1
    assert not any(is_chance_grouped(each, seed) for seed, each in enumerate(fleets))


@pytest.mark.parametrize(("family", "seed"), [("cluster", 1), ("shop", 0), ("shop", 1)])
def test_the_cause_is_named_through_the_whole_pipeline(family, seed):
    assert by_pipeline(fleet(family, seed), seed) == (True, False, 1)


def test_two_outages_at_once_are_two_causes():
    failing = (LABELS["zone"] == 0) | (LABELS["job"] == 4)
    assert causes(failing) == [(("zone",), 200), (("job",), 40)]


def test_two_queries_in_one_zone_are_the_zone():
    assert causes((LABELS["zone"] == 0) & (LABELS["query"] < 2)) == [(("zone",), 80)]


def test_most_of_a_fleet_is_one_group_with_no_name():
    assert causes((LABELS["job"] < 5) | (N % 7 < 5)) == [((), 515)]


def test_a_storm_of_small_causes_is_one_group():
    assert causes(N // 5 % 10 == 0, {"host": N // 5, "disk": N % 5}) == [((), 60)]


def test_to_lack_a_label_is_no_cause():
    assert causes(N < 50, {"canary": np.where(N < 50, ABSENT, 0), "pod": N}) == [((), 50)]


def test_as_many_as_usually_fail_in_a_large_fleet_stand_alone():
    pod = np.arange(20_000)
    assert causes(pod % 800 == 0, {"pod": pod}, chance=0.001) == []


def test_a_small_fleet_has_causes_too():
    pod = np.arange(12)
    assert causes(pod < 5, {"zone": pod // 6, "pod": pod}) == [(("zone",), 5)]
    assert causes(np.arange(15) < 3, {"zone": np.arange(15) // 5, "job": np.arange(15) % 5}) == [(("zone",), 3)]


def test_a_value_that_nearly_all_have_is_no_cause():
    assert causes(N % 20 == 5, {"env": np.minimum(N, 1), "pod": N}) == [((), 30)]
