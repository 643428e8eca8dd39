"""A checkpoint is a ZIP file: `manifest.json`, and a `.npy` file for each array. ZIP's CRC-32 covers every entry."""

import contextlib
import json
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from detectors.state import State
from monitor.errors import InputError
from monitor.state.spill import PIECE_BYTES, Spilled, as_bytes

VERSION = 2
MANIFEST = "manifest.json"
_ARRAY = "$array"


class Damaged(Exception):
    """The file is cut off or fails its checksum."""


class Stored(NamedTuple):
    state: State
    version: int
    """The format that it has. `migrations` brings an older one up to date."""


def write(state: State, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:

        def store(array: Any) -> dict[str, str]:
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as entry:
                _write_array(array, entry)
            return {_ARRAY: name}

        archive.writestr(MANIFEST, json.dumps({"version": VERSION, "state": state}, default=store))


def _write_array(array: object, entry: IO[bytes]) -> None:
    """Unlike NumPy's own, this copies nothing."""
    if isinstance(array, Spilled):
        np.lib.format.write_array_header_1_0(entry, array.header)
        entry.writelines(array.pieces())
    elif isinstance(array, np.ndarray):
        array = np.require(array, requirements="C")
        np.lib.format.write_array_header_1_0(entry, np.lib.format.header_data_from_array_1_0(array))
        content = as_bytes(array)
        entry.writelines(content[start : start + PIECE_BYTES].data for start in range(0, len(content), PIECE_BYTES))
    else:
        raise TypeError(f"state must be arrays and JSON, not {type(array).__name__}")


def read(file: IO[bytes], name: str) -> Stored:
    with as_damage(), zipfile.ZipFile(file) as archive:
        manifest = archive.read(MANIFEST)
        version = json.loads(manifest)["version"]
        refuse_newer(version, name)

        def load(node: dict[str, Any]) -> Any:
            if list(node) != [_ARRAY]:
                return node
            with archive.open(node[_ARRAY]) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
                entry.read()  # the checksum is checked at the end
            return array

        return Stored(json.loads(manifest, object_hook=load)["state"], version)


def refuse_newer(version: int, name: str) -> None:
    if version > VERSION:
        raise InputError(
            f"{name} has checkpoint format {version}, and this release reads up to format {VERSION}. "
            "It is from a newer release: upgrade, or use another state.dir"
        )


@contextlib.contextmanager
def as_damage() -> Iterator[None]:
    """Damage to a header shows as almost any error, before the checksum is reached."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise Damaged(str(error)) from None
