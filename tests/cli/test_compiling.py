import runpy
import sys

import pytest

import monitor
from detectors.calendar import screen
from detectors.models import arima
from monitor.cli import compiling
from monitor.runtime.configure import load_config
from tests.streams import CARDS, RECORDS, cards


def compile_kernels(count):
    """As Numba announces them: each with one function that it calls."""
    listener = compiling.announce_compiling()
    for _ in range(count):
        for announce in (listener.on_start, listener.on_start, listener.on_end, listener.on_end):
            announce(None)


@pytest.fixture
def shared(monkeypatch):
    parts, listener = [], compiling._Compilations()
    monkeypatch.setattr(compiling, "announce_compiling", lambda: listener)
    monkeypatch.setattr(compiling, "_compile_elsewhere", parts.append)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    return parts


def test_a_long_compilation_shows_its_progress(monkeypatch, capsys, shared):
    monkeypatch.setattr(compiling, "_SECONDS_BETWEEN_NOTES", -1)
    compile_kernels(2)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("Compiling the detectors.")
    assert lines[-1] == "Still compiling. Kernels done: 2."


@pytest.mark.parametrize(
    ("config", "kernels", "parts"), [(CARDS, 9, ["calendar", "arima"]), (CARDS, 2, []), (RECORDS, 9, [])]
)
def test_only_a_first_run_shares_the_parts_that_its_config_needs(shared, config, kernels, parts):
    compiling.share_compiling(load_config(config))
    compile_kernels(kernels)
    assert shared == parts


@pytest.mark.parametrize(("part", "kernel"), [("arima", arima._filter), ("calendar", screen._screen)])
def test_a_part_is_compiled_for_the_types_that_a_replay_uses(monkeypatch, part, kernel):
    monitor.replay(cards(300), CARDS)
    of_the_replay = kernel.signatures
    monkeypatch.setattr(sys, "argv", ["precompile", part])
    runpy.run_module("monitor.cli.precompile", run_name="__main__")
    assert kernel.signatures == of_the_replay
