"""A list's file keeps no history, so the write-ahead log notes what each list held when events were scored."""

import contextlib
from collections.abc import Iterator, Mapping

import pyarrow as pa

from monitor.runtime.live.packing import packed, unpacked
from monitor.runtime.live.write_ahead_log import WriteAheadLog
from monitor.scoring.rules.lists import Entries, watched_lists
from monitor.scoring.scorer import NamedList


class ListVersions:
    def __init__(self, wal: WriteAheadLog) -> None:
        self._wal = wal
        self._noted: dict[str, Entries] = {}

    def note_changes(self, lists: Mapping[str, NamedList]) -> None:
        for name, watched in watched_lists(lists).items():
            if self._noted.get(name) is not watched.entries:
                self._noted[name] = watched.entries
                self._wal.append_list(name, bytes(packed(pa.table({"entry": watched.entries.texts}))))

    def go_back(self, lists: Mapping[str, NamedList], name: str, number: int) -> None:
        """To what the list held at that number of the log."""
        watched = watched_lists(lists).get(name)
        content = self._wal.list_at(name, number)
        if watched is not None and content is not None:
            watched.entries = Entries(unpacked(content)["entry"].combine_chunks())

    @contextlib.contextmanager
    def in_the_past(self, lists: Mapping[str, NamedList]) -> Iterator[None]:
        """In the block, the lists start as they were at the checkpoint."""
        present = {name: watched.entries for name, watched in watched_lists(lists).items()}
        for name in present:
            self.go_back(lists, name, self._wal.next - 1)
        yield
        for name, watched in watched_lists(lists).items():
            watched.entries = present[name]
