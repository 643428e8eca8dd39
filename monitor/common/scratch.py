"""Temporary places for input, which is not masked. Nothing stays in them, however the process ends."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO


def path_of(file: IO[bytes]) -> Path:
    """By which a library can open a `TemporaryFile`, which has no name."""
    return Path(f"/dev/fd/{file.fileno()}")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """For a library that names its own files. A shell waits for this process to let go of a pipe, and removes it."""
    folder = tempfile.mkdtemp(prefix="monitor-")
    command = ["/bin/sh", "-c", 'trap "" INT TERM HUP; read -r line; command -p rm -rf -- "$0"', folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)
