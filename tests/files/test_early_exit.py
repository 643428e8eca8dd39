"""Arrow reads CSV ahead on threads of its own. One that still needs the interpreter at exit aborts the process."""

import io
import lzma
import subprocess
import sys
import threading
import weakref

import pytest

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.files.csv_layout import Layout
from monitor.sources.files.csv_records import read_csv

ROW = b"2024-01-01,1234\n"
BLOCK_BYTES = 4096


class HeldStream(io.BytesIO):
    """Its sixth block, which only reading ahead asks for, comes when the test lets it."""

    def __init__(self, content):
        super().__init__(content)
        self.held = threading.Event()
        self.released = threading.Event()
        self.reads_in_progress = 0

    def read(self, size):
        self.reads_in_progress += 1
        if self.tell() >= 5 * BLOCK_BYTES:
            self.held.set()
            self.released.wait(60)
        self.reads_in_progress -= 1
        return super().read(size)


@pytest.fixture
def blocks_of(monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", BLOCK_BYTES)
    return lambda stream: read_csv(stream, Layout(",", ["day", "sold"], 0), ["sold"], "sales", ends_file=True)


def test_stopping_early_waits_for_the_read_in_progress(blocks_of):
    stream = HeldStream(ROW * 10_000)
    blocks = blocks_of(stream)
    next(blocks)
    assert stream.held.wait(60)
    threading.Timer(0.05, stream.released.set).start()
    blocks.close()
    assert stream.reads_in_progress == 0
    assert stream.tell() <= 7 * BLOCK_BYTES
    alive = weakref.ref(stream)
    del stream
    assert alive() is None


@pytest.mark.parametrize("rows_before", [0, 600])
def test_a_failure_waits_too(blocks_of, rows_before):
    stream = HeldStream(ROW * rows_before + b"2024-01-01,\xff\n" + ROW * 10_000)
    threading.Timer(0.05, stream.released.set).start()
    with pytest.raises(InputError, match="UTF-8"):
        list(blocks_of(stream))
    assert stream.reads_in_progress == 0


def test_a_process_that_abandons_a_source_exits_with_its_own_status(tmp_path):
    path = tmp_path / "sales.csv.xz"
    path.write_bytes(lzma.compress(b"day,sold\n" + ROW * 4_000_000, preset=0))
    program = (
        "import sys; from monitor.sources.opening import open_source; "
        "batches = open_source(sys.argv[1]).batches(['sold']); next(batches); sys.exit(2)"
    )
    ended = subprocess.run([sys.executable, "-c", program, path], capture_output=True, check=False, timeout=120)
    assert (ended.returncode, ended.stderr) == (2, b"")
