"""What every registered detector must do."""

import io

import numpy as np
import pytest

from detectors import Refit
from detectors.registry import DETECTORS
from monitor.state import format

ROWS = 900
REQUIRED_OPTIONS = {"river": {"model": "StandardAbsoluteDeviation"}}
REFITTING = [kind for kind, detector in DETECTORS.items() if issubclass(detector, Refit)]


@pytest.fixture(params=DETECTORS)
def build(request):
    return lambda: DETECTORS[request.param](**REQUIRED_OPTIONS.get(request.param, {}))


def stream(rows=ROWS, seed=0):
    random = np.random.default_rng(seed)
    return random.normal([100, 5, -20], [4, 0.1, 9], (rows, 3)), random.integers(2, size=rows)


def minutes(rows=ROWS):
    return np.datetime64("2024-01-01T00:00") + np.arange(rows)


def in_batches(detector, size, values, keys, times=None):
    parts = []
    for start in range(0, len(values), size):
        rows = slice(start, start + size)
        parts.append(detector.process(values[rows], keys[rows], times=None if times is None else times[rows]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def assert_same(first, second):
    """Two verdicts are equal, and not merely because neither has a score."""
    assert np.isfinite(first[0][-100:]).all()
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
    assert_same(in_batches(build(), size, values, keys), build().process(values, keys))


@pytest.mark.parametrize("cut", [30, 197, 700])
def test_restoring_mid_stream_changes_nothing(build, cut):
    values, keys = stream()
    first = build()
    second = build()
    first.process(values[:cut], keys[:cut])
    state = first.state()
    undisturbed = first.process(values[cut:], keys[cut:])
    second.restore(format.read(stored(state), "the state").state)
    assert_same(second.process(values[cut:], keys[cut:]), undisturbed)


def test_nothing_looks_ahead(build):
    values, keys = stream()
    other_future = np.vstack((values[:500], values[500:] * 100))
    past = slice(500)
    assert_same(build().process(values, keys).part(past), build().process(other_future, keys).part(past))


def test_rows_without_a_value_change_no_other_score(build):
    values, keys = stream()
    places = [0, 10, 400, 400, 800]
    spoilt = np.insert(values, places, np.array([np.nan, np.inf, -np.inf, np.nan, 1e308])[:, None], axis=0)
    score = build().process(spoilt, np.insert(keys, places, 0)).score
    inserted = np.add(places, range(len(places)))
    assert np.isnan(score[inserted]).all()
    assert_same([np.delete(score, inserted)], [build().process(values, keys).score])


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


def test_a_lasting_shift_stands_out_and_then_becomes_normal(build):
    values, keys = stream(9000)
    values[3000:] += [80, 2, 180]
    score = build().process(values, keys).score
    before = score[2000:3000]
    assert score[3000] > before.max()
    assert np.median(score[-1000:]) < np.quantile(before, 0.9)


@pytest.mark.parametrize("kind", [*REFITTING, "arima"])
def test_a_fitted_model_is_refit_as_the_stream_goes(kind):
    detector = DETECTORS[kind]()
    detector.process(*stream(300))
    early = detector.refits()["done"]
    detector.process(*stream(2000, seed=1))
    assert 0 < early < detector.refits()["done"]
    assert detector.refits()["failed"] == 0


@pytest.mark.parametrize("kind", REFITTING)
def test_a_shift_is_a_drift_that_brings_a_refit_and_a_steady_stream_is_none(kind):
    rows = np.random.default_rng(0).random((10_000, 8))
    detector = DETECTORS[kind]()
    detector.process(rows[:3000])  # a first model of few rows may well fit the next ones badly
    young = detector.refits()
    detector.process(rows[3000:9000])
    steady = detector.refits()
    assert steady["drifted"] == young["drifted"]
    assert detector.schedule.remaining > 1000  # so no refit is due in the shifted rows
    detector.process(rows[9000:] + 1)
    assert detector.refits()["drifted"] > steady["drifted"]
    assert detector.refits()["done"] > steady["done"]


def test_takes_times_as_datetimes_or_microseconds_at_any_batch_size(build):
    values, keys = stream()
    microseconds = minutes().astype("datetime64[us]").astype(np.int64)
    assert_same(in_batches(build(), 7, values, keys, minutes()), build().process(values, keys, times=microseconds))


def test_finds_a_planted_anomaly_among_timed_rows_of_which_some_are_empty(build):
    values, keys = stream()
    values[::50] = np.nan
    values[801, 0] += 80
    assert np.nanargmax(build().process(values, keys, times=minutes()).score[600:]) == 201


@pytest.mark.parametrize("times", [minutes(9), np.arange(10.0)], ids=["too few", "floats"])
def test_refuses_times_that_do_not_fit(build, times):
    with pytest.raises(ValueError, match="times must be one datetime64 or integer for each row"):
        build().process(*stream(10), times=times)


def test_refuses_a_change_of_shape(build):
    detector = build()
    detector.process(*stream(10))
    with pytest.raises(ValueError, match="2 columns, but earlier rows had 3"):
        detector.process(np.zeros((5, 2)))
