"""CSV that comes as a stream. There a row is a line, so that a bad one costs only itself."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa

from monitor.common.record_masking import without_codes
from monitor.sources import limits
from monitor.sources.batch import Malformed, Records
from monitor.sources.files.csv_layout import Layout
from monitor.sources.files.csv_records import read_csv

_CLOSED_CELLS = r'(?:(?:"(?:[^"]|"")*+"|(?!"))[^{0}\r\n]*+(?:[{0}\r\n]|\Z))*+'


def read_csv_lines(
    lines: list[bytes], layout: Layout, fields: Sequence[str], source: str, row: int
) -> Iterator[Records]:
    """`row` is the number of the first."""
    closed = re.compile(_CLOSED_CELLS.format(re.escape(layout.delimiter)))
    for reason, alike in groupby(lines, partial(_malformed_reason, closed)):
        if reason:
            contents = (without_codes(line.rstrip(), layout.columns) for line in alike)
            malformed = {place: Malformed.of(reason, content) for place, content in enumerate(contents)}
            table = pa.table([pa.nulls(len(malformed), pa.string())] * len(fields), list(fields))
            blocks = iter([Records(table, np.arange(row, row + len(table)), malformed)])
        else:
            blocks = read_csv(pa.BufferReader(b"".join(alike)), layout, fields, source, row, ends_file=False)
        for records in blocks:
            row += len(records.table)
            yield records


def _malformed_reason(closed: re.Pattern[str], line: bytes) -> str | None:
    if len(line) > limits.ROW_BYTES:
        return "too_large"
    try:
        text = line.decode()
    except UnicodeDecodeError:
        return "invalid_utf8"
    return "unclosed_quote" if '"' in text and not closed.fullmatch(text) else None
