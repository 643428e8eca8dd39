"""Delimited text to text cells, with a place kept for each row that has too few or too many."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from monitor.errors import InputError
from monitor.sources.batch import Malformed, Records, match_columns

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 1 << 22
_ROWS_TO_JUDGE = 200


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: list[str]
    header_bytes: int
    """The length of the header and of whatever stands above it."""

    @classmethod
    def of(cls, head: str) -> "Layout":
        """The delimiter that cuts the most rows into the same several cells; the header is the first such row."""
        lines = io.StringIO(head, newline="").readlines()[:_ROWS_TO_JUDGE]
        best = (0, 1), ",", 1
        for delimiter in _DELIMITERS:
            widths = Counter(len(_cells(line, delimiter)) for line in lines if line.strip())
            width, rows = widths.most_common(1)[0] if widths else (1, 0)
            if width > 1:
                best = max(best, ((rows, width), delimiter, width))
        _, delimiter, width = best
        length = 0
        for line in lines:
            length += len(line.encode())
            cells = _cells(line, delimiter)
            # A spreadsheet pads its title rows with empty cells; a frame's index leaves one header cell empty.
            if len(cells) >= width and sum(bool(cell.strip()) for cell in cells) > (width > 2):
                return cls(delimiter, cells, length)
        return cls(delimiter, [], length)


def read_csv(stream: Any, layout: Layout, fields: Sequence[str], source: str, first_row: int = 0) -> Iterator[Records]:
    """The rows of a UTF-8 `stream` that stands after its header."""
    names = [str(place) for place in range(len(layout.columns))]
    wanted = [str(layout.columns.index(name)) for name in match_columns(fields, layout.columns, source)]
    ragged: deque[tuple[int, str]] = deque()

    def note_ragged(row: Any) -> str:
        if row.text.strip():
            ragged.append((first_row + row.number - 1 - len(blank), row.text))
        else:
            blank.append(row.number)
        return "skip"

    blank: list[int] = []
    row = first_row
    try:
        reader = arrow_csv.open_csv(
            stream,
            # Only a single thread tells a ragged row's number.
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=note_ragged
            ),
            arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
        )
        for block in reader:
            records = _with_ragged(pa.table(block).rename_columns(list(fields)), row, ragged, source)
            row += len(records.table)
            yield records
        if ragged:
            yield _with_ragged(reader.schema.empty_table().rename_columns(list(fields)), row, ragged, source)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise not_utf8(source) from None
        if "straddl" in str(error):
            raise InputError(f"{source}: a row after row {row} is over 4 MiB long; is a quote never closed?") from None
        if "Empty CSV" not in str(error):
            raise InputError(f"{source}: {error}") from None


def not_utf8(source: str) -> InputError:
    return InputError(f"{source} is not UTF-8 text; name its encoding, such as --encoding utf-16, cp1252 or gbk")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.removeprefix("\ufeff")[: csv.field_size_limit()]], delimiter=delimiter), [])


def _with_ragged(table: pa.Table, first_row: int, ragged: deque[tuple[int, str]], source: str) -> Records:
    """Put a row of nulls in the place of each ragged row among these."""
    malformed: dict[int, Malformed] = {}
    while ragged and ragged[0][0] <= first_row + len(table) + len(malformed):
        row, text = ragged.popleft()
        if "\n" in text.strip() and '"' in text:
            raise InputError(f"{source}: row {row} runs over several lines; is a quote never closed? {text[:60]!r}")
        malformed[row - first_row] = Malformed("wrong_cell_count", text.encode())
    count = len(table) + len(malformed)
    if malformed:
        absent = np.isin(np.arange(count), list(malformed))
        table = table.take(pa.array(np.cumsum(~absent) - 1, mask=absent))
    return Records(table, np.arange(first_row, first_row + count), malformed)
