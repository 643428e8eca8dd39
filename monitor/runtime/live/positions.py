"""How far a state has read."""

import logging
from collections.abc import Sequence

from detectors.state import State
from monitor.pipeline.result import BatchResult
from monitor.sources.source import Assignment, next_offsets

log = logging.getLogger(__name__)


class Positions:
    def __init__(self, assignment: Assignment, partitions: Sequence[int], saved: State | None) -> None:
        """The checkpoint's offsets rule over the source's."""
        self._stream, self._ends = assignment.stream, assignment.ends
        if saved and saved["stream"] != self._stream:
            log.warning("The state was reading another source, topic or cluster, so its offsets do not apply")
            saved = None
        offsets = {**assignment.starts, **dict(saved["offsets"] if saved else ())}
        self.offsets = {partition: offsets.get(partition, 0) for partition in partitions}
        """The next of each partition."""
        self.has_events = bool(saved and saved["has_events"])

    @property
    def redoing(self) -> bool:
        """Whether a predecessor may have come further."""
        return any(offset < self._ends.get(partition, 0) for partition, offset in self.offsets.items())

    def advance(self, result: BatchResult) -> None:
        if result.taken:
            self.offsets |= next_offsets(result.taken.origin, result.taken.offset)
        if result.events:
            self.has_events = True

    def state(self) -> State:
        return {"stream": self._stream, "offsets": list(self.offsets.items()), "has_events": self.has_events}
