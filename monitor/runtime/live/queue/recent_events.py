"""The latest events, from which an incident takes those of its entity."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.state import State
from monitor.common.record_masking import HIDDEN, holds_codes
from monitor.config.fields import Fields
from monitor.pipeline.result import BatchResult
from monitor.runtime.live.packing import packed, unpacked

MAX_EVENTS = 200_000
CELL = "cell:"
"""Starts the name of each of the user's columns, so that none clashes with ours."""

_BLOCK_EVENTS = 4096
_MAX_BATCHES = 256

Event = dict[str, Any]
Columns = dict[str, Any]


class Place(NamedTuple):
    """An entity at one of its events."""

    field: str
    digest: int
    number: int


class _Held(NamedTuple):
    """Oldest first. It is replaced as one, so that any thread may read it."""

    blocks: dict[int, pa.Buffer]
    """By their first event's number. Packed as a checkpoint needs them, so that one copies nothing."""
    tables: tuple[pa.Table, ...] = ()
    batches: tuple[Columns, ...] = ()
    """Making a table of each would slow events that come singly."""

    def since_the_last_block(self) -> list[pa.Table]:
        by_names = itertools.groupby(self.batches, list)  # which a new config may change
        return [*self.tables, *(_table(list(batches)) for _, batches in by_names)]


class RecentEvents:
    def __init__(self, saved: State | None) -> None:
        self.count: int = saved["count"] if saved else 0
        blocks = saved["blocks"] if saved else {}
        self._held = _Held({first: pa.py_buffer(blocks[str(first)]) for first in sorted(map(int, blocks))})
        self._count_in_blocks = self.count

    def add(self, result: BatchResult, fields: Fields) -> bool:
        """Returns whether a block was filled. Call `drop_oldest` then."""
        columns = _columns(result, fields, self.count)
        self.count += len(columns["number"])
        held = self._held._replace(batches=(*self._held.batches, columns))
        is_full = self.count - self._count_in_blocks >= _BLOCK_EVENTS
        if is_full:
            held = _Held(held.blocks | {self._count_in_blocks: packed(_joined(held.since_the_last_block()))})
            self._count_in_blocks = self.count
        elif len(held.batches) >= _MAX_BATCHES:
            held = _Held(held.blocks, tuple(held.since_the_last_block()))
        self._held = held
        return is_full

    def drop_oldest(self) -> None:
        blocks = list(self._held.blocks.items())
        while len(blocks) > 1 and self.count - blocks[1][0] >= MAX_EVENTS:
            blocks = blocks[1:]
        self._held = self._held._replace(blocks=dict(blocks))

    def around(self, places: Sequence[Place], each_side: int) -> Iterator[tuple[Place, list[Event]]]:
        held = self._held
        if not places or not any(held):
            return
        events = _joined([*map(unpacked, held.blocks.values()), *held.since_the_last_block()])
        for field in {place.field for place in places}:
            of_field = [place for place in places if place.field == field]
            wanted = pa.array([place.digest for place in of_field], pa.int64())
            found = events.filter(pc.is_in(events[f"digest:{field}"], wanted)).combine_chunks()
            digests = found[f"digest:{field}"].to_numpy()
            numbers = found["number"].to_numpy()
            found = found.drop_columns([name for name in found.column_names if name.startswith("digest:")])
            for place in of_field:
                rows = np.flatnonzero(digests == place.digest)
                at = int(numbers[rows].searchsorted(place.number))
                yield place, found.take(rows[max(at - each_side, 0) : at + each_side + 1]).to_pylist()

    def state(self) -> State:
        blocks = dict(self._held.blocks)
        if latest := self._held.since_the_last_block():
            blocks[self._count_in_blocks] = packed(_joined(latest))
        arrays = {str(first): np.frombuffer(block, np.uint8) for first, block in blocks.items()}
        return {"count": self.count, "blocks": arrays}


def _columns(result: BatchResult, fields: Fields, first_number: int) -> Columns:
    events, decisions = result.events, result.decisions
    assert events is not None
    assert decisions is not None
    columns = {
        "number": np.arange(first_number, first_number + len(events)),
        "time": events.time,
        "score": result.scores["score"],
        "action": decisions.actions,
        "has_serial_id": result.serial_ids,
    }
    for name in (fields.key or "", *fields.entities):
        columns[f"digest:{name}"] = events.digests_of(name).view(np.int64)
    for name in fields.text_columns:
        columns[CELL + name] = events.texts[name]
    for place, name in enumerate(fields.values):
        columns[CELL + name] = events.values[:, place]
    for name in fields.untyped:
        columns[CELL + name] = _without_codes(events.texts[name]) if holds_codes(name) else events.texts[name]
    return columns


def _without_codes(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"(?s).*\d.*", HIDDEN)


def _table(batches: Sequence[Columns]) -> pa.Table:
    def joined(parts: list[Any]) -> Any:
        return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)

    return pa.table({name: joined([batch[name] for batch in batches]) for name in batches[0]})


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    """Their columns differ if the config has changed."""
    return pa.concat_tables(tables, promote_options="default")
