import numpy as np
import pytest

from detectors import Calibrator
from detectors.numerics.tail import surprises, weighted_tail_knots


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential", "random"])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_surprise_is_a_tail_probability(draw, level):
    surprise = Calibrator().process(getattr(np.random.default_rng(0), draw)(300_000)).surprise
    assert 0.7 < np.mean(surprise[20_000:] > level) * 10**level < 1.3


def test_a_weighted_sample_gives_the_tail_of_the_scores_that_it_stands_for():
    random = np.random.default_rng(0)
    scores = random.exponential(size=400_000)
    chance = np.minimum(np.exp(scores) / 200, 1)
    kept = random.random(len(scores)) < chance
    knots = weighted_tail_knots(scores[kept], 1 / chance[kept], step=0.1, min_support=8)
    levels = np.array([1.0, 2.0, 3.0, 7.0])
    np.testing.assert_allclose(surprises(levels * np.log(10), knots, 0.1, np.log(10)), levels, rtol=0.05)


def test_surprise_keeps_rising_past_the_largest_score_seen():
    scores = np.append(np.random.default_rng(0).random(5000), [2, 20, 200])
    usual, *beyond = Calibrator().process(scores).surprise[-4:]
    assert usual < 4 < beyond[0] < beyond[1] < beyond[2]


def test_an_attack_does_not_blunt_it_for_the_next():
    scores = np.random.default_rng(0).exponential(size=30_000)
    scores[10_000:10_300] += 30
    scores[25_000:25_300] += 30
    assert Calibrator().process(scores).surprise[25_000:25_300].min() > 6


@pytest.mark.parametrize("share", [0.02, 0.05])
def test_the_other_scores_among_ties_are_soon_learned(share):
    scores = 3.0 * (np.random.default_rng(0).random(20_000) < share)
    surprise = Calibrator().process(scores).surprise
    assert np.count_nonzero(surprise > 3) < 40
    assert surprise[10_000:].max() == pytest.approx(-np.log10(share), abs=0.15)


@pytest.mark.parametrize("stride", [1, 5])
def test_an_attack_among_ties_is_flagged_in_full_and_so_is_the_next(stride):
    scores = np.zeros(60_000)
    attacks = np.concatenate([start + stride * np.arange(300) for start in (30_000, 50_000)])
    scores[attacks] = 3.0
    assert Calibrator().process(scores).surprise[attacks].min() > 6
