"""The figures on public data, a little under what docs/benchmarks.md gives, so that they cannot slip unseen."""

import pytest

from benchmarks import datasets, series

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _data_folder(public_data, monkeypatch):
    monkeypatch.setattr(datasets, "DATA", public_data)
    monkeypatch.setattr(series, "DATA", public_data)


@pytest.mark.parametrize(
    ("family", "figure", "floor"),
    [("wsd", "f1", 0.8), ("nek", "f1", 0.7), ("skab", "auc", 0.8), ("skab", "f1", 0.65)],
)
def test_a_family(family, figure, floor):
    assert series.measure(datasets.frames_of(family))[figure] >= floor


def test_nab():
    assert series.nab()["standard"] >= 70


def test_outages():
    assert series.outages(tries=1)["caught"] >= 0.99
