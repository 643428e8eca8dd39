# mypy: disable-error-code="import-untyped"
"""Tables that a command writes. A spreadsheet that opens one never runs users' text as a formula."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.outputs.atomic import replacing

# The text -5 is a number and needs no guard; the text -5+A1 does.
_FORMULA = r"^(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)(?=\s*[=+\-@]|[\t\r])"

# Excel's limits.
_MAX_SHEET_ROWS = 1_048_575  # below the header
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
_MAX_CELL_DIGITS = 15


@contextlib.contextmanager
def table_writer(path: Path, inputs: Collection[Path] = ()) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that writes CSV, xlsx or Parquet, by the suffix. A bad path is refused before the work."""
    write = _WRITERS.get(path.suffix.lower(), _write_csv)  # a pipe may have any name
    with replacing(path, _WRITERS, inputs) as partial:
        yield lambda frame: write(frame.rename(columns=str), partial)


def as_csv(frame: pd.DataFrame) -> str:
    """CSV has no types, so text that starts like a formula gets a leading apostrophe.

    >>> as_csv(pd.DataFrame({"=a": ["@b", "-5"]})).split()
    ["'=a", "'@b", '-5']
    """
    guarded = frame.apply(_guarded) if len(frame) else frame
    # With this line ending, a cell that holds either of its characters is quoted.
    return guarded.to_csv(index=False, header=list(_guarded(frame.columns.to_series())), lineterminator="\r\n")


def _guarded(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind in "biufmM":
        return column
    return column.astype("str").astype(object).str.replace(_FORMULA, "'", regex=True)


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    text = as_csv(frame)
    # Without the byte order mark, Excel misreads all but ASCII.
    path.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.to_parquet(path, index=False)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) > _MAX_SHEET_ROWS or frame.shape[1] > _MAX_SHEET_COLUMNS:
        raise InputError(f"a sheet cannot hold {len(frame):,} rows of {frame.shape[1]:,} columns; write CSV or Parquet")
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([tuple(frame.columns), *frame.itertuples(index=False, name=None)]):
            for column, cell in enumerate(cells):
                if pd.isna(cell) is not True:
                    _write_cell(sheet, row, column, cell.item() if isinstance(cell, np.generic) else cell)


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    """What a sheet cannot hold exactly, such as a long id or a time with a zone, goes in as text."""
    is_finite_float = isinstance(cell, float) and np.isfinite(cell)
    is_short_integer = isinstance(cell, int) and abs(cell) < 10**_MAX_CELL_DIGITS
    if is_finite_float or is_short_integer:
        sheet.write(row, column, cell)
    elif isinstance(cell, pd.Timestamp) and cell.tz is None and cell.year > 1900:
        sheet.write_datetime(row, column, cell)
    else:
        _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > _MAX_CELL_CHARACTERS:
        raise InputError(f"a sheet cannot hold a cell of {len(text):,} characters; write CSV or Parquet")
    if text.startswith("<r>"):  # whole, the library would take it for markup of its own
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
