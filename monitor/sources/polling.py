"""The simplest kind of source: one log of JSON records, which is asked for those from an offset on."""

import json
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.sources.batch import Batch, Position
from monitor.sources.json_records import FieldCheck, JsonParser
from monitor.sources.source import UNKNOWN_END, Assignment, Progress, Source

_TICK_SECONDS = 0.1


class PollingSource(Source):
    """It keeps the offset, sets bad records aside, and refuses a config whose field the first records all lack."""

    poll_seconds = _TICK_SECONDS
    """The wait after a poll that found nothing."""

    @abstractmethod
    def poll(self, offset: int) -> Sequence[bytes | Mapping[str, Any]]:
        """The records at `offset` and after it, some thousands at most: as JSON, valid or not, or as dicts."""

    def run(self, consume: Callable[[Assignment], None]) -> None:
        self._ends = {0: UNKNOWN_END}
        consume(Assignment([self.settings.name], ends=self._ends))

    def read(self, progress: Progress) -> Iterator[list[Batch]]:
        context = self.context
        parser = JsonParser([*context.fields, *context.optional_fields])
        check = FieldCheck([] if progress.has_events else context.fields, self.settings.name)
        offset = progress.offsets[0]
        while True:
            if found := self.poll(offset):
                offsets = np.arange(offset, offset + len(found))
                records = parser.parse(pa.array(map(_as_json, found), pa.large_binary()), offsets)
                check.observe(records)
                offset += len(found)
                yield [Batch(records, np.zeros_like(offsets), self._locate)]
                continue
            self._ends[0] = min(self._ends[0], offset)
            if context.stop_at_end:
                check.finish()
                return
            yield from self._wait()

    def _wait(self) -> Iterator[list[Batch]]:
        until = time.monotonic() + self.poll_seconds
        while True:
            time.sleep(min(self.poll_seconds, _TICK_SECONDS))
            yield []
            if time.monotonic() >= until:
                return

    def _locate(self, partition: int, offset: int) -> Position:
        return {"source": self.settings.name, "offset": offset}


def _as_json(record: bytes | Mapping[str, Any]) -> bytes:
    return record if isinstance(record, bytes) else json.dumps(record, default=str).encode()
