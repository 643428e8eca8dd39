"""What the Python functions take as their data."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from monitor.sources.files.source import FileSource
from monitor.sources.options import PLAIN, ReadOptions
from monitor.sources.tables import TableLike, TableSource

PathLike = str | os.PathLike[str]
Source: TypeAlias = PathLike | Sequence[PathLike] | TableLike
Opened: TypeAlias = FileSource | TableSource


def open_source(source: Source, read_options: ReadOptions = PLAIN) -> Opened:
    given = source if isinstance(source, list | tuple) else [source]
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    if paths and len(paths) == len(given):
        return FileSource(paths, read_options)
    return TableSource(source, read_options=read_options)
