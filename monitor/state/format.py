"""A state in a ZIP file: `manifest.json`, and a `.npy` file for each array. ZIP's CRC-32 covers every entry.

A live monitor's checkpoint has only the outline of its state in the manifest, and patches for the arrays in one entry.
"""

import contextlib
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from detectors.state import State
from monitor.errors import InputError
from monitor.state.pages import NUMBER, PAGE_BYTES, Patch, as_bytes

VERSION = 2
MANIFEST = "manifest.json"
PIECE_BYTES = 1 << 20  # between two pieces, the scoring thread can run
_ARRAY = "$array"
_PATCHES = "patches.bin"  # for each, its pages' numbers and then the pages


class Damaged(Exception):
    """The file is cut off or fails its checksum."""


class Stored(NamedTuple):
    state: State
    version: int
    """The format that it has. `migrations` brings an older one up to date."""


def write(state: State, file: IO[bytes], patches: Iterable[Patch] = ()) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        listed = []
        with archive.open(_PATCHES, "w", force_zip64=True) as entry:
            for patch in patches:
                entry.write(patch.numbers.tobytes())
                entry.write(as_bytes(patch.pages).data)
                listed.append((patch.name, len(patch.numbers)))

        def store(array: Any) -> dict[str, str]:
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as entry:
                _write_array(array, entry)
            return {_ARRAY: name}

        archive.writestr(MANIFEST, json.dumps({"version": VERSION, "state": state, "patches": listed}, default=store))


def _write_array(array: object, entry: IO[bytes]) -> None:
    """Unlike NumPy's own, this copies nothing."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"state must be arrays and JSON, not {type(array).__name__}")
    array = np.require(array, requirements="C")
    np.lib.format.write_array_header_1_0(entry, np.lib.format.header_data_from_array_1_0(array))
    content = as_bytes(array)
    entry.writelines(content[start : start + PIECE_BYTES].data for start in range(0, len(content), PIECE_BYTES))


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


def read_patches(file: IO[bytes]) -> Iterator[Patch]:
    with as_damage(), zipfile.ZipFile(file) as archive, archive.open(_PATCHES) as entry:
        for name, count in json.loads(archive.read(MANIFEST))["patches"]:
            numbers = np.frombuffer(entry.read(count * NUMBER.itemsize), NUMBER)
            pages = np.frombuffer(entry.read(count * PAGE_BYTES), np.uint8)
            yield Patch(name, numbers, pages.reshape(count, PAGE_BYTES))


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
