"""A secret that the config does not give: made once, and kept in a file that only its owner can read."""

import contextlib
import logging
import secrets
from pathlib import Path
from typing import IO

from monitor.errors import InputError
from monitor.state.stores import Folder

log = logging.getLogger(__name__)


def read_or_make(path: Path, setting: str, advice: str = "") -> str:
    """`setting` is the config's key that it stands in for. `advice` is logged if it is made."""
    try:
        if not path.exists():
            with contextlib.suppress(FileExistsError):  # a fellow worker was quicker
                Folder(path.parent).create(path.name, _write_new_secret)
                if advice:
                    log.warning("Made %s. %s", path, advice)
        secret = path.read_text(errors="replace").strip()
    except OSError as error:
        raise InputError(f"cannot keep a secret in {path}: {error.strerror}. Set {setting}") from None
    if not secret:
        raise InputError(f"{path} is empty; restore it, or set {setting}")
    return secret


def _write_new_secret(file: IO[bytes]) -> None:
    file.write(f"{secrets.token_hex(32)}\n".encode())
