"""Sorts events by time, on disk where they do not fit in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet

from monitor.common.scratch import path_of
from monitor.decode.events import Events
from monitor.sources.database import sorted_parquet
from monitor.sources.tables import block_rows
from monitor.stream.digests import digests

_NUMBERS = ("row", "origin", "offset", "time", "values", "place", "features", "label", "faults", "usable")


def in_time_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Rows of one time keep their order, or reverse it where the files have their newest row first."""
    with tempfile.TemporaryFile() as file:
        path = path_of(file)
        like, newest_first = _write(blocks, path)
        if like is None:
            return
        order = "time, row desc" if newest_first else "time, row"
        with sorted_parquet(path, order, block_rows(like.values.shape[1] + len(like.texts))) as ordered:
            yield from (_unpacked(block, like) for block in ordered)


def _write(blocks: Iterable[Events], path: Path) -> tuple[Events | None, bool]:
    """Some of the events, for their shape; and whether time mostly runs backwards."""
    writer = events = None
    forwards = 0  # steps of time, less those backwards
    try:
        for events in blocks:
            table = _packed(events)
            writer = writer or parquet.ParquetWriter(path, table.schema, compression="lz4", use_dictionary=False)
            writer.write(table)
            forwards += int(np.sign(np.diff(events.time[events.usable])).sum())
    finally:
        if writer:
            writer.close()
    return events, forwards < 0


def _layout(events: Events) -> np.dtype[Any]:
    columns = {name: getattr(events, name) for name in _NUMBERS}
    return np.dtype([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])


def _packed(events: Events) -> pa.Table:
    """Each event's numbers travel as one cell, bit for bit."""
    numbers = np.empty(len(events), _layout(events))
    for name in _NUMBERS:
        numbers[name] = getattr(events, name)
    cells = pa.Array.from_buffers(pa.binary(numbers.itemsize), len(events), [None, pa.py_buffer(numbers.tobytes())])
    texts = {f"text{place}": text for place, text in enumerate(events.texts.values())}
    return pa.table({"time": events.time, "row": events.row, "numbers": cells, "content": events.content, **texts})


def _unpacked(block: pa.RecordBatch, like: Events) -> Events:
    numbers = np.frombuffer(block["numbers"].buffers()[2], _layout(like), len(block))
    columns = {name: numbers[name].copy() for name in _NUMBERS}
    texts = {name: block[f"text{place}"].cast(pa.string()) for place, name in enumerate(like.texts)}
    digested = {name: digests(text) for name, text in texts.items()}
    content = block["content"].cast(pa.large_binary())
    return Events(**columns, texts=texts, digests=digested, content=content, locate=like.locate)
