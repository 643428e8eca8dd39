"""A library upgrade that breaks a fit shows in the scrape and on the terminal."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble

from monitor.pipeline.saved_model import export_model, restore_model
from tests.conftest import ROOT
from tests.server.test_scrape import Watching, statistics_are_always_due  # noqa: F401
from tests.streams import CARDS, RECORDS, cards, near, series

GAUGE = "monitor_refit_consecutive_failures"


def broken(*arguments, **options):
    raise AttributeError("it has moved")


def test_a_model_that_is_switched_off_shows_after_a_restart_too(monkeypatch):
    monkeypatch.setattr(ensemble.IsolationForest, "fit", broken)
    before = Watching(RECORDS).feed(series(near(50, 300)))
    assert before.by("detector", GAUGE)["isolation_forest"] == 2

    after = Watching(RECORDS)
    restore_model(after.pipeline, export_model(before.pipeline), "the state", keep=pytest.fail)
    after.view.refresh(0)
    assert after.by("detector", GAUGE)["isolation_forest"] == 2


def test_a_constant_stream_shows_no_failure():
    watching = Watching(RECORDS | {"detectors": ["isolation_forest", "arima"]}).feed(series(np.full(300, 5.0)))
    assert watching.by("detector", GAUGE) == {"isolation_forest": 0, "arima": 0}
    assert watching.by("detector", "monitor_refit_failures_total") == {"isolation_forest": 0, "arima": 0}
    assert min(watching.by("detector", "monitor_refits_skipped_total").values()) > 0


def test_a_classifier_that_cannot_be_fitted_shows(monkeypatch, caplog):
    monkeypatch.setattr(ensemble.HistGradientBoostingClassifier, "fit", broken)
    frame = cards(3000).assign(fraud=(np.arange(3000) % 10 == 0).astype(int))
    watching = Watching(CARDS | {"labels": {"column": "fraud", "delay": "1m"}}).feed(frame)
    assert watching.by("detector", GAUGE)["classifier"] > 0
    assert "A refit of classifier failed (1 in a row): AttributeError: it has moved" in caplog.text


@pytest.mark.slow
def test_the_command_line_shows_the_warning(tmp_path, config_file):
    series(near(50, 100)).to_csv(tmp_path / "history.csv", index=False)
    program = "import sklearn.ensemble, monitor.cli.main as cli; sklearn.ensemble.IsolationForest = None; cli.main()"
    command = [sys.executable, "-c", program, "replay", tmp_path / "history.csv", "-c", config_file(RECORDS)]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "WARNING A refit of isolation_forest failed (1 in a row): TypeError" in finished.stderr
