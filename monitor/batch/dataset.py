"""A table in memory, and what each of its columns is for."""

from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array
from monitor.decode import cells
from monitor.errors import InputError
from monitor.infer import guess
from monitor.sources.batch import match_columns
from monitor.sources.opening import Source, open_source

Names = str | Sequence[str] | None
"""Column names: a list, or one text with commas between them."""

MOST_LEVELS = 50
_SAMPLE_ROWS = 4096
_NO_NUMBER = pa.array(["na", "n/a", "#n/a", "null", "none", "?", "-", "--"])
_INEXACT = r"^[+-]?0\d|^\+|^-?\d{16,}$"  # as a number, such a cell would lose a sign or a digit


class Role(Enum):
    NUMBER, CATEGORY, TIME, ID, LABEL, EMPTY = "number", "category", "time", "id or free text", "label", "empty"
    COUNTER = "row number"


class Dataset:
    def __init__(self, source: Source, encoding: str = "utf-8") -> None:
        opened = open_source(source, encoding)
        self.name, self.cells = opened.name, opened.table()
        if not len(self.cells):
            raise InputError(f"{self.name} has no rows")
        self.named(self.cells.column_names)

    def __len__(self) -> int:
        return len(self.cells)

    def named(self, names: Names) -> list[str]:
        """The table's own spelling of each name."""
        present = self.cells.column_names
        if isinstance(names, str):
            names = [names] if names in present else names.split(",")
        return list(dict.fromkeys(match_columns([str(name) for name in names or ()], present, self.name)))

    def column(self, name: str) -> pa.ChunkedArray:
        return self.cells[self.named([name])[0]]

    def text(self, name: str) -> "pd.Series[Any]":
        return pd.Series(cells.text(self.column(name)).to_pandas())

    def ids(self, name: str | None) -> "pd.Series[Any]":
        """Each row's cell in that column, or its position from 0."""
        return pd.Series(np.arange(len(self))) if name is None else _typed(self.column(name))

    def with_columns(self, added: Mapping[str, Array]) -> pd.DataFrame:
        """The table as it came, and after it the added columns, none of which replaces one of its own."""
        frame = pd.DataFrame({name: _typed(self.cells[name]) for name in self.cells.column_names})
        for name, values in added.items():
            while name in frame:
                name = f"new_{name}"
            frame[name] = values
        return frame

    @cached_property
    def guesses(self) -> dict[str, guess._Column]:
        rows = np.arange(len(self))
        if len(self) > _SAMPLE_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(len(self), _SAMPLE_ROWS, replace=False))
        sample = self.cells.take(rows)
        return {name: guess._Column(name, _without_fillers(sample[name])) for name in sample.column_names}

    def role(self, name: str) -> Role:
        column = self.guesses[name]
        if not column.filled:
            return Role.EMPTY
        if column.is_label:
            return Role.LABEL
        if column.is_time:
            return Role.TIME
        if not column.is_name:
            return Role.COUNTER if column.monotonic and self._counts_rows(name) else Role.NUMBER
        identifies = column.parts[-1] in guess._ID or (column.numeric and column.parts[-1] not in guess._CODE)
        descriptive = not column.numeric and not column.words & guess._ENTITY
        few = column.distinct <= MOST_LEVELS or (descriptive and column.distinct < column.filled / 10)
        return Role.CATEGORY if few and column.distinct < column.filled and not identifies else Role.ID

    def time_column(self) -> str | None:
        return next((name for name in self.guesses if self.role(name) is Role.TIME), None)

    def _counts_rows(self, name: str) -> bool:
        values = cells.numbers(self.cells[name])[0]
        return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _without_fillers(column: pa.ChunkedArray) -> Any:
    """However many cells say "n/a", a column of numbers is still one."""
    if column.type not in (pa.string(), pa.large_string()):
        return column
    text = cells.text(column)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _NO_NUMBER), None, text)


def _typed(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """A CSV file's numbers come as text, and go out as numbers where that loses nothing."""
    if column.type in (pa.string(), pa.large_string()):
        text = cells.text(column)
        for kind in () if pc.match_substring_regex(text, _INEXACT).true_count else (pa.int64(), pa.float64()):
            if (parsed := cells._cast(text, kind)) is not None:
                column = parsed
                break
    whole = pa.types.is_integer(column.type) and column.null_count
    return pd.Series(column.to_pandas(types_mapper=pd.ArrowDtype if whole else None))
