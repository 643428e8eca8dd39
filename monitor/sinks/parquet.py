"""Every event's score in Parquet files, each row exactly once across crashes."""

import contextlib
import os
import threading
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as parquet

from monitor.errors import InputError

_MAX_PIECES = 1000  # tables of a few rows each take far more memory than their rows


class ParquetScores:
    """A file for each checkpoint, named after its state and its first row.

    It is written under a hidden name, which the checkpoint notes, and shown only once the checkpoint is durable. So
    the rows of a worker that crashed or was replaced are either in a checkpoint and shown, or scored again.
    """

    def __init__(self, folder: Path, state: str, unshown: list[str]) -> None:
        self._folder = folder
        self._prefix = f"scores-{state[:8]}-"
        self._waiting: list[pa.Table] = []
        self._unshown = unshown
        self._written = 0  # of the waiting rows
        self._lock = threading.Lock()
        self.backlog = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from None

    def add(self, table: pa.Table) -> None:
        with self._lock:
            self._waiting.append(table)
            self.backlog += len(table)
            if len(self._waiting) > _MAX_PIECES:
                self._waiting = [self._joined().combine_chunks()]

    def write(self, before_row: int) -> list[str]:
        """Write the rows that a checkpoint is about to cover. Returns the hidden files that it must note."""
        with self._lock:
            waiting = self._joined() if self._waiting else None
        self._written = int(waiting["row"].to_numpy().searchsorted(before_row)) if waiting else 0
        if not waiting or not self._written:
            return self._unshown
        hidden = f".{self._prefix}{waiting['row'][0].as_py():015}.{uuid.uuid4().hex[:8]}"
        with (self._folder / hidden).open("wb") as file:
            parquet.write_table(waiting[: self._written], file)
            file.flush()
            os.fsync(file.fileno())
        return [*self._unshown, hidden]

    def show(self, hidden: list[str]) -> None:
        """The checkpoint that notes these files is durable."""
        with self._lock:
            if self._written:
                self._waiting = [self._joined()[self._written :].combine_chunks()]
            self.backlog -= self._written
            self._written = 0
            self._unshown = hidden
        for name in hidden:
            with contextlib.suppress(FileNotFoundError):  # a predecessor got that far
                (self._folder / name).replace(self._folder / f"{name[1:].rpartition('.')[0]}.parquet")
        self._unshown = []

    def sweep(self) -> None:
        """Delete what predecessors wrote for checkpoints that never came."""
        for path in self._folder.glob(f".{self._prefix}*"):
            path.unlink(missing_ok=True)

    def _joined(self) -> pa.Table:
        return pa.concat_tables(self._waiting, promote_options="default")  # a reload can change the columns
