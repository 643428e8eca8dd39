"""A source whose first records are all unreadable is wrongly set up, and must not be read to its end."""

import logging
import re
import time
from collections import Counter

import numpy as np

from monitor.alerts.alert import stable_id
from monitor.config.fields import Fields
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import FIRST_VALUE, RECORD, Events, fault_fields
from monitor.errors import InputError

log = logging.getLogger(__name__)

_MIN_READABLE_SHARE = 0.01  # fewer are readable by chance, as when base64 happens to be all digits
_MAX_HELD = 10_000
_ENOUGH = 10  # unreadable records, if nothing better has come for some seconds
_PATIENCE_SECONDS = 5.0

_FOR_THE_REGISTRY = "If they are Avro or Protobuf, set source.kafka.schema_registry"
_ADVICE = {
    Fault.UNKNOWN_SCHEMA: (
        "They start with a schema's id, so source.kafka.schema_registry must name the registry that has that schema"
    ),
    Fault.INVALID_AVRO: "They do not fit their schema; check that source.kafka.schema_registry is their producer's",
    Fault.INVALID_PROTOBUF: "They do not fit their schema; check that source.kafka.schema_registry is their producer's",
    Fault.INVALID_JSON: f"They are not JSON. {_FOR_THE_REGISTRY}",
    Fault.INVALID_UTF8: f"They are not JSON in UTF-8. {_FOR_THE_REGISTRY}",
    Fault.BAD_TIME: "Check fields.time and fields.time_format",
    Fault.NOT_A_NUMBER: "Check fields.values and fields.decimal",
}
_FOR_BASE64 = (
    "It is base64, as Debezium writes a decimal, and the message has no schema to give its scale. Set the "
    "connector's decimal.handling.mode to string, or its converter's schemas.enable to true"
)


def reading_settings(config: Config) -> str:
    """Stands for all that a state outlasts and that could make its source unreadable, such as the registry's URL."""
    return stable_id(config.source.model_dump(), config.fields.time_format, config.fields.decimal)


class Probation:
    """Holds records back until some are readable. So a run that it ends has taken none, and has committed none."""

    def __init__(self, fields: Fields, has_passed: bool) -> None:
        self._names = fault_fields(fields)
        self._has_passed = has_passed
        self._held: list[Events] = []
        self._readable = 0
        self._faults: Counter[tuple[int, int]] = Counter()  # by their column in `Events.faults`, and their kind
        self._examples: dict[tuple[int, int], bytes] = {}
        self._decide_at = 0.0

    def admit(self, arrived: list[Events], is_behind: bool) -> list[Events]:
        """What may go on now, in order."""
        if self._has_passed:
            return arrived
        was_holding = bool(self._held)
        for events in arrived:
            self._count(events)
        self._held += arrived
        unreadable = self._faults.total()
        self._has_passed = self._readable > _MIN_READABLE_SHARE * unreadable
        if self._has_passed or not unreadable:
            return self.release()

        if not was_holding:
            self._decide_at = time.monotonic() + _PATIENCE_SECONDS
            log.warning("Waiting for a record that can be read. So far: %s", self._cause())
        has_waited = unreadable >= _ENOUGH and not is_behind and time.monotonic() > self._decide_at
        if has_waited or sum(map(len, self._held)) >= _MAX_HELD:
            self.finish()
        return []

    def release(self) -> list[Events]:
        held, self._held = self._held, []
        return held

    def finish(self) -> None:
        """Nothing better will come."""
        if self._held:
            count = self._faults.total()
            raise InputError(
                f"stopping with nothing committed, since {count:,} of the first {count + self._readable:,} records "
                f"cannot be read: {self._cause()}"
            )

    def _count(self, events: Events) -> None:
        """A tombstone proves nothing, and NaN is a number that was read."""
        is_undefined = np.isin(events.faults[:, FIRST_VALUE:], (Fault.NAN, Fault.INFINITE)).any(axis=1)
        is_readable = events.usable | (is_undefined & ~events.faults[:, :FIRST_VALUE].any(axis=1))
        self._readable += int(np.count_nonzero(is_readable))
        rows = np.flatnonzero(~is_readable & (events.faults[:, RECORD] != Fault.TOMBSTONE))
        columns = (events.faults[rows] != Fault.NONE).argmax(axis=1)
        faults = list(zip(columns.tolist(), events.faults[rows, columns].tolist(), strict=True))
        self._faults.update(faults)
        for fault, row in dict(zip(faults, rows.tolist(), strict=True)).items():
            self._examples[fault] = events.content[row].as_py() or b""

    def _cause(self) -> str:
        ((column, kind), _), *_ = self._faults.most_common(1)
        fault = Fault(kind)
        field = self._names[column]
        cause = f"{fault.name.lower()} in {field!r}" if field else fault.name.lower()
        if fault == Fault.NOT_A_NUMBER and _is_base64(str(field), self._examples[column, kind]):
            return f"{cause}. {_FOR_BASE64}"
        return f"{cause}. {_ADVICE[fault]}" if fault in _ADVICE else cause


def _is_base64(field: str, record: bytes) -> bool:
    key = re.escape(field.rpartition(".")[2]).encode()
    value = re.search(rb'"%b"\s*:\s*"([A-Za-z0-9+/]+={0,2})"' % key, record, re.IGNORECASE)
    return bool(value and len(value[1]) % 4 == 0 and (value[1].endswith(b"=") or b'"after"' in record))
