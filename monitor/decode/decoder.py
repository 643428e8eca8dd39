"""Turns a source's batches into events, by the roles in the config."""

import json

import numpy as np
import pyarrow as pa

from detectors.arrays import Bools
from monitor.config.fields import Fields
from monitor.config.fraud import Labels
from monitor.decode import cells
from monitor.decode.cells import Fault
from monitor.decode.digests import ABSENT, digests
from monitor.decode.events import FIRST_VALUE, KEY, RECORD, TIME, Events
from monitor.decode.verdicts import verdicts
from monitor.sources.batch import Batch, Records


class Decoder:
    """Numbers the records as it goes. One is usable if it has its time, its key and at least one value."""

    def __init__(self, fields: Fields, labels: Labels | None = None) -> None:
        self.fields, self.label = fields, labels.column if labels else None
        self.columns = fields.columns + ([self.label] if self.label else [])
        self.rows = 0

    def decode(self, batch: Batch) -> Events:
        fields, records = self.fields, batch.records
        count = len(records.offset)

        def column(name: str) -> pa.Array:
            return records.table[name] if name in records.table.schema.names else pa.nulls(count)

        faults = np.zeros((count, FIRST_VALUE + len(fields.values)), np.int8, order="F")
        for row, malformed in records.malformed.items():
            faults[row, RECORD] = Fault[malformed.reason.upper()]
        time = np.zeros(count, np.int64)
        if fields.time:
            time[:], faults[:, TIME] = cells.times(column(fields.time), fields.time_format, fields.time_zone)
        texts = {name: cells.text(column(name)) for name in fields.texts}
        digested = {name: digests(text) for name, text in texts.items()}
        if fields.key:
            faults[digested[fields.key] == ABSENT, KEY] = Fault.MISSING_KEY
        values = np.empty((count, len(fields.values)))
        for index, name in enumerate(fields.values):
            values[:, index], faults[:, FIRST_VALUE + index] = cells.numbers(column(name))
        place = np.empty((count, 0))
        if fields.latitude and fields.longitude:
            place = np.column_stack([cells.numbers(column(name))[0] for name in (fields.latitude, fields.longitude)])
        label = verdicts(column(self.label)) if self.label else np.full(count, np.nan)
        usable = np.asarray(~(faults[:, :FIRST_VALUE].any(axis=1) | faults[:, FIRST_VALUE:].all(axis=1)))

        rows = np.arange(self.rows, self.rows + count)
        self.rows += count
        content = _content(records, usable)
        return Events(
            rows, batch.origin, records.offset, time, values, texts, digested, place, label, faults, usable,
            content, batch.locate,
        )  # fmt: skip


def _content(records: Records, usable: Bools) -> pa.Array:
    if usable.all():
        return pa.nulls(len(usable), pa.large_binary())
    rows = np.flatnonzero(~usable)
    if records.raw is not None:
        contents = records.raw.take(rows).to_pylist()
    else:
        table = records.table.take(rows)
        as_text = pa.table([cells.text(column) for column in table.columns], table.column_names)
        contents = [json.dumps(row, ensure_ascii=False).encode() for row in as_text.to_pylist()]
        contents = contents or [b"{}"] * len(rows)
    for index, row in enumerate(rows.tolist()):
        if row in records.malformed:
            contents[index] = records.malformed[row].content
    return pa.array(contents, pa.large_binary()).take(pa.array(np.cumsum(~usable) - 1, mask=usable))
