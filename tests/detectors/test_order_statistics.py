import numpy as np
import pytest

from detectors.numerics.order_statistics import at_ranks

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=5000)


@pytest.mark.parametrize(
    "values",
    [
        NORMAL,
        NORMAL[:10],
        NORMAL.round(),
        np.maximum(NORMAL, 2),
        RANDOM.pareto(0.1, 5000),
        1e9 + NORMAL * 1e-7,
        NORMAL * 1e-310,
        np.ones(5000),
        np.append(NORMAL, [-1.7e308, 1.7e308]),
        np.append(NORMAL, [np.inf, -np.inf]),
        np.append(NORMAL, np.nan),
    ],
)
def test_it_gives_what_sorting_would(values):
    ranks = np.sort([0, 0, len(values) - 1, *np.random.default_rng(1).integers(len(values), size=40)])
    np.testing.assert_array_equal(at_ranks(values, ranks), np.sort(values)[ranks])
