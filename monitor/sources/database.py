"""DuckDB, for parsing and writing JSON."""

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """It has no temporary directory, since what it spills there is not encrypted."""
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""})
    connection.execute("SET enable_progress_bar = false")  # in a notebook it would draw one on standard output
    return connection
