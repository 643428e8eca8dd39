"""One state's numbered checkpoints, and who may write the next."""

import contextlib
import logging
import re
import uuid
from functools import partial

from detectors.state import State
from monitor.errors import InputError, Superseded
from monitor.state import format
from monitor.state.alert_journal import AlertJournal
from monitor.state.encryption import checked_manifest, encrypt_old_files, is_encrypted, read_state, write_state
from monitor.state.key import StateKey, WrongKey
from monitor.state.migrations import upgrade_checkpoint
from monitor.state.stores import open_store

log = logging.getLogger(__name__)

_NAME = re.compile(r"(\d{12})\.checkpoint")


class Checkpoints:
    """Each writer may only create the number after the last one that it saw.

    A new owner writes a checkpoint before it does anything else. So an old owner that does not yet know of its
    loss finds its next number taken, and can never replace or outrank the new owner's state.
    """

    def __init__(self, location: str, key: StateKey, shard: int | None = None) -> None:
        self._location, self._key = location, key
        part = self._part = "" if shard is None else f"partition-{shard}"
        self.name = f"{location}/{part}".rstrip("/")
        self._store = open_store(location, part)
        self._last = 0  # the highest number in the store
        self._good = 0  # the last one that was read or written whole
        self._kept: list[int] = []
        self._token = uuid.uuid4().hex
        self._unsure = False  # a write that reported an error may have landed
        self._loaded_plain = False

    def load(self, key_may_be_lost: bool = False) -> State | None:
        """The newest checkpoint that is whole, in the present format; None if there is none at all.

        If the key may be lost, a state under another key counts as none, and is kept.
        """
        numbers = self._numbers()
        self._last = max(numbers, default=0)
        damaged: list[int] = []
        for number in sorted(numbers, reverse=True):
            name = f"{self.name}/{_name(number)}"
            try:
                with self._store.open(_name(number)) as file:
                    self._loaded_plain = not is_encrypted(file)
                    stored = read_state(self._key, file, name)
            except WrongKey:
                if not key_may_be_lost:
                    raise
                log.warning("Learning anew. The state under the other key stays in %s", name)
                self._kept = numbers
                return None
            except format.Damaged as error:
                log.error("%s is damaged (%s). It is left as it is, and the one before is tried", name, error)
                damaged.append(number)
            else:
                self._good = number
                self._kept = [each for each in stored.state.pop("kept") if each in numbers] + damaged
                del stored.state["writer"]
                if stored.version < format.VERSION:
                    log.info("Upgrading a state of format %d. For a way back, %s stays", stored.version, self.keep())
                return upgrade_checkpoint(stored)
        if damaged:
            raise InputError(f"every checkpoint in {self.name} is damaged; restore one, or use another state.dir")
        return None

    def check_key(self) -> None:
        """Refuse the wrong key without taking the state, which a standby would only do once it is needed."""
        for number in sorted(self._numbers())[-1:]:
            with contextlib.suppress(FileNotFoundError, format.Damaged), self._store.open(_name(number)) as file:
                if is_encrypted(file):
                    checked_manifest(self._key, file, f"{self.name}/{_name(number)}")

    def encrypt_old_files(self) -> None:
        """Call once the loaded state is sure to be used, since the release that wrote it then cannot read it."""
        if self._loaded_plain:
            log.info("Encrypting the state in %s. `monitor decrypt-state` gives it back as it was", self._location)
            loaded = f"{self._part}/{_name(self._good)}".lstrip("/")
            encrypt_old_files(open_store(self._location), self._key, last=loaded)
            self._loaded_plain = False

    def journal(self) -> AlertJournal:
        """For the owner who is about to save its first checkpoint."""
        store = open_store(self._location, f"{self._part}/sent".lstrip("/"))
        return AlertJournal(store, self._key, owner=self._last + 1)

    def keep(self) -> str:
        """Never delete the checkpoint that was loaded. Returns its name."""
        self._kept.append(self._good)
        return f"{self.name}/{_name(self._good)}"

    def save(self, state: State) -> None:
        """Write the next checkpoint, and delete all but the one before it."""
        if self._unsure and self._is_own(self._last + 1):
            self._last += 1
        number = self._last + 1
        self._unsure = True
        try:
            stored = state | {"kept": self._kept, "writer": self._token}
            self._store.create(_name(number), partial(write_state, self._key, stored))
        except FileExistsError:
            raise Superseded(f"another process has taken over the state in {self.name}") from None
        before = self._good
        self._last = self._good = number
        self._unsure = False
        numbers = self._numbers()
        if max(numbers, default=number) > number:  # the number was free only because the new owner is long past it
            self._store.delete(_name(number))
            raise Superseded(f"another process has taken over the state in {self.name}")
        for old in set(numbers) - {number, before, *self._kept}:
            self._store.delete(_name(old))

    def _is_own(self, number: int) -> bool:
        if number not in self._numbers():
            return False
        with self._store.open(_name(number)) as file, contextlib.suppress(format.Damaged, WrongKey):
            return bool(read_state(self._key, file, self.name).state["writer"] == self._token)
        return False

    def _numbers(self) -> list[int]:
        return [int(match[1]) for name in self._store.names() if (match := _NAME.fullmatch(name))]


def _name(number: int) -> str:
    return f"{number:012}.checkpoint"
