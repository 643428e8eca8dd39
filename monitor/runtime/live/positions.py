"""How far a state has read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from detectors.state import State
from monitor.pipeline.pipeline import BatchResult
from monitor.sources.kafka.port import Commit, following


@dataclass
class Positions:
    """The next offset of each partition. Standard input has none."""

    source: list[str | None] = field(default_factory=list)
    """The cluster's id and the topic."""
    offsets: dict[int, int] = field(default_factory=dict)
    ends: Mapping[int, int] = field(default_factory=dict)
    """When the state was taken up."""
    gave_events: bool = False
    commit: Callable[[dict[int, Commit]], None] = lambda commits: None

    @property
    def redoing(self) -> bool:
        """Whether a predecessor may have come further."""
        return any(offset < self.ends[partition] for partition, offset in self.offsets.items())

    def advance(self, result: BatchResult) -> None:
        if self.offsets and result.taken:
            self.offsets |= following(result.taken.origin, result.taken.offset)
            self.gave_events |= bool(result.events)

    def state(self) -> State:
        return {"source": self.source, "offsets": list(self.offsets.items()), "gave_events": self.gave_events}
