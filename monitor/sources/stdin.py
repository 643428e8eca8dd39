"""Standard input as it arrives: JSON Lines, or CSV with a header."""

import os
import select
import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from monitor.sources.batch import Batch, Position, Records, folded, match_columns
from monitor.sources.csv_lines import read_csv_lines
from monitor.sources.files.csv_layout import Layout
from monitor.sources.json_records import FieldCheck, JsonParser
from monitor.sources.lines import LineSplitter

_NAME = "standard input"
_CHUNK_BYTES = 1 << 22
_WAIT_SECONDS = 0.1


class StandardInput:
    def __init__(self, fields: Sequence[str], label: str | None) -> None:
        """Live events need not have the `label` that history has."""
        self.fields, self.label, self.descriptor = fields, [label] if label else [], sys.stdin.fileno()
        self._parser, self._check = JsonParser([*fields, *self.label]), FieldCheck(fields, _NAME)
        self._layout: Layout | None = None
        self._started = False
        self._rows = 0

    def batches(self, stopping: Callable[[], bool]) -> Iterator[list[Batch]]:
        """What has arrived, or an empty list after a short wait, until the input ends or it is `stopping`."""
        splitter, ended = LineSplitter(), False
        while not ended and not stopping():
            chunk, ended = self._read()
            blocks = [splitter.split(part) for part in [chunk] * bool(chunk) + [b""] * ended]
            parsed = [records for lines, numbers in blocks if len(lines) for records in self._parse(lines, numbers)]
            yield [Batch(records, np.zeros_like(records.offset), self._locate) for records in parsed]
        self._check.finish()

    def _read(self) -> tuple[bytes, bool]:
        """A pipe hands over little at a time, so take all that is ready."""
        chunk, wait = bytearray(), _WAIT_SECONDS
        while len(chunk) < _CHUNK_BYTES and select.select([self.descriptor], [], [], wait)[0]:
            if not (part := os.read(self.descriptor, _CHUNK_BYTES)):
                return bytes(chunk), True
            chunk += part
            wait = 0.001 if len(part) >= select.PIPE_BUF else 0
        return bytes(chunk), False

    def _parse(self, lines: pa.Array, numbers: np.ndarray) -> Iterator[Records]:
        if not self._started:
            self._started, self._layout = True, self._header(lines[0].as_py().decode(errors="replace"))
            lines = lines[1:] if self._layout else lines
        if self._layout:
            for records in read_csv_lines(lines.to_pylist(), self._layout, self.fields, _NAME, self._rows):
                self._rows += len(records.table)
                yield records
        else:
            records = self._parser.parse(lines, numbers)
            self._check.observe(records)
            yield records

    def _header(self, line: str) -> Layout | None:
        """A first line that names one of the fields, and is no JSON, is a CSV header."""
        layout = Layout.of(line)
        named = set(map(folded, layout.columns))
        if "{" in line or named.isdisjoint(map(folded, self.fields)):
            return None
        match_columns(self.fields, layout.columns, _NAME)
        self.fields = [*self.fields, *(name for name in self.label if folded(name) in named)]
        return layout

    def _locate(self, origin: int, offset: int) -> Position:
        return {"file": _NAME, "row" if self._layout else "line": offset}
