"""The row of totals that people leave under a table."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计):?")


def name_as_totals(columns: list[pa.ChunkedArray], row: int) -> str | None:
    """What a row is called in one of these columns of text, if that is Total or the like, and no other row's name."""
    if row == 0:  # there is nothing above it to sum
        return None
    for column in columns:
        name: str = (column[row].cast(pa.binary()).as_py() or b"").decode(errors="replace")
        if _TOTAL.fullmatch(name.strip()) and pc.sum(pc.equal(column, column[row])).as_py() == 1:
            return name
    return None
