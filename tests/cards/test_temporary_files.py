import io
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from monitor import replay
from monitor.sources.files.stored import contents
from tests.streams import CARDS, cards


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_piped_replay_that_is_killed_leaves_no_copy_of_its_input(ending, spawn, config_file, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    process = spawn("replay", "-", "-c", config_file(CARDS), stdin=subprocess.PIPE, env={"TMPDIR": str(scratch)})
    process.stdin.write(cards(5000).to_csv().encode())  # more than a pipe holds, so the copy has begun
    process.send_signal(ending)
    process.wait(60)
    assert list(scratch.iterdir()) == []


def test_the_copy_of_piped_input_is_encrypted(tmp_path, monkeypatch):
    piped = b"card,amount\n4111111111111111,9.5\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    with (tmp_path / "copy").open("w+b") as copy:
        monkeypatch.setattr(tempfile, "SpooledTemporaryFile", lambda size: copy)
        (stored,) = contents(Path("-"))
        assert stored.text("utf-8").read() == piped
    written = (tmp_path / "copy").read_bytes()
    assert len(written) == len(piped)
    assert b"4111" not in written


@pytest.mark.parametrize("name", ["newest-first.csv", "array.json"])
def test_what_is_sorted_or_converted_is_encrypted_on_disk(name, tmp_path, monkeypatch):
    frame = cards(300).assign(card="4111111111111111")
    frame[::-1].to_csv(tmp_path / "newest-first.csv", index=False)
    frame.to_json(tmp_path / "array.json", orient="records", date_format="iso")
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def lasting_file(*_, **__):
        return tempfile.NamedTemporaryFile(dir=scratch, delete=False, buffering=0)

    monkeypatch.setattr(tempfile, "TemporaryFile", lasting_file)
    monkeypatch.setattr(tempfile, "SpooledTemporaryFile", lasting_file)
    assert len(replay(tmp_path / name, CARDS | {"detectors": ["zscore"]}).scores) == len(frame)
    written = b"".join(path.read_bytes() for path in scratch.iterdir())
    assert written
    assert b"411111" not in written
    assert b"PAR1" not in written
