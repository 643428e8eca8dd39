import numpy as np

from detectors.numerics.prefetch import AHEAD, prefetch_ahead


def test_it_is_only_a_hint_whatever_the_slot():
    states = np.arange(6.0).reshape(3, 2)
    slots = np.array([0] * AHEAD + [2, -1, 2**40])
    for row in range(len(slots)):
        prefetch_ahead(states, slots, row)
    assert states.tolist() == [[0, 1], [2, 3], [4, 5]]
