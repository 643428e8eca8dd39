"""Files that a command writes: each appears whole, or not at all."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from monitor.errors import InputError


@contextlib.contextmanager
def replacing(
    path: Path, suffixes: Collection[str] = (), inputs: Collection[Path] = (), private: bool = False
) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if the block ends well. A pipe or a device is used as it is."""
    if path.exists() and not path.is_file():
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        yield path
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    target = path.resolve()
    if any(target == each.resolve() for each in inputs):
        raise InputError(f"{path} is named twice, and would be overwritten; choose another name")
    partial = target.with_name(f".{os.getpid()}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = target.stat().st_mode if target.exists() else 0o666
        partial.touch(0o600 if private else mode)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
