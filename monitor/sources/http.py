"""Events that callers post to the API, and wait for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from monitor.config.connections import SourceSettings, local_folder
from monitor.config.schema import Config
from monitor.sources.batch import Batch, Position, Records
from monitor.sources.source import UNKNOWN_END, Assignment, Progress, Source

Cells = dict[str, list[str | None]]
"""Each field's text in each event."""


class HttpSource(Source):
    """Its events do not come through `read`: each is answered, so the worker takes them from its inbox."""

    class Settings(SourceSettings):
        @property
        def description(self) -> str:
            return "events that are posted to /v1/events"

        @property
        def default_state_dir(self) -> str:
            return "state/http"

        @property
        def is_inline(self) -> bool:
            return True

    def run(self, consume: Callable[[Assignment], None]) -> None:
        self._ends = {0: UNKNOWN_END}
        consume(Assignment([self.settings.name], ends=self._ends))

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        return iter(())

    def note_recovered(self) -> None:
        """All that a predecessor took has been taken again, so what follows is new."""
        self._ends[0] = 0


def check_state_dir(config: Config) -> None:
    if config.source.is_inline and not local_folder(config.state_dir or ""):
        raise ValueError("source: http writes each event to disk before it answers, so state.dir must be a folder")


def cells_of(events: Sequence[Mapping[str, Any]], fields: Sequence[str]) -> Cells:
    """What `JsonParser` gives, for objects that are parsed already. Its query alone takes as long as a decision."""
    cells = {}
    for name in fields:
        column = [event.get(name) for event in events]
        if None in column:
            column = [_field(event, name) for event in events]
        cells[name] = [cell if cell is None or isinstance(cell, str) else to_json(cell).decode() for cell in column]
    return cells


def batch_of(cells: Cells, first_offset: int) -> Batch:
    rows = pa.array(list(zip(*cells.values(), strict=True)), _row_type(tuple(cells)))  # one call for all columns
    table = pa.Table.from_batches([pa.RecordBatch.from_struct_array(rows)])
    offsets = np.arange(first_offset, first_offset + len(table))
    return Batch(Records(table, offsets), np.zeros(len(offsets), np.int64), _locate)


@lru_cache(maxsize=4)
def _row_type(fields: tuple[str, ...]) -> pa.StructType:
    return pa.struct([(name, pa.string()) for name in fields])


def _field(event: Mapping[str, Any], name: str) -> Any:
    """A name with dots is a key as it stands, or else a path into nested objects."""
    found = _member(event, name)
    if found is not None or "." not in name:
        return found
    found = event
    for step in name.split("."):
        if isinstance(found, list) and step.isdecimal():
            found = dict(enumerate(found)).get(int(step))
        else:
            found = _member(found, step) if isinstance(found, dict) else None
    return found


def _member(parent: Mapping[str, Any], key: str) -> Any:
    if key in parent:
        return parent[key]
    key = key.lower()
    return next((value for name, value in parent.items() if name.lower() == key), None)


def _locate(partition: int, offset: int) -> Position:
    return {"source": "http", "offset": offset}
