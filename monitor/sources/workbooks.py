"""Excel and OpenDocument workbooks."""

import csv
import io
from pathlib import Path

from monitor.errors import InputError


def first_sheet_as_csv(path: Path) -> bytes:
    """As text, a sheet goes the way of any CSV file, and gives the same result."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        rows = next(filter(None, (workbook.get_sheet_by_name(name).to_python() for name in workbook.sheet_names)), None)
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook ({error}); if it is an archive, unpack it") from None
    if not rows:
        raise InputError(f"{path} is empty")
    text = io.StringIO()
    # A workbook stores every number as a float, and the id 7 must not become 7.0.
    csv.writer(text).writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()
