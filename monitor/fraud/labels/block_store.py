"""Blocks of past events on disk, and the index that finds one by its id."""

import contextlib
import sqlite3
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.config.connections import local_folder
from monitor.errors import RunError
from monitor.fraud.labels.columns import Matrix
from monitor.state import format
from monitor.state.encryption import read_state, write_state
from monitor.state.key import StateKey
from monitor.state.migrations import upgrade_block
from monitor.state.stores import Store, open_store

_MAX_UNWRITTEN = 32
_FOLDER = "events"
_SCHEMA = """
    pragma synchronous = normal; pragma journal_mode = truncate; pragma cache_size = -65536;
    create table if not exists ids (id integer, number integer, primary key (id, number)) without rowid;
    create table if not exists blocks (name text primary key);
"""


class BlockStore:
    """A block never changes, and is named after its content, so a crash or a rival writer cannot spoil one.

    The SQLite index is only a cache of the blocks: it is made again if it is lost, and what it finds is checked.
    It is the one file that is not encrypted, so it holds keyed hashes of the ids.
    Writing and indexing happen on a thread of their own. With no `location`, all goes in a temporary folder.
    """

    def __init__(self, location: str | None, key: StateKey, shard: int | None, indexed: bool) -> None:
        self._key = key
        self._location = location
        self._shard = shard
        self._indexed = indexed
        self._unwritten: dict[str, State] = {}
        self._worker = ThreadPoolExecutor(1, "blocks")
        self.get = lru_cache(maxsize=4)(self._read)

    def put(self, first: int, records: Array, features: Matrix) -> str:
        # With the format in its name, it never passes for a block that an older release is about to write.
        name = f"{first:015}-{self._key.hash(records.tobytes())[:16]}-v{format.VERSION}.block"
        self._unwritten[name] = {
            "first": first,
            "records": records,
            "features": features.values,
            "columns": features.columns,
        }
        self._worker.submit(self._write)
        if len(self._unwritten) > _MAX_UNWRITTEN:
            self.flush()
        return name

    def flush(self) -> None:
        """Make every block durable, or raise."""
        if self._unwritten:
            self._worker.submit(self._write).result()

    def take_over(self, previous: "BlockStore") -> None:
        """Go on with the blocks of a store that is used no more."""
        previous.flush()
        if not self._location:
            self._key = previous._key
            self._scratch = previous._scratch

    def delete(self, name: str) -> None:
        self._worker.submit(self._delete, name)

    def numbers_of(self, ids: Array, names: Sequence[str]) -> Array:
        """Numbers of events in these blocks that may have these ids."""
        try:
            return self._worker.submit(self._look_up, self._hashed(ids).tolist(), names).result()
        except sqlite3.Error as error:
            raise RunError(f"cannot use the index of event ids: {error}") from None

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="monitor-")

    @cached_property
    def _store(self) -> Store:
        return open_store(self._location or self._scratch.name, _FOLDER)

    @cached_property
    def _index(self) -> sqlite3.Connection:
        folder = (self._location and local_folder(self._location)) or Path(self._scratch.name)
        path = folder / f"index-{self._shard or 0}-key-{self._key.id}.sqlite"
        index = sqlite3.connect(path, timeout=60, check_same_thread=False)
        index.executescript(_SCHEMA)
        return index

    @cached_property
    def _in_index(self) -> set[str]:
        return {name for (name,) in self._index.execute("select name from blocks")}

    def _read(self, name: str) -> State | None:
        """None for a block that another shard, which shared it, has deleted as too old."""
        if block := self._unwritten.get(name):
            return block
        try:
            with self._store.open(name) as file:
                return upgrade_block(read_state(self._key, file, name))
        except FileNotFoundError:
            return None
        except format.Damaged as error:
            raise RunError(f"{_FOLDER}/{name} in the state is damaged ({error}); restore it, or delete it") from None

    def _write(self) -> None:
        for name, block in list(self._unwritten.items()):
            with contextlib.suppress(FileExistsError):
                self._store.create(name, partial(write_state, self._key, block))
            del self._unwritten[name]
            if self._indexed:
                with contextlib.suppress(sqlite3.Error):  # the next look-up tries again, and tells
                    self._add_to_index(name, block)

    def _add_to_index(self, name: str, block: State | None) -> None:
        with self._index:
            self._index.executemany("insert or ignore into ids values (?, ?)", self._index_rows(block))
            self._index.execute("insert or ignore into blocks values (?)", [name])
        self._in_index.add(name)

    def _delete(self, name: str) -> None:
        if self._indexed:
            with self._index:
                self._index.executemany(
                    "delete from ids where id = ? and number = ?", self._index_rows(self._read(name))
                )
                self._index.execute("delete from blocks where name = ?", [name])
            self._in_index.discard(name)
        self._store.delete(name)

    def _look_up(self, ids: list[int], names: Sequence[str]) -> Array:
        for name in set(names) - self._in_index:
            self._add_to_index(name, self._read(name))
        query = "select number from ids where id in (select value from json_each(?))"
        return np.fromiter((number for (number,) in self._index.execute(query, [str(ids)])), np.int64)

    def _index_rows(self, block: State | None) -> list[list[int]]:
        if not block:
            return []
        ids = self._hashed(block["records"]["id"])
        order = np.argsort(ids)  # a B-tree takes sorted keys several times faster
        rows: list[list[int]] = np.column_stack((ids[order], order + block["first"])).tolist()
        return rows

    def _hashed(self, ids: Array) -> Array:
        return self._key.hash_digests(ids).view(np.int64)  # SQLite's integers are signed
