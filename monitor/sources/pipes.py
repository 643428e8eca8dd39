"""A replay may read its input twice, so what comes through a pipe is first put in a file."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def spooled(path: Path) -> Iterator[Path]:
    if str(path) != "-" and not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "piped-input"
        with copy.open("wb") as file, sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe:
            shutil.copyfileobj(pipe, file)
        yield copy
