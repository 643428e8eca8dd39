import numpy as np
import pytest

from monitor.state.migrations.short_windows import keep_the_newest_values


@pytest.mark.parametrize("added", [10, 73, 700])
def test_a_long_window_leaves_its_newest_values_in_a_short_one(added):
    values, windows = -np.arange(1.0, added + 1), np.zeros((1, 1, 2, 512))
    windows[0, 0, 0, np.arange(added) % 512] = values
    zscore = {"windows": windows, "counts": np.array([[(added,)]], [("added", np.int64)])}
    detectors = {"series": {"kind": "series", "options": {}}, "zscore": {"kind": "zscore", "options": {"window": 512}}}
    settings = {"inputs": {"preset": "metrics"}, "detectors": detectors}
    learned = {"scorer": {"ensemble": {"detectors": {"zscore": zscore}}}}
    keep_the_newest_values({"model": {"settings": settings, "learned": learned}})

    arrived, ordered = zscore["windows"][0, 0]
    assert arrived[np.arange(added)[-73:] % 73].tolist() == values[-73:].tolist()
    assert ordered[:added].tolist() == sorted(values[-73:])
