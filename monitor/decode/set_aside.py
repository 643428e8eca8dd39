"""What is kept of a record that is not scored."""

import json
from collections.abc import Iterator
from typing import TypedDict

from detectors.arrays import Ints
from monitor.common.record_masking import mask_record
from monitor.common.wording import timestamp
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import Events, fault_fields
from monitor.sources.batch import Position, describe_position


class SetAside(TypedDict):
    row: int
    position: Position
    reason: str
    field: str | None
    content: str | None


def set_aside(events: Events, rows: Ints, config: Config) -> Iterator[SetAside]:
    """An entry for each of these rows. One without a fault is a redelivery."""
    fields = config.fields
    names = fault_fields(fields)
    chosen = events[rows]
    for index, (faults, content) in enumerate(zip(chosen.faults.tolist(), chosen.content.to_pylist(), strict=True)):
        if chosen.usable[index]:
            field, fault = fields.id, Fault.DUPLICATE
        else:
            field, fault = next((name, Fault(fault)) for name, fault in zip(names, faults, strict=True) if fault)
        if fault in (Fault.FUTURE_TIME, Fault.DUPLICATE):
            content = _as_read(chosen, index, config)
        if content and config.mask_cards:
            content = mask_record(content, f"r{chosen.origin[index]}.{chosen.offset[index]}")
        yield SetAside(
            row=int(chosen.row[index]),
            position=events.locate(int(chosen.origin[index]), int(chosen.offset[index])),
            reason=fault.name.lower(),
            field=field,
            content=None if content is None else content.decode(errors="backslashreplace"),
        )


def _as_read(events: Events, row: int, config: Config) -> bytes:
    """A usable record's bytes are not kept, so it is written anew from its fields."""
    fields = config.fields
    record: dict[str, object] = {}
    if fields.time:
        record[fields.time] = timestamp(int(events.time[row]))
    for name, texts in events.texts.items():
        record[name] = texts[row].as_py()
    record.update(zip(fields.values, events.values[row].tolist(), strict=True))
    return json.dumps(record).encode()


def describe(record: SetAside) -> str:
    """Where and why, without the content."""
    place = describe_position(record["position"])
    description = f"{place}: {record['reason']}"
    return f"{description} in {record['field']!r}" if record["field"] else description
