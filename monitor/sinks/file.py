"""JSON Lines, each exactly once across crashes."""

import contextlib
import fcntl
import itertools
import os
import re
import stat
from collections.abc import Sequence
from typing import IO, Any

from monitor.alerts.alert import json_line
from monitor.config.connections import SinkSettings
from monitor.config.section import File
from monitor.errors import InputError
from monitor.sinks.sink import Sink, SinkContext

Mark = tuple[int, int]
"""A file's inode, and a length at which a line ends."""

_ID = re.compile(rb'\{"id": "([0-9a-f]+)"')
_IDS_REMEMBERED = 200_000
_LOOK_BACK_BYTES = 8 * 2**20


class FileSink(Sink):
    """Appends lines that start with a stable `id`, and skips those that the file has had since `mark` or just before.

    After a crash, the events since the last checkpoint are scored again, and bring the same ids. What a paused worker
    sent after losing the state may come again some checkpoints later. The file is opened and locked for each write,
    so it can be rotated, and workers can share it.
    """

    class Settings(SinkSettings):
        file: File
        """A JSON Lines file, which gets each alert exactly once."""

    may_lag = False
    _permissions = 0o666  # of a new file, before the umask
    _ids_never_recur = True  # but for the same item

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        path = self.path = settings.file
        self._seen: dict[str, None] = {}
        self._capacity = 0
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_fifo():
                self._open("ab").close()
            status = path.stat()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        self.mark: Mark = context.mark or (status.st_ino, status.st_size)
        """Whatever is delivered from now on lies after it."""
        self._unread_from = self.mark[1]
        if context.mark and self._ids_never_recur:
            self._unread_from = max(self.mark[1] - _LOOK_BACK_BYTES, 0)

    def deliver(self, items: Sequence[Any]) -> None:
        if self.path.exists() and not self.path.is_file():  # a pipe or a device, which has no past
            with self.path.open("ab") as stream:
                stream.writelines(map(json_line, items))
            return
        with self._open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._catch_up(file)
            lines = memoryview(b"".join(map(json_line, self._unseen(items))))
            # If this fails half way, the next call finds which lines made it, and cuts off the torn one.
            written = 0
            while written < len(lines):
                written += os.write(file.fileno(), lines[written:])
            self.mark = self.mark[0], self.mark[1] + written
            self._unread_from = self.mark[1]
            if self._ids_never_recur:
                self._seen |= dict.fromkeys(item["id"] for item in items)

    def sync(self) -> None:
        if self.path.is_file():
            with self._open("ab") as file:
                os.fsync(file.fileno())

    def _open(self, mode: str) -> IO[bytes]:
        return open(self.path, mode, opener=lambda path, flags: os.open(path, flags, self._permissions))

    def _unseen(self, items: Sequence[Any]) -> list[Any]:
        unseen = [item for item in items if item["id"] not in self._seen]
        return list({item["id"]: item for item in unseen}.values()) if self._ids_never_recur else unseen

    def _catch_up(self, file: IO[bytes]) -> None:
        """Note the lines that others have written: a predecessor, or a fellow worker."""
        status = os.fstat(file.fileno())
        inode, known_length = self.mark
        length = self._unread_from
        if inode != status.st_ino or known_length > status.st_size:
            length = 0
        file.seek(length)
        for line in file:
            if not line.endswith(b"\n"):
                file.truncate(length)
                break
            length += len(line)
            if match := _ID.match(line):
                self._seen[match[1].decode()] = None
        self.mark = status.st_ino, length
        self._unread_from = length
        self._capacity = self._capacity or len(self._seen) + _IDS_REMEMBERED
        for oldest in list(itertools.islice(self._seen, max(len(self._seen) - self._capacity, 0))):
            del self._seen[oldest]


class DeadLetterFileSink(FileSink):
    """Records as they came may hold anything, so other users may not read them."""

    _permissions = 0o600
    _ids_never_recur = False  # a topic that is made again may have the same record at the same offset

    def __init__(self, settings: FileSink.Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        if self.path.is_file():
            with contextlib.suppress(PermissionError):  # it is a fellow worker's
                self.path.chmod(stat.S_IMODE(self.path.stat().st_mode) & ~stat.S_IRWXO)
