"""Standard input as it arrives: JSON Lines, or CSV with a header."""

import logging
import os
import select
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from monitor.config.connections import SourceSettings
from monitor.sources.batch import Batch, Position, Records, folded, match_columns
from monitor.sources.csv_lines import read_csv_lines
from monitor.sources.files.csv_layout import Layout
from monitor.sources.json_records import FieldCheck, JsonParser
from monitor.sources.lines import LineSplitter
from monitor.sources.source import Progress, Source, SourceContext

log = logging.getLogger(__name__)

_NAME = "standard input"
_CHUNK_BYTES = 1 << 21  # some 17,000 payments; twice as many would take 40 MB more to score
_WAIT_SECONDS = 0.1


class StandardInput(Source):
    class Settings(SourceSettings):
        @property
        def description(self) -> str:
            return "standard input (`replay` reads the files that it is given)"

    rereadable = False

    def __init__(self, settings: Settings, context: SourceContext) -> None:
        super().__init__(settings, context)
        self._descriptor = sys.stdin.fileno()
        self._parser = JsonParser([*context.fields, *context.optional_fields])
        self._check = FieldCheck(context.fields, _NAME)
        self._layout: Layout | None = None  # of CSV
        self._splitter = LineSplitter()
        self._started = False
        self._rows = 0

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        log.info("Reading standard input")
        has_ended = False
        while not has_ended:
            chunk, has_ended = self._read_chunk()
            batches = self._batches(*self._splitter.split(chunk)) if chunk else []
            if has_ended:
                batches += self._batches(*self._splitter.split(b""))
            yield batches
        self._check.finish()

    def choose_fields(self, fields: Sequence[str], optional_fields: Sequence[str]) -> None:
        if (fields, optional_fields) == (self.context.fields, self.context.optional_fields):
            return
        if self._layout:
            match_columns(fields, self._layout.columns, _NAME)
        super().choose_fields(fields, optional_fields)
        self._parser = JsonParser([*fields, *optional_fields])
        self._check = FieldCheck([] if self._started else fields, _NAME)

    def _read_chunk(self) -> tuple[bytes, bool]:
        """All that is ready, since a pipe hands over little at a time; and whether the input has ended."""
        chunk = bytearray()
        wait = _WAIT_SECONDS
        while len(chunk) < _CHUNK_BYTES and select.select([self._descriptor], [], [], wait)[0]:
            part = os.read(self._descriptor, _CHUNK_BYTES)
            if not part:
                return bytes(chunk), True
            chunk += part
            wait = 0.001 if len(part) >= select.PIPE_BUF else 0
        return bytes(chunk), False

    def _batches(self, lines: pa.Array, numbers: np.ndarray) -> list[Batch]:
        if not len(lines):
            return []
        return [Batch(each, np.zeros_like(each.offset), self._locate) for each in self._parse(lines, numbers)]

    def _parse(self, lines: pa.Array, numbers: np.ndarray) -> Iterator[Records]:
        if not self._started:
            self._started = True
            self._layout = self._header(lines[0].as_py().decode(errors="replace"))
            lines = lines[1:] if self._layout else lines
        if self._layout:
            named = set(map(folded, self._layout.columns))
            fields = [*self.context.fields, *(name for name in self.context.optional_fields if folded(name) in named)]
            for records in read_csv_lines(lines.to_pylist(), self._layout, fields, _NAME, self._rows):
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
        if "{" in line or named.isdisjoint(map(folded, self.context.fields)):
            return None
        match_columns(self.context.fields, layout.columns, _NAME)
        return layout

    def _locate(self, origin: int, offset: int) -> Position:
        return {"file": _NAME, "row" if self._layout else "line": offset}
