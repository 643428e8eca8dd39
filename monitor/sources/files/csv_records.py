"""Delimited text to text cells, with a place kept for each row that has too few or too many."""

import contextlib
import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Bools
from monitor.common.record_masking import without_codes
from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Malformed, Records, match_columns
from monitor.sources.files.arrow_csv import CsvReader
from monitor.sources.files.csv_layout import Layout
from monitor.sources.files.stored import wrong_encoding
from monitor.sources.files.totals import name_as_totals

_Ragged = deque[tuple[int, str]]
"""Rows of another width: each one's place among all the rows, and its text."""


def read_csv(
    stream: Any, layout: Layout, fields: Sequence[str], source: str, first_row: int = 0, *, ends_file: bool
) -> Iterator[Records]:
    """The rows of a UTF-8 `stream` that stands after its header. One whose cells are all empty is no row."""
    places = {name: place for place, name in enumerate(layout.columns)}
    wanted = [places[name] for name in match_columns(fields, layout.columns, source)]
    row = first_row
    blocks = _blocks(stream, layout, wanted)
    try:
        for block, following in pairwise(chain(blocks, [None])):
            assert block
            table, ragged = block
            is_last = ends_file and not following
            records = _records(table, ragged, layout, source, row, is_last)
            records = replace(records, table=_wanted_columns(records.table, wanted, fields, layout))
            yield records
            row += len(records.table)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise wrong_encoding(source) from None
        if "straddl" in str(error):
            size = limits.ROW_BYTES // limits.MIB
            problem = f"row {row} or a later one is over {size} MiB; is a quote never closed?"
            raise InputError(f"{source}: {problem}") from None
        if "Empty CSV" not in str(error):
            raise InputError(f"{source}: {error}") from None
    finally:
        blocks.close()


def _records(
    table: pa.Table, ragged: dict[int, str], layout: Layout, source: str, first_row: int, is_last: bool
) -> Records:
    """A block without its empty rows."""
    kept = _filled(table)
    for place, text in ragged.items():
        kept[place] = bool(text.strip(f' \t\r\n"{layout.delimiter}'))
    rows = np.cumsum(kept) - 1
    unclosed = _first_unclosed(table, ragged, layout.delimiter)
    if unclosed is not None:
        raise InputError(f"{source}: row {first_row + rows[unclosed]} runs over several rows; is a quote never closed?")
    malformed = {}
    for place, text in ragged.items():
        if kept[place]:
            malformed[int(rows[place])] = Malformed("wrong_cell_count", without_codes(text.encode(), layout.columns))
    ends_in_totals = is_last and bool(name_as_totals(table.columns, int(np.flatnonzero(kept).max(initial=0))))
    if not kept.all():
        table = table.filter(kept)
    return Records(table, np.arange(first_row, first_row + len(table)), malformed, ends_in_totals=ends_in_totals)


def _wanted_columns(table: pa.Table, wanted: list[int], fields: Sequence[str], layout: Layout) -> pa.Table:
    columns = table.select(wanted).columns
    if layout.padded_quotes:  # Arrow takes such quotes for part of the cell
        columns = [pc.replace_substring_regex(column, '^ +"(.*)"$', r"\1") for column in columns]
    return pa.Table.from_arrays(columns, fields)


def _blocks(stream: Any, layout: Layout, wanted: list[int]) -> Generator[tuple[pa.Table, dict[int, str]]]:
    """Every column, with nulls in the place of a ragged row; and the text of those rows, by place."""
    names = [str(place) for place in range(len(layout.columns))]
    types = dict.fromkeys(names, pa.binary()) | {names[place]: pa.string() for place in wanted}
    waiting: _Ragged = deque()
    reader = CsvReader(stream, layout.delimiter, types, on_ragged=lambda row, text: waiting.append((row, text)))
    start = 0
    with contextlib.closing(reader):
        for block in reader:
            table, ragged = _with_ragged(block, start, waiting)
            start += len(table)
            yield table, ragged
    if waiting:
        yield _with_ragged(pa.schema(types).empty_table(), start, waiting)


def _with_ragged(table: pa.Table, start: int, waiting: _Ragged) -> tuple[pa.Table, dict[int, str]]:
    ragged: dict[int, str] = {}
    while waiting and waiting[0][0] <= start + len(table) + len(ragged):
        place, text = waiting.popleft()
        ragged[place - start] = text
    if ragged:
        absent = np.isin(np.arange(len(table) + len(ragged)), list(ragged))
        table = table.take(pa.array(np.cumsum(~absent) - 1, mask=absent))
    return table, ragged


def _filled(table: pa.Table) -> Bools:
    """Which rows have a cell that is not empty. In a single column, an empty cell is a missing value."""
    filled = np.full(len(table), table.num_columns == 1)
    for column in table.itercolumns():
        if filled.all():
            break
        filled |= pc.binary_length(column).fill_null(0).to_numpy() > 0
    return filled


def _first_unclosed(table: pa.Table, ragged: dict[int, str], delimiter: str) -> int | None:
    """An open quote swallows the rows after it. In the last column, that even leaves the row its width."""
    for place, text in ragged.items():
        if "\n" in text.strip() and '"' in text:
            return place
    last = table.column(table.num_columns - 1)
    if table.num_columns > 1 and pc.any(pc.match_substring(last, "\n")).as_py():
        cell = rf"[^\n{re.escape(delimiter)}]*"
        whole_row = rf"({cell}{re.escape(delimiter)}){{{min(table.num_columns - 1, 100)},}}{cell}\n"
        holds_three_rows = pc.match_substring_regex(last, rf"\n({whole_row}){{3}}")
        place = pc.index(holds_three_rows, True).as_py()
        if place >= 0:
            return int(place)
    return None
