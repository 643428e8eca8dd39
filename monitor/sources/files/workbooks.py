"""Excel and OpenDocument workbooks. As text, a sheet goes the way of any CSV file, and gives the same result."""

import codecs
import csv
import io
import logging
import re
import zipfile
from functools import partial
from itertools import islice
from typing import Any

from monitor.errors import InputError, did_you_mean
from monitor.sources import limits
from monitor.sources.files.formats import Csv
from monitor.sources.files.stored import ZIP, Stored

log = logging.getLogger(__name__)

_ROWS_TO_INSPECT = 200
_ROWS_OF_A_TABLE = 10  # with figures; a sheet that has fewer may be notes
_WORD = re.compile(r"[^\W\d]{2}")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def open_workbook(stored: Stored, sheet: str | None) -> Csv:
    from python_calamine import CalamineError, CalamineWorkbook

    if stored.magic == ZIP:
        _refuse_too_large(stored)
    try:
        with stored.open_raw() as raw:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(raw.read()))
        names = [each.name for each in workbook.sheets_metadata]
        if sheet is not None and sheet not in names:
            raise InputError(f"{stored.name} has no sheet {sheet!r}{did_you_mean(sheet, names)}")
        chosen = _first_table(workbook, names if sheet is None else [sheet])
    except CalamineError as error:
        raise InputError(f"cannot read {stored.name} as a workbook: {error}") from None
    if chosen is None:
        raise InputError(f"{stored.name} is empty")
    if sheet is None and chosen.name != names[0]:
        log.warning("Reading the sheet %r of %s; --sheet names another", chosen.name, stored.name)
    return Csv(Stored.written(stored.name, partial(_write_csv, chosen)), "utf-8", ",")


def _first_table(workbook: Any, names: list[str]) -> Any:
    """A sheet of notes has few rows of several cells with figures among them."""
    best = None
    best_count = -1
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if not sheet.height:
            continue
        count = sum(map(_has_figure, islice(sheet.iter_rows(), _ROWS_TO_INSPECT)))
        if count >= _ROWS_OF_A_TABLE:
            return sheet
        if count > 2 * best_count + 1:  # an earlier sheet yields only to a clearly better one
            best = sheet
            best_count = count
    return best


def _has_figure(row: list[Any]) -> bool:
    return any(cell != "" and not _WORD.search(str(cell)) for cell in row)


def _write_csv(sheet: Any, file: Any) -> None:
    csv.writer(codecs.getwriter("utf-8")(file)).writerows(map(_as_text, row) for row in sheet.iter_rows())


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, float):
        return cell
    # Every number is stored as a float. The id 7 must not become 7.0, nor 1.234 pass for a thousand.
    if cell.is_integer():
        return int(cell)
    text = repr(cell)
    has_three_decimals = text[-4:-3] == "."
    return f"{text}0" if has_three_decimals else text


def _refuse_too_large(stored: Stored) -> None:
    """A sheet is read whole, with room for each cell up to its last, so its size is asked first."""
    with zipfile.ZipFile(stored.open_raw()) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{stored.name} unpacks to over {limits.WORKBOOK_BYTES // limits.MIB:,} MiB; save it as CSV"
            )
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            last = _LAST_CELL.search(archive.open(name).read(4096))
            if last and _column_number(last[1]) * int(last[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"{stored.name} has a sheet that reaches to {(last[1] + last[2]).decode()}, which is over "
                    f"{limits.SHEET_CELLS:,} cells; delete what lies outside the table, or save it as CSV"
                )


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
