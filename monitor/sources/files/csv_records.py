"""Delimited text to text cells, with a place kept for each row that has too few or too many."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Malformed, Records, match_columns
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
    try:
        for block, following in pairwise(chain(_blocks(stream, layout, wanted), [None])):
            assert block
            table, ragged = block
            kept = _filled(table)
            for place, text in ragged.items():
                kept[place] = bool(text.strip(f' \t\r\n"{layout.delimiter}'))
            rows = np.cumsum(kept) - 1
            if (swallowing := _first_unclosed(table, ragged, layout.delimiter)) is not None:
                place = row + rows[swallowing]
                raise InputError(f"{source}: row {place} runs over several rows; is a quote never closed?")
            malformed = {
                int(rows[place]): Malformed("wrong_cell_count", text.encode())
                for place, text in ragged.items()
                if kept[place]
            }
            is_last = ends_file and not following
            totals = is_last and bool(name_as_totals(table.columns, int(np.flatnonzero(kept).max(initial=0))))
            columns = table.select(wanted).columns
            if layout.padded_quotes:  # Arrow takes such quotes for part of the cell
                columns = [pc.replace_substring_regex(column, '^ +"(.*)"$', r"\1") for column in columns]
            table = pa.Table.from_arrays(columns, fields)
            table = table if kept.all() else table.filter(kept)
            yield Records(table, np.arange(row, row + len(table)), malformed, ends_in_totals=totals)
            row += len(table)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise wrong_encoding(source) from None
        if "straddl" in str(error):
            size = limits.ROW_BYTES // limits.MIB
            raise InputError(
                f"{source}: row {row} or a later one is over {size} MiB; is a quote never closed?"
            ) from None
        if "Empty CSV" not in str(error):
            raise InputError(f"{source}: {error}") from None


def _blocks(stream: Any, layout: Layout, wanted: list[int]) -> Iterator[tuple[pa.Table, dict[int, str]]]:
    """Every column, with nulls in the place of a ragged row; and the text of those rows, by place."""
    names = [str(place) for place in range(len(layout.columns))]
    types = dict.fromkeys(names, pa.binary()) | {names[place]: pa.string() for place in wanted}
    waiting: _Ragged = deque()

    def note_ragged(row: Any) -> str:
        waiting.append((row.number - 1, row.text))
        return "skip"

    reader = arrow_csv.open_csv(
        stream,
        # Only a single thread tells a ragged row's number.
        arrow_csv.ReadOptions(column_names=names, block_size=limits.ROW_BYTES, use_threads=False),
        arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=note_ragged),
        arrow_csv.ConvertOptions(column_types=types),
    )
    start = 0
    for block in reader:
        table, ragged = _with_ragged(pa.table(block), start, waiting)
        start += len(table)
        yield table, ragged
    if waiting:
        yield _with_ragged(reader.schema.empty_table(), start, waiting)


def _with_ragged(table: pa.Table, start: int, waiting: _Ragged) -> tuple[pa.Table, dict[int, str]]:
    ragged: dict[int, str] = {}
    while waiting and waiting[0][0] <= start + len(table) + len(ragged):
        place, text = waiting.popleft()
        ragged[place - start] = text
    if ragged:
        absent = np.isin(np.arange(len(table) + len(ragged)), list(ragged))
        table = table.take(pa.array(np.cumsum(~absent) - 1, mask=absent))
    return table, ragged


def _filled(table: pa.Table) -> Any:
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
        if (place := pc.index(pc.match_substring_regex(last, rf"\n({whole_row}){{3}}"), True).as_py()) >= 0:
            return int(place)
    return None
