"""Under `records`, a column that wanders is judged by its steps."""

import numpy as np
import pandas as pd
import pytest

from detectors.numerics.wander import Wander
from monitor import replay
from tests.streams import firing

CONFIG = {"preset": "records", "fields": {"values": ["a", "b"]}, "detectors": ["zscore", "kmeans", "half_space_trees"]}


def walks(rows):
    return np.random.default_rng(0).normal(size=(rows, 2)).cumsum(axis=0)


def test_a_random_walk_keeps_to_the_rate_and_a_burst_on_it_is_flagged_in_full():
    frame = pd.DataFrame(walks(8000), columns=["a", "b"])
    before = frame["a"][7699]
    frame.loc[7700:, "a"] += 100
    result = replay(frame, CONFIG)
    assert result.scores["flagged"][:7700].mean() < 0.002
    assert result.scores["flagged"][7700:].all()
    (alert,) = [each for each in firing(result.alerts) if each["severity"] == "critical"]
    assert alert["reasons"][0]["expected"] == pytest.approx(before, abs=1)


def test_a_counter_that_is_reset_again_and_again_stands_out_for_one_row_each_time():
    counter = np.random.default_rng(0).poisson(5, (10, 1000)).cumsum(axis=1).reshape(-1, 1).astype(float)
    steps = (counter - Wander(1).process(counter, np.zeros(10_000, int), np.arange(10_000) == 0))[2000:, 0]
    assert np.flatnonzero(np.abs(steps - np.median(steps)) > 100).tolist() == list(range(0, 8000, 1000))


def test_steady_columns_are_left_alone_even_after_a_shift():
    random = np.random.default_rng(0)
    values = np.hstack([random.normal(size=(3000, 20)), random.lognormal(0, 1, (3000, 20))])
    values[1000:] += 50
    assert not Wander(40).process(values, np.zeros(3000, int), np.arange(3000) == 0).any()


def test_each_key_wanders_on_its_own_at_any_batch_size():
    values = walks(1000).reshape(-1, 1)
    slots, fresh = np.arange(2000) % 2, np.arange(2000) < 2
    moved = Wander(1).process(values, slots, fresh)
    assert (values - moved)[500::2].std() == pytest.approx(1, abs=0.1)
    wander = Wander(1)
    parts = [wander.process(values[rows], slots[rows], fresh[rows]) for rows in np.split(np.arange(2000), [3, 15, 700])]
    assert np.array_equal(np.concatenate(parts), moved)
