"""Checkpoints and label blocks at rest: a ZIP file with a plain manifest, and the whole file encrypted in one entry.

The digests of keys are not cryptographic, and some features keep a few of their bits. Encrypting whole files hides
all of that, and leaves every score independent of the key.
"""

import contextlib
import json
import logging
import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, cast

from detectors.state import State
from monitor.common.encrypted_scratch import ScratchFile
from monitor.state import format
from monitor.state.key import SALT_BYTES, StateKey, WrongKey, authenticate
from monitor.state.stores import Store, Write

log = logging.getLogger(__name__)

_CONTENT = "content.aes"
_OLD_BLOCK = re.compile(r"events/\d+-[0-9a-f]+\.block")
_OLD_INDEX = re.compile(r"index-\d+\.sqlite(-journal)?")
_CHECKPOINT = re.compile(r"(partition-\d+/)?\d+\.checkpoint")


class _Encrypting:
    """As much of a file as it takes to write one from start to end."""

    def __init__(self, encryptor: Any, target: IO[bytes]) -> None:
        self._encryptor = encryptor
        self._target = target

    def write(self, content: bytes) -> int:
        return self._target.write(self._encryptor.update(content))

    def flush(self) -> None:
        pass


def write_state(key: StateKey, state: State, file: IO[bytes]) -> None:
    write_encrypted(key, partial(format.write, state), file)


def read_state(key: StateKey, file: IO[bytes], name: str) -> format.Stored:
    """Raises `WrongKey` or `format.Damaged`."""
    with decrypted(key, file, name) as content:
        return format.read(content, name)


def write_encrypted(key: StateKey, write: Write, file: IO[bytes]) -> None:
    salt = os.urandom(SALT_BYTES)
    encryptor = key.cipher(salt).encryptor()
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open(_CONTENT, "w", force_zip64=True) as entry:
            write(cast(IO[bytes], _Encrypting(encryptor, entry)))
        encryptor.finalize()
        # By the version, an older release knows the file for a newer one's, and not for a damaged one.
        manifest = {"version": format.VERSION, "key": key.id, "salt": salt.hex(), "tag": encryptor.tag.hex()}
        archive.writestr(format.MANIFEST, json.dumps(manifest))


@contextlib.contextmanager
def decrypted(key: StateKey, file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """What `write` wrote, once it is authenticated. A file of format 1 is not encrypted, and is given as it is."""
    if not is_encrypted(file):
        yield file
        return
    with ScratchFile() as content:
        manifest = checked_manifest(key, file, name)
        decryptor = key.cipher(bytes.fromhex(manifest["salt"])).decryptor()
        for piece in _encrypted_pieces(file):  # a full temporary folder is no damage, so this is outside
            content.write(decryptor.update(piece))
        authenticate(decryptor, bytes.fromhex(manifest["tag"]))
        content.seek(0)
        yield cast(IO[bytes], content)


def checked_manifest(key: StateKey, file: IO[bytes], name: str) -> dict[str, Any]:
    """Of an encrypted file. Refuses one that is not for this release and this key."""
    with format.as_damage(), zipfile.ZipFile(file) as archive:
        manifest: dict[str, Any] = json.loads(archive.read(format.MANIFEST))
        format.refuse_newer(manifest["version"], name)
        key.check(manifest["key"], name)
    return manifest


def _encrypted_pieces(file: IO[bytes]) -> Iterator[bytes]:
    with format.as_damage(), zipfile.ZipFile(file) as archive, archive.open(_CONTENT) as entry:
        yield from iter(partial(entry.read, format.PIECE_BYTES), b"")


def is_encrypted(file: IO[bytes]) -> bool:
    try:
        with format.as_damage(), zipfile.ZipFile(file) as archive:
            return _CONTENT in archive.namelist()
    except format.Damaged:
        return False
    finally:
        file.seek(0)


def encrypt_old_files(store: Store, key: StateKey, last: str) -> None:
    """Encrypt in place all that format 1 left. While the checkpoint `last` is plain, a restart takes the work up."""
    paths = sorted(store.paths())
    checkpoints = sorted(filter(_CHECKPOINT.fullmatch, paths), key=lambda path: path == last)
    for path in filter(_OLD_INDEX.fullmatch, paths):  # only a cache of the blocks
        store.delete(path)
    for path in [*filter(_OLD_BLOCK.fullmatch, paths), *checkpoints]:
        with contextlib.suppress(FileNotFoundError), store.open(path) as file:  # a fellow worker may delete it
            if not is_encrypted(file):
                store.replace(path, partial(write_encrypted, key, partial(shutil.copyfileobj, file)))


def copy_decrypted(store: Store, key: StateKey, target: Store) -> int:
    """Copy every checkpoint and label block as it was before it was encrypted. Returns how many."""
    copied = 0
    for path in sorted(store.paths()):
        if not path.endswith((".checkpoint", ".block")):
            continue
        try:
            with store.open(path) as file, decrypted(key, file, path) as content:
                target.create(path, partial(shutil.copyfileobj, content))
        except format.Damaged as error:
            log.error("%s is damaged (%s), and is left out", path, error)
        except WrongKey:
            log.error("%s has another key than the one in %s, and is left out", path, key.origin)
        else:
            copied += 1
    return copied
