"""The latest events, from which an incident takes those of its entity."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.state import State
from monitor.config.fields import Fields
from monitor.pipeline.result import BatchResult

MAX_EVENTS = 200_000
CELL = "cell:"
"""Starts the name of each of the user's columns, so that none clashes with ours."""

_BLOCK_EVENTS = 4096
_MAX_SMALL_TABLES = 64

Event = dict[str, Any]


class Place(NamedTuple):
    """An entity at one of its events."""

    field: str
    digest: int
    number: int


class RecentEvents:
    """Whole blocks are kept as a checkpoint needs them, so that one copies nothing. Any thread may read."""

    def __init__(self, saved: State | None) -> None:
        self.count: int = saved["count"] if saved else 0
        self._blocks: list[pa.Buffer] = [pa.py_buffer(each) for each in saved["blocks"]] if saved else []
        self._tables: tuple[pa.Table, ...] = tuple(map(_unpacked, self._blocks))
        """One for each block, and then the small ones that have come since."""

    def add(self, result: BatchResult, fields: Fields) -> bool:
        """Returns whether a block was filled. Call `drop_oldest` then."""
        table = _table(result, fields, self.count)
        self.count += len(table)
        whole, small = self._tables[: len(self._blocks)], (*self._tables[len(self._blocks) :], table)
        is_full = sum(map(len, small)) >= _BLOCK_EVENTS
        if is_full:
            self._blocks.append(_packed(small))
            small = (_unpacked(self._blocks[-1]),)
        elif len(small) > _MAX_SMALL_TABLES:
            small = (_joined(small).combine_chunks(),)
        self._tables = whole + small
        return is_full

    def drop_oldest(self) -> None:
        while sum(map(len, self._tables[1:])) >= MAX_EVENTS:
            self._tables = self._tables[1:]
            del self._blocks[0]

    def around(self, places: Sequence[Place], each_side: int) -> Iterator[tuple[Place, list[Event]]]:
        if not self._tables:
            return
        events = _joined(self._tables)
        for field in {place.field for place in places}:
            of_field = [place for place in places if place.field == field]
            wanted = pa.array([place.digest for place in of_field], pa.int64())
            found = events.filter(pc.is_in(events[f"digest:{field}"], wanted)).combine_chunks()
            digests, numbers = found[f"digest:{field}"].to_numpy(), found["number"].to_numpy()
            found = found.drop_columns([name for name in found.column_names if name.startswith("digest:")])
            for place in of_field:
                rows = np.flatnonzero(digests == place.digest)
                at = int(numbers[rows].searchsorted(place.number))
                yield place, found.take(rows[max(at - each_side, 0) : at + each_side + 1]).to_pylist()

    def state(self) -> State:
        blocks = self._blocks.copy()
        if small := self._tables[len(blocks) :]:
            blocks.append(_packed(small))
        return {"count": self.count, "blocks": [np.frombuffer(each, np.uint8) for each in blocks]}


def _table(result: BatchResult, fields: Fields, first_number: int) -> pa.Table:
    events, decisions = result.events, result.decisions
    assert events is not None
    assert decisions is not None
    columns = {
        "number": np.arange(first_number, first_number + len(events)),
        "time": events.time,
        "score": result.scores["score"],
        "action": decisions.actions,
    }
    for name in (fields.key or "", *fields.entities):
        columns[f"digest:{name}"] = events.digests_of(name).view(np.int64)
    for name in fields.text_columns:
        columns[CELL + name] = events.texts[name]
    for place, name in enumerate(fields.values):
        columns[CELL + name] = events.values[:, place]
    for name in fields.untyped:
        columns[CELL + name] = events.texts[name]
    return pa.table(columns)


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    """Their columns differ if the config has changed."""
    return pa.concat_tables(tables, promote_options="default")


def _packed(tables: Sequence[pa.Table]) -> pa.Buffer:
    table = _joined(tables).combine_chunks()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _unpacked(block: pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(block).read_all()
