"""Sorts events by time, on disk where they do not fit in memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.decode.events import Events
from monitor.runtime.replay.external_sort import Spool, sorted_rows
from monitor.sources.tables import block_rows
from monitor.stream.digests import digests

_NUMBERS = ("row", "origin", "offset", "time", "values", "place", "features", "label", "faults", "usable")


def in_time_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Rows of one time keep their order, or reverse it where the files have their newest row first."""
    spool = Spool()
    pages = []
    like = None
    forwards = 0  # steps of time, less those backwards
    for like in blocks:
        pages.append(spool.write(_packed(like)))
        forwards += int(np.sign(np.diff(like.time[like.usable])).sum())
    if like is None:
        return
    tables = (_with_tie_break(spool.read(page), newest_first=forwards < 0) for page in pages)
    for block in sorted_rows(tables, ("time", "tie_break"), block_rows(like.values.shape[1] + len(like.texts))):
        yield _unpacked(block, like)


def _with_tie_break(table: pa.Table, newest_first: bool) -> pa.Table:
    return table.append_column("tie_break", pc.negate(table["row"]) if newest_first else table["row"])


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
    cells = block["numbers"]
    numbers = np.frombuffer(cells.buffers()[1], _layout(like))[cells.offset : cells.offset + len(cells)]
    columns = {name: numbers[name].copy() for name in _NUMBERS}
    texts = {name: block[f"text{place}"] for place, name in enumerate(like.texts)}
    digested = {name: digests(text) for name, text in texts.items()}
    return Events(**columns, texts=texts, digests=digested, content=block["content"], locate=like.locate)
