"""What every registered detector must do."""

import io

import numpy as np
import pytest

from detectors.registry import DETECTORS
from monitor.state import format

ROWS = 900
REQUIRED_OPTIONS = {"river": {"model": "StandardAbsoluteDeviation"}}


@pytest.fixture(params=DETECTORS)
def build(request):
    return lambda: DETECTORS[request.param](**REQUIRED_OPTIONS.get(request.param, {}))


def stream(rows=ROWS, seed=0):
    random = np.random.default_rng(seed)
    return random.normal([100, 5, -20], [4, 0.1, 9], (rows, 3)), random.integers(2, size=rows)


def in_batches(detector, values, keys, size):
    parts = [detector.process(values[at : at + size], keys[at : at + size]) for at in range(0, len(values), size)]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


def stored(state):
    file = io.BytesIO()
    format.write(state, file)
    return file


@pytest.mark.parametrize("size", [1, 7])
def test_batch_size_changes_nothing(build, size):
    values, keys = stream()
    values[300:320] *= 3
    assert_same(in_batches(build(), values, keys, size), build().process(values, keys))


@pytest.mark.parametrize("cut", [30, 197, 700])
def test_restoring_mid_stream_changes_nothing(build, cut):
    values, keys = stream()
    first, second = build(), build()
    first.process(values[:cut], keys[:cut])
    state = first.state()
    undisturbed = first.process(values[cut:], keys[cut:])
    second.restore(format.read(stored(state), "the state").state)
    assert_same(second.process(values[cut:], keys[cut:]), undisturbed)


def test_nothing_looks_ahead(build):
    values, keys = stream()
    other_future = np.vstack((values[:500], values[500:] * 100))
    assert_same(*(build().process(each, keys).part(slice(500)) for each in (values, other_future)))


def test_rows_without_a_value_change_no_other_score(build):
    values, keys = stream()
    places = [0, 10, 400, 400, 800]
    spoilt = np.insert(values, places, np.array([np.nan, np.inf, -np.inf, np.nan, 1e308])[:, None], axis=0)
    score = build().process(spoilt, np.insert(keys, places, 0)).score
    inserted = np.add(places, range(len(places)))
    assert np.isnan(score[inserted]).all()
    np.testing.assert_array_equal(np.delete(score, inserted), build().process(values, keys).score)


def test_a_row_with_a_missing_cell_is_scored_on_the_others(build):
    values, keys = stream()
    values[::7, 1] = np.nan
    assert np.isfinite(build().process(values, keys).score[500:]).all()


def test_constant_input_has_finite_scores_and_a_change_stands_out(build):
    score = build().process([5.0] * 400 + [5000.0]).score
    assert np.isfinite(score[250:]).all()
    assert score[-1] > score[250:-1].max()


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-9, 0), (1, 1e12)])
def test_finds_a_planted_anomaly_in_any_units(build, factor, shift):
    values, keys = stream()
    values[800, 0] += 80
    assert np.nanargmax(build().process(values * factor + shift, keys).score[600:]) == 200


def test_memory_is_bounded(build):
    detector = build()
    detector.process(*stream(9000))
    size = len(stored(detector.state()).getvalue())
    detector.process(*stream(9000, seed=1))
    assert len(stored(detector.state()).getvalue()) < 1.25 * size


def test_a_steady_stream_is_no_drift(build):
    detector, rows = build(), np.random.default_rng(0).random((9000, 8))
    detector.process(rows[:3000])  # a first model of few rows may well fit the next ones badly
    while_young = detector.refits()["drifted"]
    detector.process(rows[3000:])
    assert detector.refits()["drifted"] == while_young


def test_refuses_a_change_of_shape(build):
    detector = build()
    detector.process(*stream(10))
    with pytest.raises(ValueError, match="2 columns, but earlier rows had 3"):
        detector.process(np.zeros((5, 2)))
