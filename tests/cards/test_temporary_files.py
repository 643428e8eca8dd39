import io
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from monitor.sources.files.stored import contents
from tests.conftest import ROOT
from tests.servers import wait_for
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


def test_a_scratch_folder_does_not_outlive_a_killed_process(tmp_path):
    program = f"""if True:
        import os, runpy
        with runpy.run_path("{ROOT}/monitor/common/scratch.py")["scratch_folder"]() as folder:
            (folder / "rows").write_text("4111111111111111")
            print(folder, flush=True)
            os.kill(os.getpid(), 9)
    """
    killed = subprocess.run([sys.executable, "-c", program], env={"TMPDIR": str(tmp_path)}, capture_output=True)
    assert killed.stdout.decode().startswith(str(tmp_path))
    wait_for(lambda: not list(tmp_path.iterdir()))
