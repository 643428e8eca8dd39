"""DuckDB, for parsing JSON and for sorting beyond memory."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from monitor.errors import RunError

_SORTING_MEMORY = "300MB"


def connect(**settings: Any) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False} | settings)


@contextlib.contextmanager
def sorted_parquet(path: Path, order: str, block_rows: int) -> Iterator[pa.RecordBatchReader]:
    """The rows of a file in a temporary folder, which takes what does not fit in memory."""
    try:
        with connect(temp_directory=str(path.parent), memory_limit=_SORTING_MEMORY) as database:
            yield database.read_parquet(str(path)).order(order).to_arrow_reader(block_rows)
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise RunError(f"cannot sort the rows in {path.parent.parent}, which TMPDIR sets: {cause}") from None
