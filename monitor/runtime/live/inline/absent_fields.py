"""Tells of a field that the config names and no posted event has, as when a rule misspells one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pydantic_core import to_json

from monitor.config.fields import Fields
from monitor.errors import InputError
from monitor.sources.http import batch_of, cells_of
from monitor.sources.json_records import FieldCheck

log = logging.getLogger(__name__)

_FIRST_EVENTS = 1000


class AbsentFields:
    """Another source would stop. Here payments wait for their answers, so it is only logged."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self._check = FieldCheck(fields.columns, "what is posted")
        self._absent = fields.columns
        self._events = 0

    def observe(self, events: Sequence[Mapping[str, Any]]) -> None:
        if not self._absent or self._events >= _FIRST_EVENTS:
            return
        events = events[:_FIRST_EVENTS]
        self._events += len(events)
        cells = cells_of(events, self.fields.columns)
        self._absent = [name for name in self._absent if cells[name].count(None) == len(events)]
        raw = pa.array(map(to_json, events), pa.large_binary())
        try:
            self._check.observe(replace(batch_of(cells, 0).records, raw=raw))
        except InputError as error:
            log.error("So far %s. A rule that tests it is never met", error)
            self._absent = []
