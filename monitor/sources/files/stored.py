"""Where a file's bytes are: on disk, in a folder, in an archive or in a pipe."""

import codecs
import contextlib
import csv
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
import webencodings

from monitor.errors import InputError

ZIP = b"PK\x03\x04"
_PIPE_BYTES = 2**20
_ENCRYPTED = 0x1  # among the flags of a zip file's member
_XZ = b"\xfd7zX"
_COMPRESSION = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DATA = re.compile(
    r"(?i)[^.]*$|.*\.(csv|tsv|tab|psv|txt|dat|log|json|jsonl|ndjson|parquet|pq|xls[xmb]?|ods|gz|bz2|xz|zst|lz4|zip)"
    r"(\.\d+)?$"
)
_NO_DATA = re.compile(r"(?i)[._~]|readme|licen[cs]e")


class Stored:
    """Bytes that can be read any number of times."""

    def __init__(self, name: str, size: int, open_raw: Callable[[], Any]) -> None:
        self.name = name
        self.size = size
        self.open_raw = open_raw
        with open_raw() as raw:
            self.magic: bytes = raw.read(4)

    @classmethod
    def written(cls, name: str, write: Callable[[Any], object]) -> "Stored":
        """What `write` puts in an encrypted temporary file, which lasts as long as the result."""
        from monitor.common.encrypted_scratch import ScratchFile, ScratchReader  # most replays need no cipher

        file = ScratchFile()
        write(file)
        size = file.tell()
        return cls(name, size, partial(ScratchReader, file, size))

    @property
    def progress(self) -> float:
        """How far the latest read has come."""
        return 1.0 if self._raw.closed else float(self._raw.tell() / (self.size or 1))

    def text(self, encoding: str) -> Any:
        """The content as a stream of UTF-8. A byte-order mark outranks `encoding`."""
        with self._unpacked() as stream:
            _, found = webencodings.decode(stream.read(4), webencodings.Encoding(encoding, codecs.lookup(encoding)))
        return pa.transcoding_input_stream(self._unpacked(), found.codec_info.name, "utf-8")

    def _unpacked(self) -> Any:
        self._raw = self.open_raw()
        compression = next((name for magic, name in _COMPRESSION.items() if self.magic.startswith(magic)), None)
        return pa.input_stream(lzma.LZMAFile(self._raw) if self.magic == _XZ else self._raw, compression)


def data_files(paths: Iterable[Path]) -> list[Path]:
    """With each folder replaced by the files that it holds at any depth."""
    files = []
    for path in paths:
        if path.is_dir():
            files += _files_in(path)
        else:
            files.append(path)
    return files


def _drain(pipe: Any, file: IO[bytes]) -> None:
    """A plain `read` waits for a whole buffer, and holds back the handler of a signal meanwhile."""
    while block := pipe.read1(_PIPE_BYTES):
        file.write(block)


def contents(path: Path) -> list[Stored]:
    """One, or several for an archive. What comes through a pipe is put in a file, as it may be read twice."""
    with translate_errors(str(path)):
        if str(path) == "-":
            stored = Stored.written("standard input", partial(_drain, sys.stdin.buffer))
        elif path.is_fifo():
            with path.open("rb") as pipe:
                stored = Stored.written(str(path), partial(_drain, pipe))
        else:
            stored = Stored(str(path), path.stat().st_size, partial(pa.OSFile, str(path)))
        if stored.magic != ZIP:
            return [stored]
        archive = zipfile.ZipFile(stored.open_raw())
        sizes = {each.filename: each.file_size for each in archive.infolist() if not each.is_dir()}
        if _WORKBOOK_PARTS & sizes.keys():
            return [stored]
        if any(each.flag_bits & _ENCRYPTED for each in archive.infolist()):
            raise InputError(f"{stored.name} has a password; unpack it first")
        return [
            Stored(f"{stored.name}/{name}", sizes[name], partial(archive.open, name)) for name in _data_among(sizes)
        ]


@contextlib.contextmanager
def translate_errors(name: str) -> Iterator[None]:
    """Turns a library's complaint about a file into a message that names the file."""
    damaged = (EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error, NotImplementedError)
    try:
        yield
    except UnicodeError:
        raise wrong_encoding(name) from None
    except (OSError, pa.ArrowException, *damaged) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def wrong_encoding(name: str) -> InputError:
    return InputError(
        f"{name} is not UTF-8 text, or not in the encoding named; name its own, as --encoding cp1252 or gbk"
    )


def _files_in(folder: Path) -> list[Path]:
    names = _data_among(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())
    if not names:
        raise InputError(f"the folder {folder} has no CSV, JSON, Parquet or Excel file")
    return [folder / name for name in names]


def _data_among(names: Iterable[str]) -> list[str]:
    """In the order of their names, with part-9 before part-10."""
    kept = [path.as_posix() for path in map(PurePath, names) if _is_data_file(path)]
    return sorted(kept, key=_natural_order)


def _is_data_file(path: PurePath) -> bool:
    return bool(_DATA.match(path.name)) and not any(map(_NO_DATA.match, path.parts))


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
