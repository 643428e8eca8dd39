"""Turns a source's batches into events, by the roles in the config."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Array, Bools, Floats, Ints
from monitor.common.label_sets import label_texts
from monitor.config.fields import Fields
from monitor.config.fraud import Labels
from monitor.decode import cells
from monitor.decode.cells import Fault
from monitor.decode.events import FIRST_VALUE, KEY, RECORD, TIME, Events
from monitor.decode.formats import FormatInference
from monitor.decode.verdicts import verdicts
from monitor.sources import limits
from monitor.sources.batch import Batch, Records
from monitor.stream.digests import ABSENT, digests


class Decoder:
    """Numbers the records as it goes. One is usable if it has its time, its key and at least one value."""

    def __init__(self, fields: Fields, labels: Labels | None = None, formats: FormatInference | None = None) -> None:
        """A stream has no `formats` but the config's: it cannot be looked through first."""
        self.fields = fields
        self.label = labels.column if labels else None
        self.columns = [*fields.columns, self.label] if self.label else fields.columns
        self.rows = 0
        self._formats = formats
        self._untyped = fields.untyped
        self._texts = [*fields.text_columns, *fields.untyped]

    def decode(self, batch: Batch) -> Events:
        fields = self.fields
        records = batch.records
        count = len(records.offset)
        present = zip(records.table.schema.names, records.table.columns, strict=True)
        column = defaultdict(lambda: pa.nulls(count), present)

        faults = np.zeros((count, FIRST_VALUE + len(fields.values)), np.int8, order="F")
        time = np.zeros(count, np.int64)
        if fields.time:
            time[:], faults[:, TIME] = self._times(fields.time, column)
        elif records.ends_in_totals:  # among events with times, totals have none
            faults[-1, RECORD] = Fault.TOTALS

        texts = {name: cells.text(column[name]) for name in self._texts}
        if len(fields.key_columns) > 1:
            texts[str(fields.key)] = label_texts({name: texts[name] for name in fields.key_columns})
        digested = {name: digests(text) for name, text in texts.items()}
        if fields.key and texts[fields.key].null_count:
            faults[digested[fields.key] == ABSENT, KEY] = Fault.MISSING_KEY
        _mark_bad_records(faults, records, texts)

        values = np.empty((count, len(fields.values)))
        for index, name in enumerate(fields.values):
            values[:, index], faults[:, FIRST_VALUE + index] = self._numbers(name, column[name], batch)
        place = self._place(column, batch)
        features = np.empty((count, len(self._untyped)))
        for index, name in enumerate(self._untyped):
            features[:, index], _ = self._numbers(name, column[name], batch)
        label = verdicts(column[self.label]) if self.label in column else np.full(count, np.nan)

        usable = np.ones(count, np.bool_)
        content = pa.nulls(count, pa.large_binary())
        if np.count_nonzero(faults):
            usable = _usable(faults)
            if not usable.all():
                content = _content(records, usable)

        rows = np.arange(self.rows, self.rows + count)
        self.rows += count
        return Events(
            rows,
            batch.origin,
            records.offset,
            time,
            values,
            texts,
            digested,
            place,
            features,
            label,
            faults,
            usable,
            content,
            batch.locate,
        )

    def _times(self, name: str, column: Mapping[str, Any]) -> tuple[Ints, Array]:
        fields = self.fields
        form = self._formats.time_format(name, column[name]) if self._formats else fields.time_format
        times = cells.at_time_of_day(column[name], column[fields.time_of_day]) if fields.time_of_day else column[name]
        return cells.times(times, form, fields.time_zone)

    def _place(self, column: Mapping[str, Any], batch: Batch) -> Floats:
        latitude, longitude = self.fields.latitude, self.fields.longitude
        if not (latitude and longitude):
            return np.empty((len(batch.records.offset), 0))
        return np.column_stack([self._numbers(name, column[name], batch)[0] for name in (latitude, longitude)])

    def _numbers(self, name: str, column: Any, batch: Batch) -> tuple[Floats, Array]:
        if self._formats and len(column):
            return cells.numbers(column, self._formats.decimal(name, column, int(batch.origin[0])))
        return cells.numbers(column, self.fields.decimal)


def _mark_bad_records(faults: Array, records: Records, texts: Mapping[str, pa.Array]) -> None:
    for text in texts.values():
        if text.get_total_buffer_size() > limits.TEXT_BYTES:
            too_long = pc.binary_length(text).fill_null(0).to_numpy() > limits.TEXT_BYTES
            faults[too_long, RECORD] = Fault.TEXT_TOO_LONG
    for row, malformed in records.malformed.items():
        faults[row, RECORD] = Fault[malformed.reason.upper()]


def _usable(faults: Array) -> Bools:
    bad_record_time_or_key = faults[:, :FIRST_VALUE].any(axis=1)
    no_value = faults[:, FIRST_VALUE:].all(axis=1)
    return np.asarray(~(bad_record_time_or_key | no_value))


def _content(records: Records, usable: Bools) -> pa.Array:
    rows = np.flatnonzero(~usable)
    if records.raw is not None:
        contents = records.raw.take(rows).to_pylist()
    else:
        table = records.table.take(rows)
        as_text = pa.table([cells.text(column) for column in table.columns], table.column_names)
        contents = [json.dumps(row, ensure_ascii=False).encode() for row in as_text.to_pylist()]
        if not contents:  # a table without columns has no rows
            contents = [b"{}"] * len(rows)
    for index, row in enumerate(rows.tolist()):
        if row in records.malformed:
            contents[index] = records.malformed[row].content
    return pa.array(contents, pa.large_binary()).take(pa.array(np.cumsum(~usable) - 1, mask=usable))
