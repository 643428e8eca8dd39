"""Finds the delimiter and the header of a table, below whatever titles and notes stand above it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

_DELIMITERS = ";\t|,"  # a comma is the likeliest to stand inside cells, so it loses a tie
_LINES_TO_INSPECT = 200
_ROWS_OF_DATA = 3  # in a row; a single one with figures may be a note
_LATER_ROWS = 20  # that show which columns hold figures
_FIGURE = re.compile(r"[-+($€£¥ ]*\.?\d[-+\d\s.,:/TZeE%)€]*")  # a number or a time
_NO_FIGURE = re.compile(r"(?i)|-+|\?|#.*|n/?a|nan|null|none|undefined")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}([ T]\d.*)?")
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d+")


class _Row(NamedTuple):
    cells: list[str]
    end: int
    """The number of its last line."""
    after_gap: bool

    @property
    def words(self) -> int:
        return len({cell for cell in self.cells if cell and not _FIGURE.fullmatch(cell)})


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: list[str]
    header_bytes: int
    """The length of the header and of whatever stands above it."""
    padded_quotes: bool = False
    """A space stands between a delimiter and a quote."""

    @classmethod
    def of(cls, head: str, delimiter: str | None = None) -> "Layout":
        """
        >>> Layout.of("Sales\\n\\nday;sold\\n2024-01-01;1,5\\n2024-01-02;2,5\\n")
        Layout(delimiter=';', columns=['day', 'sold'], header_bytes=16, padded_quotes=False)
        """
        lines = list(islice(io.StringIO(head, newline=""), _LINES_TO_INSPECT))
        delimiter = delimiter or _delimiter(lines)
        rows = _rows(lines, delimiter)
        names, end = _header(rows) if rows else ([], 0)
        columns = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
        padded_quotes = any(f'{delimiter} "' in line for line in lines)
        return cls(delimiter, columns, len("".join(lines[:end]).encode()), padded_quotes)


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    """Those that are not empty."""
    reader = csv.reader((line.removeprefix("\ufeff") for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows: list[_Row] = []
    after_gap = False
    while True:
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:  # a cell too long to be a name
            continue
        except StopIteration:
            return rows
        if any(cells):
            rows.append(_Row(cells, reader.line_num, after_gap))
        after_gap = not any(cells)


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """With the number of rows that have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda each: each[1], default=(1, 0))


def _delimiter(lines: list[str]) -> str:
    """The one that cuts the most rows into the same several cells."""
    first, *others = [line.strip() for line in lines if line.strip()] or [""]
    commas = [line for line in others if "," in line]
    if commas and not set(first) & set(_DELIMITERS) and all(map(_DECIMAL_COMMA.fullmatch, commas)):
        return ";"  # a single column

    return max(_DELIMITERS, key=lambda delimiter: _delimiter_rank(lines, delimiter))


def _delimiter_rank(lines: list[str], delimiter: str) -> tuple[int, int, bool]:
    """Higher is better. Where most rows have one cell, the rows that it cuts at all decide, and then the comma."""
    rows = _rows(lines, delimiter)
    width, count = _usual_width(rows)
    if width > 1:
        return count, 0, False
    return 0, sum(len(row.cells) > 1 for row in rows), delimiter == ","


def _header(rows: list[_Row]) -> tuple[list[str], int]:
    """The names, and the line that they end on: of the rows above the data, the one with the most words."""
    width, _ = _usual_width(rows)
    full = [row for row in rows if len(row.cells) == width]
    data = _first_of_data(full)
    min_width = width - 1 if width > 2 else width
    above = [row for row in rows if data and row.end < data.end and len(row.cells) >= min_width]
    if not above:
        return _first_row_as_header(full, width)

    def rank(row: _Row) -> tuple[int, bool, int]:
        # Notes such as "Source,ledger" are as wide as a table of two columns; elsewhere a later row holds units.
        position = row.end if width <= 2 else -row.end
        return min(row.words, width), row.after_gap, position

    header = max(above, key=rank)
    names = header.cells if any(header.cells[width:]) else header.cells[:width]
    if len(names) < width:  # each row starts with a name of its own, or ends in a delimiter
        names = ["", *names] if any(row.cells[-1] for row in full) else [*names, ""]
    return names, header.end


def _first_row_as_header(rows: list[_Row], width: int) -> tuple[list[str], int]:
    """Or numbered columns, if that row is data."""
    min_filled = 2 if width > 2 else 1  # a title fills one cell
    first = next((row for row in rows if sum(map(bool, row.cells)) >= min_filled), rows[0])
    if _is_data(first) or (len(rows) > 1 and _share_a_column_of_dates(first, rows[-1])):
        return [f"column_{place + 1}" for place in range(width)], 0
    return first.cells, first.end


def _first_of_data(rows: list[_Row]) -> _Row | None:
    """The first of several rows in a row that have figures wherever the later rows have."""
    later = [row.cells for row in rows[len(rows) // 2 :][:_LATER_ROWS]]
    figures = []
    for place, column in enumerate(zip(*later, strict=True)):
        if sum(bool(_FIGURE.fullmatch(cell)) for cell in column) > len(column) / 2:
            figures.append(place)

    def fits(row: _Row) -> bool:
        filled = [row.cells[place] for place in figures if not _NO_FIGURE.fullmatch(row.cells[place])]
        return bool(filled) and all(map(_FIGURE.fullmatch, filled))

    for at, row in enumerate(rows):
        if all(map(fits, rows[at : at + _ROWS_OF_DATA])):
            return row
    return None


def _is_data(row: _Row) -> bool:
    """It has no word, and does not just number the columns."""
    numbers = [int(cell) for cell in row.cells if cell.isdecimal() and len(cell) <= 4]
    all_numbers = len(numbers) == sum(map(bool, row.cells))
    numbers_the_columns = all_numbers and numbers == list(range(numbers[0], numbers[-1] + 1))
    return not row.words and not numbers_the_columns


def _share_a_column_of_dates(*rows: _Row) -> bool:
    """A date may name a column of figures, but not one of dates."""
    return any(all(map(_DATE.fullmatch, column)) for column in zip(*(row.cells for row in rows), strict=True))
