"""How far a state has read."""

import logging
from collections.abc import Mapping, Sequence

from detectors.state import State
from monitor.pipeline.result import BatchResult
from monitor.sources.source import Assignment, Jump, next_offsets

log = logging.getLogger(__name__)


class Positions:
    def __init__(self, assignment: Assignment, partitions: Sequence[int], saved: State | None) -> None:
        """The checkpoint's offsets rule over the source's."""
        self._assignment = assignment
        starts = assignment.starts
        if saved and saved["stream"] != assignment.stream:
            log.warning("The state was reading another source, topic or cluster, so its offsets do not apply")
            saved = None
        if saved and _was_made_again(saved.get("stream_id"), assignment.stream_id):
            log.warning("The topic has been deleted and made again, so it is read from its start")
            starts = assignment.firsts
            saved = None
        self._saved_offsets = dict(saved["offsets"] if saved else ())
        offsets = {**starts, **self._saved_offsets}
        self.offsets: dict[int, int] = {partition: offsets.get(partition, 0) for partition in partitions}
        """The next of each partition."""
        self.reported: dict[int, int] = dict(saved.get("reported", ()) if saved else ())
        """How far a lost state had come. What lies below is learned again, and nothing is sent about it."""
        self.has_events = bool(saved and saved["has_events"])

    def relearn(self) -> None:
        """Go back over what another state has read, as far as the source still has it."""
        assignment = self._assignment
        for partition in self.offsets.keys() & assignment.states.keys():
            self.reported[partition] = assignment.starts[partition]
            self.offsets[partition] = max(self._saved_offsets.get(partition, 0), assignment.firsts[partition])

    @property
    def acknowledged(self) -> dict[int, int]:
        return {partition: max(offset, self.reported.get(partition, 0)) for partition, offset in self.offsets.items()}

    @property
    def knows_ends(self) -> bool:
        return bool(self._assignment.ends)

    @property
    def redoing(self) -> bool:
        """Whether a predecessor may have come further."""
        ends = self._assignment.ends
        return any(offset < ends.get(partition, 0) for partition, offset in self.offsets.items())

    def advance(self, result: BatchResult) -> None:
        if result.taken:
            self.offsets |= next_offsets(result.taken.origin, result.taken.offset)
        if result.events:
            self.has_events = True
        self.reported = {each: end for each, end in self.reported.items() if self.offsets.get(each, end) < end}

    def follow(self, jumps: Mapping[int, Jump]) -> bool:
        """Take each jump that no record still to be scored precedes. Returns whether there was one."""
        has_moved = False
        for partition, jump in jumps.items():
            offset = self.offsets.get(partition, jump.to)
            if offset != jump.to and min(jump) <= offset <= max(jump):
                self.offsets[partition] = jump.to
                has_moved = True
        return has_moved

    def state(self) -> State:
        return {
            "stream": self._assignment.stream,
            "stream_id": self._assignment.stream_id,
            "offsets": list(self.offsets.items()),
            "reported": list(self.reported.items()),
            "has_events": self.has_events,
        }


def _was_made_again(saved_id: str | None, present_id: str | None) -> bool:
    return bool(saved_id and present_id and saved_id != present_id)
