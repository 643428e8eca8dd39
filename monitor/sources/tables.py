"""Tables that are already in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources.batch import Batch, Position, Records, match_columns

TableLike: TypeAlias = pd.DataFrame | pa.Table | pa.RecordBatch | Sequence[Mapping[str, Any]] | Mapping[str, Any]

BLOCK_ROWS = 65_536


class TableSource:
    """A pandas frame, an Arrow table, a list of dicts, or one dict."""

    name = "the table"
    progress = 0.0

    def __init__(self, table: TableLike, first_row: int = 0) -> None:
        if isinstance(table, Mapping):
            table = [table]
        if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
            table = pd.DataFrame([_flat(row) for row in table], dtype=object)
        if isinstance(table, pd.DataFrame):
            # A named index, such as the time of a series, is a column like any other.
            named = [name for name in table.index.names if name is not None and name not in table.columns]
            table = table.reset_index(named) if named else table
            self.columns = [str(name) for name in table.columns]
        elif isinstance(table, pa.Table | pa.RecordBatch):
            table = flattened(pa.table(table))
            self.columns = table.column_names
        else:
            raise InputError(f"expected a pandas frame, an Arrow table or a list of dicts, not {type(table).__name__}")
        self._table: Any = table
        self._first_row = first_row

    def __len__(self) -> int:
        return len(self._table)

    def sample(self, rows: int) -> pa.Table:
        return self._select(self.columns, slice(rows))

    def table(self) -> pa.Table:
        return self.sample(len(self))

    def batches(self, fields: Sequence[str], optional: Collection[str] = ()) -> Iterator[Batch]:
        fields = [name for name in fields if name not in optional or self._has(name)]
        columns = match_columns(fields, self.columns, self.name)
        for start in range(0, len(self), BLOCK_ROWS):
            table = self._select(columns, slice(start, start + BLOCK_ROWS)).rename_columns(fields)
            self.progress = (start + len(table)) / len(self)
            rows = np.arange(len(table)) + start + self._first_row
            yield Batch(Records(table, rows), np.zeros_like(rows), _locate)

    def _has(self, name: str) -> bool:
        return any(name.strip().casefold() == column.strip().casefold() for column in self.columns)

    def _select(self, columns: list[str], rows: slice) -> pa.Table:
        places = [self.columns.index(name) for name in columns]
        if isinstance(self._table, pa.Table):
            return self._table.select(places)[rows]
        frame = self._table if len(self) <= rows.stop and not rows.start else self._table.iloc[rows]
        return pa.table([_arrow(frame.iloc[:, place]) for place in places], columns)


def flattened(table: pa.Table) -> pa.Table:
    """Nested columns as `outer.inner`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _locate(origin: int, row: int) -> Position:
    return {"row": row}


def _flat(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {f"{prefix}{name}": value}
    return flat


def _arrow(column: "pd.Series[Any]") -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed types: as text, each cell is judged on its own.
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
