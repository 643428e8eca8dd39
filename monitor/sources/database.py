"""DuckDB, for parsing JSON and for sorting beyond memory."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from monitor.common.scratch import scratch_folder
from monitor.errors import RunError

_SORTING_MEMORY = "300MB"


def connect(**settings: Any) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False} | settings)
    connection.execute("SET enable_progress_bar = false")  # in a notebook it would draw one on standard output
    return connection


@contextlib.contextmanager
def sorted_parquet(path: Path, order: str, block_rows: int) -> Iterator[pa.RecordBatchReader]:
    """The rows of a file. What does not fit in memory goes to the temporary folder."""
    try:
        with scratch_folder() as folder, connect(temp_directory=str(folder), memory_limit=_SORTING_MEMORY) as database:
            yield database.read_parquet(str(path)).order(order).to_arrow_reader(block_rows)
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise RunError(f"cannot sort the rows in {tempfile.gettempdir()}, which TMPDIR sets: {cause}") from None
