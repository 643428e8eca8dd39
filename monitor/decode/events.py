"""Typed events in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa

from detectors.arrays import Array, Bools, Floats, Ints
from monitor.config.fields import Fields
from monitor.sources.batch import Locate

RECORD, TIME, KEY, FIRST_VALUE = range(4)  # the columns of `Events.faults`
BAD_LABEL = -1.0


def fault_fields(named: Fields) -> list[str | None]:
    """The field that each column of `Events.faults` is about. The first is about the whole record."""
    return [None, named.time, named.key, *named.values]


@dataclass(frozen=True)
class Events:
    """A row for each record, usable or not, so that one that is set aside keeps its place in the order."""

    row: Ints
    origin: Ints
    offset: Ints
    time: Ints
    """Microseconds since 1970; 0 without `fields.time`."""
    values: Floats
    texts: dict[str, pa.Array]
    digests: dict[str, Array]
    place: Floats
    """Latitude and longitude; no columns without those fields."""
    features: Floats
    """Each of `fields.untyped` as a number; NaN where it is none. `texts` has them too."""
    label: Floats
    """1 for fraud, 0 for genuine, NaN for none, and `BAD_LABEL` for a cell that holds something else."""
    faults: Array
    usable: Bools
    content: pa.Array
    """An unusable record as it came; null for the others."""
    locate: Locate

    def __len__(self) -> int:
        return len(self.row)

    def digests_of(self, field: str | None) -> Array:
        """Without a field, the whole stream is one group."""
        return self.digests[field] if field else np.ones(len(self), np.uint64)

    def __getitem__(self, rows: slice | Ints) -> "Events":
        return Events(*(_select(getattr(self, field.name), rows) for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Events"]) -> "Events":
        """Parts of one source, end to end."""
        if len(parts) == 1:
            return parts[0]
        return Events(*(_join([getattr(part, field.name) for part in parts]) for field in fields(Events)))


def _select(column: Any, rows: slice | Ints) -> Any:
    if isinstance(column, dict):
        return {name: _select(part, rows) for name, part in column.items()}
    if callable(column):
        return column
    if isinstance(rows, slice):
        return column[rows]
    if isinstance(column, pa.Array):
        return column.take(rows)
    return column.take(rows, axis=0)  # for rows of several cells, indexing takes four times as long


def _join(columns: list[Any]) -> Any:
    first = columns[0]
    if isinstance(first, dict):
        return {name: _join([column[name] for column in columns]) for name in first}
    if isinstance(first, pa.Array):
        return pa.concat_arrays(columns)
    return first if callable(first) else np.concatenate(columns)
