"""Which columns together name a series: those that leave one row for each time."""

import pyarrow as pa

from monitor.decode import cells
from monitor.decode.inference.roles import SAMPLE_ROWS
from monitor.sources.opening import Opened

_MAX_CANDIDATES = 8
_MAX_ROWS = 2_000_000
_MIN_DISTINCT_SHARE = 0.98  # a few rows may be repeats


def series_keys(source: Opened, sample: pa.Table, times: list[str], first: str, others: list[str]) -> list[str]:
    """`first`, with as few of the `others` as are needed; the later ones are dropped first. In the table's order."""
    keys = [first, *others[:_MAX_CANDIDATES]]
    if not others:
        return keys
    # In a file that is sorted by series, the first rows may hold only one.
    table = sample if len(sample) < SAMPLE_ROWS else _more_rows(source, [*times, *keys])

    def distinct(keys: list[str]) -> int:
        return len(table.group_by([*times, *keys], use_threads=False).aggregate([]))

    of_all = distinct(keys)
    if of_all < _MIN_DISTINCT_SHARE * len(table):
        return [first]
    for name in reversed(keys[1:]):
        if distinct([each for each in keys if each != name]) >= _MIN_DISTINCT_SHARE * of_all:
            keys.remove(name)
    return sorted(keys, key=sample.column_names.index)


def _more_rows(source: Opened, columns: list[str]) -> pa.Table:
    parts = []
    rows = 0
    for batch in source.batches(columns):
        parts.append(pa.table([cells.text(column) for column in batch.records.table.columns], columns))
        rows += len(parts[-1])
        if rows >= _MAX_ROWS:
            break
    return pa.concat_tables(parts)
