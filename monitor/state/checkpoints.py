"""One state's numbered checkpoints, and who may write the next."""

import contextlib
import itertools
import logging
import re
import uuid
from collections.abc import Iterator
from functools import partial
from typing import IO

from detectors.state import State
from monitor.errors import InputError, Superseded
from monitor.state import format
from monitor.state.alert_journal import AlertJournal
from monitor.state.draft import Draft
from monitor.state.encryption import (
    checked_manifest,
    decrypted,
    encrypt_old_files,
    is_encrypted,
    read_state,
    write_encrypted,
)
from monitor.state.key import StateKey, WrongKey
from monitor.state.migrations import upgrade_checkpoint
from monitor.state.outline import blank_arrays, put_together
from monitor.state.pages import PageDigests, Patch
from monitor.state.stores import open_store

log = logging.getLogger(__name__)

_NAME = re.compile(r"(\d{12})\.checkpoint")
_FILE_BYTES = 1 << 20  # reading one more file costs about as much as reading so many bytes


class _BrokenChain(format.Damaged):
    def __init__(self, number: int, cause: object) -> None:
        super().__init__(f"it builds on {_name(number)}: {cause}")
        self.number = number


class Checkpoints:
    """Each writer may only create the number after the last one that it saw.

    A new owner writes a checkpoint before it does anything else. So an old owner that does not yet know of its
    loss finds its next number taken, and can never replace or outrank the new owner's state.

    Each owner's first checkpoint is full. Those that follow have only the pages that changed, and make a chain with it.
    Once they would take longer to read than the full one, the next is full again.
    """

    def __init__(self, location: str, key: StateKey, shard: int | None = None) -> None:
        self._location = location
        self._key = key
        part = self._part = "" if shard is None else f"partition-{shard}"
        self.name = f"{location}/{part}".rstrip("/")
        self._store = open_store(location, part)
        self._last = 0  # the highest number in the store
        self._good = 0  # the last one that was read or written whole
        self._base = 0  # the full one that its chain starts with
        self._spare = 0  # the full one before, in case that is damaged
        self._digests: PageDigests | None = None  # of the last one, if the next may build on it
        self._bytes_left = 0  # for this chain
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
        broken_at = self._last + 1
        for number in sorted(numbers, reverse=True):
            name = f"{self.name}/{_name(number)}"
            if number >= broken_at:
                damaged.append(number)
                continue
            try:
                stored = self._read(number)
            except WrongKey:
                if not key_may_be_lost:
                    raise
                log.warning("Learning anew. The state under the other key stays in %s", name)
                self._kept = numbers
                return None
            except format.Damaged as error:
                log.error("%s is damaged (%s). It is left as it is, and the one before is tried", name, error)
                damaged.append(number)
                broken_at = error.number if isinstance(error, _BrokenChain) else number
            else:
                self._good = number
                self._base = self._spare = stored.state.pop("base", number)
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
        """Never delete the checkpoint that was loaded, or those that it builds on. Returns its name."""
        self._kept.extend(self._chain)
        return f"{self.name}/{_name(self._good)}"

    def draft(self) -> Draft:
        """For the next `save`. If that does not follow, or fails, the one after it is full."""
        digests, self._digests = self._digests, None
        return Draft(digests if self._bytes_left > 0 else None)

    def save(self, state: State, draft: Draft | None = None) -> None:
        """Write the next checkpoint: a state, or a draft with its outline. Keep it, the one before, and a spare."""
        if self._unsure and self._is_own(self._last + 1):
            self._last += 1
        number = self._last + 1
        chain_before = self._chain
        base = self._base if draft and not draft.is_full else number
        stored = state | {"kept": self._kept, "writer": self._token}
        if draft:
            stored["base"] = base
        self._unsure = True
        self._digests = None
        size = self._create(number, stored, draft)
        self._unsure = False
        self._digests = draft.digests if draft else None
        self._last = self._good = number
        if base == number:
            self._spare = self._base
            self._base = number
            self._bytes_left = size - _FILE_BYTES
        else:
            self._bytes_left -= max(size, _FILE_BYTES)

        numbers = self._numbers()
        if max(numbers, default=number) > number:  # the number was free only because the new owner is long past it
            self._store.delete(_name(number))
            raise Superseded(f"another process has taken over the state in {self.name}")
        for old in set(numbers) - {*self._chain, *chain_before, self._spare, *self._kept}:
            self._store.delete(_name(old))

    @property
    def _chain(self) -> range:
        return range(self._base, self._good + 1)

    def _create(self, number: int, stored: State, draft: Draft | None) -> int:
        """Returns the file's size."""
        size = 0

        def write(file: IO[bytes]) -> None:
            nonlocal size
            write_encrypted(self._key, partial(format.write, stored, patches=draft.patches() if draft else ()), file)
            size = file.tell()

        try:
            self._store.create(_name(number), write)
        except FileExistsError:
            raise Superseded(f"another process has taken over the state in {self.name}") from None
        return size

    def _read(self, number: int) -> format.Stored:
        name = f"{self.name}/{_name(number)}"
        with self._store.open(_name(number)) as file:
            self._loaded_plain = not is_encrypted(file)
            with decrypted(self._key, file, name) as content:
                stored = format.read(content, name)
                if "base" not in stored.state:
                    return stored
                arrays = blank_arrays(stored.state)
                earlier = self._patches_of(range(stored.state["base"], number), stored.state["writer"])
                for patch in itertools.chain(earlier, format.read_patches(content)):
                    if patch.name in arrays:
                        patch.apply(arrays[patch.name])
        return stored._replace(state=put_together(stored.state, arrays))

    def _patches_of(self, numbers: range, writer: str) -> Iterator[Patch]:
        for number in numbers:
            name = f"{self.name}/{_name(number)}"
            try:
                with self._store.open(_name(number)) as file, decrypted(self._key, file, name) as content:
                    if format.read(content, name).state["writer"] != writer:
                        raise format.Damaged("another process wrote it")
                    yield from format.read_patches(content)
            except FileNotFoundError:
                raise _BrokenChain(number, "it is missing") from None
            except format.Damaged as error:
                raise _BrokenChain(number, error) from None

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
