"""Tables that are already in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Batch, Position, Records, folded, match_columns
from monitor.sources.options import PLAIN, ReadOptions

TableLike: TypeAlias = pd.DataFrame | pa.Table | pa.RecordBatch | Sequence[Mapping[str, Any]] | Mapping[str, Any]

BLOCK_ROWS = 65_536  # enough to make the cost of a call negligible
_BLOCK_CELLS = 4_194_304  # bounds the memory of a wide block


class TableSource:
    """A pandas frame, an Arrow table, a list of dicts, or one dict."""

    name = "the table"
    progress = 0.0
    delimiters: Collection[str] = ()

    def __init__(self, table: TableLike, first_row: int = 0, read_options: ReadOptions = PLAIN) -> None:
        if isinstance(table, pd.DataFrame):
            table = _with_index(table)
            self.columns = [str(name) for name in table.columns.tolist()]
        elif isinstance(table, pa.Table | pa.RecordBatch):
            table = flattened(pa.table(table))
            self.columns = table.column_names
        elif isinstance(table, Mapping | Sequence) and (records := _records(table)) is not None:
            table = records
            self.columns = list({name: None for record in records for name in record})
        else:
            raise InputError(f"expected a pandas frame, an Arrow table or a list of dicts, not {type(table).__name__}")
        self._table: Any = table
        self.read_options = read_options
        self._first_row = first_row
        self._rows = len(table)

    def __len__(self) -> int:
        return self._rows

    def sample(self, rows: int) -> pa.Table:
        return self._select(self.columns, self.columns, slice(0, min(rows, block_rows(len(self.columns)))))

    def batches(self, fields: Sequence[str], optional: Collection[str] = ()) -> Iterator[Batch]:
        if absent := set(optional).difference(self.columns):
            present = set(map(folded, self.columns))
            fields = [name for name in fields if name not in absent or folded(name) in present]
        columns = match_columns(fields, self.columns, self.name)
        step = block_rows(len(fields))
        for start in range(0, self._rows, step):
            stop = min(start + step, self._rows)
            self.progress = stop / self._rows
            rows = np.arange(start + self._first_row, stop + self._first_row)
            records = Records(self._select(columns, fields, slice(start, stop)), rows)
            yield Batch(records, np.zeros(len(rows), np.int64), locate_row)

    def _select(self, columns: list[str], names: Sequence[str], rows: slice) -> pa.Table:
        table = self._table
        if isinstance(table, list):
            records = table[rows]
            cells = ([record.get(name) for record in records] for name in columns)
            return pa.Table.from_arrays(list(map(_arrow, cells)), names)
        places = {name: place for place, name in enumerate(self.columns)}
        if isinstance(table, pa.Table):
            return table.select([places[name] for name in columns])[rows].rename_columns(names)
        # A Series for each column would cost a single event more than its decoding does.
        arrays = (table._get_column_array(places[name]) for name in columns)
        whole = rows.stop - rows.start >= self._rows
        return pa.Table.from_arrays([_arrow(array if whole else array[rows]) for array in arrays], names)


def block_rows(columns: int) -> int:
    """Fewer for a wide table, so that a block's size has a bound."""
    rows = _BLOCK_CELLS // max(columns, 1)
    return min(max(rows, 1), BLOCK_ROWS)


def flattened(table: pa.Table) -> pa.Table:
    """Nested columns as `outer.inner`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables with the same columns, end to end. A column that differs in type among them becomes text."""
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        types = {part.type for part in parts} - {pa.null()} or {pa.null()}
        kind = types.pop() if len(types) == 1 else pa.string()
        chunks = [chunk for part in parts for chunk in part.cast(kind).chunks]
        columns.append(pa.chunked_array(chunks, kind))
    return pa.Table.from_arrays(columns, tables[0].column_names)


def locate_row(origin: int, row: int) -> Position:
    return {"row": row}


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, or holds times, is a column like any other."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _records(given: Any) -> list[dict[str, Any]] | None:
    rows = [given] if isinstance(given, Mapping) else given
    return [_flat(row) for row in rows] if all(isinstance(row, Mapping) for row in rows) else None


def _flat(record: Mapping[str, Any], prefix: str = "", depth: int = limits.NESTING - 1) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, str | int | float) or not isinstance(value, Mapping):
            flat[f"{prefix}{name}"] = value
        elif depth:
            flat |= _flat(value, f"{prefix}{name}.", depth - 1)
    return flat


def _arrow(cells: Any) -> pa.Array:
    if isinstance(cells, pd.arrays.PeriodArray):
        cells = cells.to_timestamp()
    if isinstance(cells, pd.arrays.DatetimeArray) and cells.tz is None:
        cells = np.asarray(cells)
    try:
        array = pa.array(cells, from_pandas=True)
        if not _mixes_kinds_of_time(cells, array):
            return array
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass
    # As text, each cell is parsed on its own.
    return pa.array([None if pd.isna(cell) is True else str(cell) for cell in cells], pa.string())


def _mixes_kinds_of_time(cells: Any, array: pa.Array) -> bool:
    """Among Python's objects, the first time would lend its zone to all, and a date or a number its type."""
    holds_objects = getattr(cells, "dtype", object) == object  # noqa: E721
    if not holds_objects or not pa.types.is_temporal(array.type) or len(array) <= 1:
        return False
    kinds = {(type(cell), getattr(cell, "tzinfo", None)) for cell in cells if cell is not None}
    return len(kinds) != 1
