"""Every event's score, for decisions and audit."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as parquet

from monitor.card_numbers import mask, without_card
from monitor.config.schema import Config
from monitor.errors import InputError
from monitor.pipeline import Outcome


def score_table(outcome: Outcome, config: Config, tag_prefix: str) -> pa.Table:
    """The scores, with what tells which event each belongs to."""
    events, fields = outcome.events, config.fields
    assert events is not None
    assert outcome.key_since is not None
    key, event_id = (
        events.texts[name] if name else pa.nulls(len(events), pa.string()) for name in (fields.key, fields.id)
    )
    if config.mask_cards and pc.match_substring_regex(key, r"\d[\d -]{12}").true_count:
        keys = key.to_pylist()
        event_id = pa.array(list(map(without_card, event_id.to_pylist(), keys)), pa.string())
        key = pa.array([mask(key, f"{tag_prefix}{since}") for key, since in zip(keys, outcome.key_since, strict=True)])
    time = pa.array(events.time, pa.timestamp("us", "UTC"), mask=np.full(len(events), not fields.time))
    identity = {"time": time, "key": key, "event_id": event_id, "partition": events.origin, "offset": events.offset}
    return pa.table(identity | {name: pa.array(column, from_pandas=True) for name, column in outcome.scores.items()})


class ParquetScores:
    """A file for each checkpoint, named after its first row.

    After a crash the same rows are scored again, and the files from there on are replaced: each row is there once.
    """

    def __init__(self, folder: Path, shard: int | None, next_row: int) -> None:
        self._folder, self._prefix = folder, f"scores-{shard or 0:04}-"
        self._waiting: list[pa.Table] = []
        self._lock = threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from None
        self._next_row = next_row

    @property
    def backlog(self) -> int:
        return sum(map(len, self._waiting))

    def add(self, table: pa.Table) -> None:
        with self._lock:
            self._waiting.append(table)

    def write(self, before_row: int) -> None:
        """Write the rows that a checkpoint is about to cover."""
        with self._lock:
            tables: Sequence[pa.Table] = [table for table in self._waiting if table["row"][0].as_py() < before_row]
        if not tables:
            return
        path = self._folder / f"{self._prefix}{self._next_row:015}.parquet"
        partial = path.with_name(f".{path.name}")
        with partial.open("wb") as file:
            parquet.write_table(pa.concat_tables(tables), file)
            file.flush()
            os.fsync(file.fileno())
        for stale in self._folder.glob(f"{self._prefix}*.parquet"):
            if stale.name > path.name:
                stale.unlink()
        partial.replace(path)
        self._next_row = before_row
        with self._lock:
            del self._waiting[: len(tables)]
