"""Every figure that examples/book prints."""

import pytest

from examples.book import EXAMPLES, needs_files
from examples.book.__main__ import main
from examples.book.figures import Figure


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_figures_agree(name, request):
    folder = [request.getfixturevalue("public_data") / "book"] if needs_files(name) else []
    figures = list(EXAMPLES[name](*folder))
    assert figures
    assert [figure for figure in figures if not figure.agrees] == []


def test_one_command_prints_both_figures_and_fails_on_a_difference(capsys, monkeypatch):
    assert main(["blobs", "id3"]) == 0
    printed = capsys.readouterr().out
    assert "book  212.006\n    ours  212.00" in printed
    assert "id3: skipped" in printed
    monkeypatch.setitem(EXAMPLES, "blobs", lambda: [Figure("inertia", 1.0, 1.1, 0.01)])
    assert main(["blobs"]) == 1
