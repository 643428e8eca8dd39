"""A table in memory, and what each of its columns is for."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array
from monitor.batch.run import Run
from monitor.common.wording import counted
from monitor.decode import cells
from monitor.decode.formats import FormatInference
from monitor.decode.inference.profile import Profile
from monitor.decode.inference.roles import Role, counts_rows, main_time, role_of, time_of_day_for
from monitor.errors import InputError
from monitor.sources.batch import describe_position, match_columns
from monitor.sources.files.totals import name_as_totals
from monitor.sources.opening import Opened, Source, open_source
from monitor.sources.options import ReadOptions
from monitor.sources.tables import stacked

Names = str | Sequence[str] | None
"""Column names: a list, or one text with commas between them."""

_SAMPLE_ROWS = 4096  # at random, to profile the columns by
_INEXACT = r"^[+-]?0\d|^\+|^-?\d{16,}$"  # as a number, such a cell would lose a sign or a digit


class Dataset:
    def __init__(self, source: Source, read_options: ReadOptions, run: Run) -> None:
        opened = open_source(source, read_options)
        self.name = opened.name
        self.cells = _without_margins(_load(opened, run), run)
        self._formats = FormatInference(opened)
        self._time_format = read_options.time_format
        self._parsed: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def named(self, names: Names) -> list[str]:
        """The table's own form of each name."""
        present = self.cells.column_names
        if isinstance(names, str):
            names = [names] if names in present else names.split(",")
        return list(dict.fromkeys(match_columns([str(name) for name in names or ()], present, self.name)))

    def column(self, name: str) -> Any:
        """Its cells; or its times or numbers, if it takes the whole column to read them."""
        name = name if name in self.profiles else self.named([name])[0]
        if name not in self._parsed:
            self._parsed[name] = self._parse(name)
        return self._parsed[name]

    def _parse(self, name: str) -> Any:
        column = self.cells[name]
        profile = self.profiles[name]
        if profile.is_time:
            form = self._formats.time_format(name, column)
            clock = time_of_day_for(profile, [each for each in self.profiles.values() if each.is_time_of_day])
            if form or clock:
                times, faults = cells.times(cells.at_time_of_day(column, self.cells[clock]) if clock else column, form)
                return pa.array(times, pa.timestamp("us"), mask=faults != 0)
        if profile.numeric and (decimal := self._formats.decimal(name, column)):
            return pa.array(cells.numbers(column, decimal)[0], from_pandas=True)
        return column

    def text(self, name: str) -> "pd.Series[Any]":
        return pd.Series(cells.text(self.cells[self.named([name])[0]]).to_pandas())

    def ids(self, name: str | None) -> "pd.Series[Any]":
        """Each row's cell in that column, or its position from 0."""
        return pd.Series(np.arange(len(self))) if name is None else _typed(self.cells[self.named([name])[0]])

    def with_columns(self, added: Mapping[str, Array]) -> pd.DataFrame:
        """The table as it came, and after it the added columns, none of which replaces one of its own."""
        frame = pd.DataFrame({name: _typed(self.cells[name]) for name in self.cells.column_names})
        for name, values in added.items():
            while name in frame:
                name = f"new_{name}"
            frame[name] = values
        return frame

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        rows = np.arange(len(self))
        if len(self) > _SAMPLE_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(len(self), _SAMPLE_ROWS, replace=False))
        sample = self.cells.take(rows)
        return {name: Profile(name, sample[name], self._time_format) for name in sample.column_names}

    def role(self, name: str) -> Role:
        column = self.profiles[name]
        role = role_of(column)
        if role is Role.NUMBER and column.monotonic and self._counts_rows(name):
            return Role.COUNTER
        return role

    def time_column(self) -> str | None:
        time = main_time(column for column in self.profiles.values() if role_of(column) is Role.TIME)
        return time.name if time else None

    def _counts_rows(self, name: str) -> bool:
        values, faults = cells.numbers(self.cells[name])
        return counts_rows(values[faults == cells.Fault.NONE])


def _load(source: Opened, run: Run) -> pa.Table:
    """A row that cannot be read keeps its place, with every cell missing."""
    parts = []
    unread = 0
    first = ""
    for records, origin, locate in source.batches(source.columns):
        parts.append(records.table)
        unread += len(records.malformed)
        if records.malformed and not first:
            row = min(records.malformed)
            place = describe_position(locate(int(origin[row]), int(records.offset[row])))
            first = f"{place}: {records.malformed[row].reason.replace('_', ' ')}"
    if sum(map(len, parts)) == unread:
        detail = f" that can be read; the first is {first}" if unread else ""
        raise InputError(f"{source.name} has no rows{detail}")
    if unread:
        verb = "has" if unread == 1 else "have"
        run.note(f"{counted(unread, 'row')} could not be read, and {verb} no values: {first}.")
    return stacked(parts)


def _without_margins(table: pa.Table, run: Run) -> pa.Table:
    """Without what a spreadsheet leaves around a table: empty columns that have no name, and a row of totals."""
    unnamed = [name for name in table.column_names if name.startswith("Unnamed: ")]
    table = table.drop_columns([name for name in unnamed if cells.text(table[name]).null_count == len(table)])
    if last := name_as_totals(list(filter(cells.is_text, table.columns)), len(table) - 1):
        run.note(f"The last row, {last!r}, was left out as a row of totals.")
        return table[:-1]
    return table


def _typed(column: pa.ChunkedArray) -> "pd.Series[Any]":
    """A CSV file's numbers come as text, and go out as numbers where that loses nothing."""
    if column.type in (pa.string(), pa.large_string()):
        column = _as_exact_numbers(column)
    needs_nullable_integers = pa.types.is_integer(column.type) and column.null_count
    return pd.Series(column.to_pandas(types_mapper=pd.ArrowDtype if needs_nullable_integers else None))


def _as_exact_numbers(column: pa.ChunkedArray) -> Any:
    """Or the text as it is."""
    text = cells.text(column)
    if pc.match_substring_regex(text, _INEXACT).true_count:
        return column
    for kind in (pa.int64(), pa.float64()):
        parsed = cells.cast(text, kind)
        if parsed is not None:
            return parsed
    return column
