import numpy as np
import pytest

from detectors import Calibrator


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential", "random"])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_surprise_is_a_tail_probability(draw, level):
    surprise = Calibrator().process(getattr(np.random.default_rng(0), draw)(300_000)).surprise
    assert 0.7 < np.mean(surprise[20_000:] > level) * 10**level < 1.3


def test_surprise_keeps_rising_past_the_largest_score_seen():
    scores = np.append(np.random.default_rng(0).random(5000), [2, 20, 200])
    usual, *beyond = Calibrator().process(scores).surprise[-4:]
    assert usual < 4 < beyond[0] < beyond[1] < beyond[2]


def test_an_attack_does_not_blunt_it_for_the_next():
    scores = np.random.default_rng(0).exponential(size=30_000)
    scores[10_000:10_300] += 30
    scores[25_000:25_300] += 30
    assert Calibrator().process(scores).surprise[25_000:25_300].min() > 6
