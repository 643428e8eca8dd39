"""All that a state has taken since its last checkpoints, in order, and the answers that were given."""

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from detectors.arrays import Array, Ints, grown
from detectors.state import State
from monitor.config.connections import local_folder
from monitor.config.schema import Config
from monitor.errors import InputError, RunError
from monitor.state.format import Damaged
from monitor.state.key import state_key

Entry = Mapping[str, Any]

_SCHEMA = """
    pragma journal_mode = wal;
    pragma synchronous = full;
    create table if not exists entries (number integer primary key, size integer, entry blob);
    create table if not exists answers (number integer primary key, answers blob);
    create table if not exists lists (name text, number integer, entries blob, primary key (name, number));

    -- So that a batch is one statement, and the scoring thread waits for the interpreter only once.
    create temporary view batches as select number, size, entry, null as answers from entries;
    create temporary trigger both_at_once instead of insert on batches begin
        insert into entries values (new.number, new.size, new.entry);
        insert into answers select new.number, new.answers where new.answers is not null;
    end;
"""
_FIRST_ANSWER = np.dtype([("id", np.uint64), ("number", np.int64)])


class WriteAheadLog:
    """In SQLite, and its content is encrypted. What is appended is durable when the call returns.

    An entry takes a number for each of its events, or else one.
    """

    def __init__(self, config: Config, saved: State | None) -> None:
        """`saved` is what `state` gave the checkpoint. With none, whatever the file holds is another state's."""
        folder = local_folder(str(config.state_dir))
        assert folder is not None
        self._path = folder / "write-ahead.sqlite"
        self._key = state_key(config.state, config.state_dir)
        self._answers_kept = config.limits.ids
        self._path.touch(0o600)
        self._database = sqlite3.connect(self._path, isolation_level=None)
        with self._as_run_errors():
            self._database.executescript(_SCHEMA)
            if not saved:
                self._database.executescript("delete from entries; delete from answers; delete from lists")
        self.next: int = saved["next"] if saved else 0
        """The first number that the state has not taken."""
        self._first_answers: Array = saved["first_answers"] if saved else np.zeros(0, _FIRST_ANSWER)  # by id's slot
        # A damaged checkpoint gives way to the one before, so the entries since that one are kept.
        self._at_snapshot = self._at_checkpoint = self.next

    def unapplied(self) -> Iterator[tuple[int, Entry]]:
        """What a predecessor took after the checkpoint, with each entry's number."""
        query = "select number, size, entry from entries where number >= ? order by number limit 1"
        while found := self._execute(query, self.next):
            number, size, entry = found[0]
            if number != self.next:
                raise InputError(f"{self._path} does not go on from the checkpoint; restore both from one backup")
            self.next += size
            yield number, from_json(self._decrypted(entry))

    def append(self, entry: Entry, answers: Sequence[bytes] = (), size: int = 1) -> None:
        joined = self._key.encrypt(b"\n".join(answers)) if answers else None
        statement = "insert into batches values (?, ?, ?, ?)"
        self._execute(statement, self.next, size, self._key.encrypt(to_json(entry)), joined)
        self.next += size

    def index_answers(self, slots: Ints, ids: Array, numbers: Ints) -> None:
        """Note where the first answer for each of these ids is. `slots` are the validator's."""
        self._first_answers = grown(self._first_answers, slots)
        self._first_answers["id"][slots] = ids
        self._first_answers["number"][slots] = numbers

    def first_answers(self, slots: Ints, ids: Array) -> list[bytes | None]:
        """None for an id that came from history, or so long ago that its answer is gone."""
        self._first_answers = grown(self._first_answers, slots)
        indexed = self._first_answers[slots]
        numbers = np.where(indexed["id"] == ids, indexed["number"], -1).tolist()
        query = "select number, answers from answers where number <= ? order by number desc limit 1"
        found: dict[int, bytes] = {}
        for number in numbers:
            if number not in found:
                for first, answers in self._execute(query, number):
                    found.update(enumerate(self._decrypted(answers).split(b"\n"), start=first))
        return [found.get(number) for number in numbers]

    def append_list(self, name: str, entries: bytes) -> None:
        """What a list holds from here on. That outlasts the entry, until the list changes again."""
        self._execute("insert or replace into lists values (?, ?, ?)", name, self.next, self._key.encrypt(entries))
        self.append({"list": name})

    def list_at(self, name: str, number: int) -> bytes | None:
        query = "select entries from lists where name = ? and number <= ? order by number desc limit 1"
        found = self._execute(query, name, number)
        return self._decrypted(found[0][0]) if found else None

    def state(self) -> State:
        self._at_snapshot = self.next
        return {"next": self.next, "first_answers": self._first_answers}

    def checkpoint_saved(self) -> None:
        needed = self._at_checkpoint
        self._at_checkpoint = self._at_snapshot
        oldest_answer = min(needed, self.next - self._answers_kept)
        with self._as_run_errors():
            self._database.executescript(f"""
                begin;
                delete from entries where number < {needed};
                delete from answers where number < (select max(number) from answers where number <= {oldest_answer});
                delete from lists as old
                    where number < (select max(number) from lists where name = old.name and number <= {needed});
                commit;
            """)

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._as_run_errors():
            return self._database.execute(statement, values).fetchall()

    def _decrypted(self, message: bytes) -> bytes:
        try:
            return self._key.decrypt(message, str(self._path))
        except Damaged as error:
            raise RunError(f"an entry of {self._path} is damaged: {error}") from None

    @contextlib.contextmanager
    def _as_run_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise RunError(f"cannot use the write-ahead log {self._path}: {error}") from None
